"""Keeping a right-hand side the same on every turn of a periodic axis."""

from __future__ import annotations

import math
from collections.abc import Sequence

from bddabs.space.expressions import Expr, substitute, walk
from bddabs.space.grid import Axis, Grid


def on_the_circle(grid: Grid, sides: Sequence[Expr]) -> list[Expr]:
    """`sides`, seeing periodic states wrapped between samples as they are at each sample."""
    wrapped = {
        axis.variable: axis.wrap(axis.variable)
        for axis in grid.axes
        if axis.periodic and not _repeats(sides, axis)
    }
    return substitute(sides, wrapped)


def _repeats(sides: Sequence[Expr], axis: Axis) -> bool:
    """Whether one turn plainly changes nothing, as in `sin(2*angle + u)`."""
    gain: dict[Expr, float] = {}  # what one turn adds to each node; NaN if that varies
    for node in walk(sides):
        gains = [gain[arg] for arg in node.args]
        numbers = [arg.value for arg in node.args if arg.is_constant]
        if not any(gains):
            gain[node] = axis.span if node is axis.variable else 0.0
        elif node.op in ("add", "sub", "neg"):
            gain[node] = sum(gains[:-1]) + (gains[-1] if node.op == "add" else -gains[-1])
        elif node.op == "mul" and numbers:
            gain[node] = sum(gains) * numbers[0]
        elif node.op in ("sin", "cos", "tan") and math.isfinite(gains[0]):
            gain[node] = 0.0 if abs(math.remainder(gains[0], math.tau)) < 1e-14 else math.nan
        else:
            gain[node] = math.nan
    return not any(gain[side] for side in sides)
