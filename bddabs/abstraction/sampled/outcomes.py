"""What one step of the plant counts as.

Without sensor error an outcome is the successor's number. With it, the next reading may fall in a
box of cells, and the outcome holds the box's first cell and its length along each such axis. Below
that, it has a bit for each of the task's path conditions that the path broke.
"""

from __future__ import annotations

import math

import numpy as np

from bddabs.abstraction.sampled.tally import HIT_ON_THE_WAY, LEFT_DOMAIN, NOT_FINITE
from bddabs.core import limits
from bddabs.core.arrays import Ints
from bddabs.plants.base import Plant
from bddabs.plants.paths import FLAG
from bddabs.space.expressions import Expr, all_of, largest, substitute, where
from bddabs.space.grid import Axis, Grid

_LENGTHS = 4  # that a box can have along one axis, with room for ties


def _shortest(axis: Axis) -> int:
    return max(1, math.ceil(2 * axis.error / axis.width) - 1)


def outcomes_of(plant: Plant) -> int:
    problem = plant.problem
    boxes = problem.grid.size * _LENGTHS ** int(np.count_nonzero(problem.grid.errors))
    return boxes << plant.touch_bits


def outcome(plant: Plant, touched: Expr) -> Expr:
    """The outcome, from the next state, the path's `FLAG`, and the conditions that it broke."""
    grid = plant.problem.grid
    blurred = [axis for axis in grid.axes if axis.error]
    what = "kinds of outcome, with the sensor errors"
    limits.require(outcomes_of(plant), limits.CELLS, what, "Use fewer cells.")
    (code,) = substitute([grid.cell_number], {a.variable: a.variable - a.error for a in blurred})
    inside = (code >= 0) & all_of(axis.contains(axis.variable + axis.error) for axis in blurred)
    for axis in blurred:
        gap = axis.cell(axis.variable + axis.error) - axis.cell(axis.variable - axis.error)
        length = where(gap < 0, gap + axis.cells, gap) + 1
        code = code * _LENGTHS + largest(length - _shortest(axis), 0)
    code = code * 2**plant.touch_bits + touched
    finite = all_of(abs(x) < math.inf for x in grid.variables)
    fault = where(finite, LEFT_DOMAIN, NOT_FINITE)
    return where(inside, where(FLAG > 0, HIT_ON_THE_WAY, code), fault)


def cells_reached(grid: Grid, pairs: Ints, outcomes: Ints) -> tuple[Ints, Ints]:
    """A row of pair and successor for each cell of each outcome, without its path's bits."""
    for number, axis in reversed(list(enumerate(grid.axes))):
        if axis.error:
            outcomes, extra = np.divmod(outcomes, _LENGTHS)
            lengths = _shortest(axis) + extra
            earlier = sum(other.error > 0 for other in grid.axes[:number])
            stride = math.prod(grid.shape[number + 1 :]) * _LENGTHS**earlier
            offsets = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            pairs, outcomes = np.repeat(pairs, lengths), np.repeat(outcomes, lengths)
            index = outcomes // stride % axis.cells
            outcomes += ((index + offsets) % axis.cells - index) * stride
    return pairs, outcomes
