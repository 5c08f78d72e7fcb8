"""From the rows of a table to boxes of states, and from boxes to ranges of cells."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from bddabs.abstraction.enclosed.enclosures import box_of
from bddabs.abstraction.tables import Range, Rows
from bddabs.core.arrays import Floats
from bddabs.kernels.recurrence import Columns
from bddabs.language.problem import Problem
from bddabs.space.grid import Axis


def first_boxes(problem: Problem, rows: Rows) -> Columns:
    """Cells widened by the sensor error, and by the quantiser's tolerance with room to round."""
    start = dict(rows.inputs)
    for k, corner in rows.corners.items():
        axis = problem.grid.axes[k]
        margin = 0.0 if axis.integer else axis.error + 3 * axis.tolerance
        start |= zip(box_of(axis.variable), (corner - margin, corner + axis.width + margin))
    return start


def cells_of_box(
    axis: Axis, rows: Rows, k: int, ends: Iterable[Floats], moves: Iterable[Floats], whole: bool
) -> Range:
    """`moves` bound the state's changes on the way. One that cannot fall stays in its cell or
    above, however the ends were rounded, and so in the domain."""
    (low, high), (least, most) = ends, moves
    if axis.error:
        return rows.cells(k, low, high, whole=whole)
    never_falls, never_rises = least >= 0, most <= 0
    if not (never_falls.any() or never_rises.any()):
        return rows.cells(k, low, high, whole=whole)
    if not (axis.periodic or rows.is_shifted(k)):
        low = np.where(never_falls, np.maximum(low, axis.low), low)
        high = np.where(never_rises, np.minimum(high, axis.high), high)
    cells, own = rows.cells(k, low, high, whole=whole), rows.own_cell(k)
    first = np.where(never_falls, np.maximum(cells.first, own), cells.first)
    last = np.where(never_rises, np.minimum(cells.last, own), cells.last)
    return cells._replace(first=first, last=last)
