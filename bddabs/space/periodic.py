"""How right-hand sides answer to a shift of one state, such as a full turn of an angle."""

from __future__ import annotations

import math
from collections.abc import Sequence

from bddabs.space.expressions import Expr, substitute, walk
from bddabs.space.grid import Grid


def on_the_circle(grid: Grid, sides: Sequence[Expr]) -> list[Expr]:
    """`sides`, seeing periodic states wrapped between samples as they are at each sample."""
    wrapped = {
        axis.variable: axis.wrap(axis.variable)
        for axis in grid.axes
        if axis.periodic and any(gains(sides, axis.variable, axis.span, waves=True))
    }
    return substitute(sides, wrapped)


def gains(sides: Sequence[Expr], x: Expr, amount: float, *, waves: bool = False) -> list[float]:
    """What adding `amount` to `x` plainly adds to each side, or NaN where that may vary.

    With `waves`, whole turns inside a sine, as in `sin(2*angle + u)`, are seen to add nothing.
    """
    gain: dict[Expr, float] = {}
    for node in walk(sides):
        added = [gain[arg] for arg in node.args]
        numbers = [arg.value for arg in node.args if arg.is_constant]
        if not any(added):
            gain[node] = amount if node is x else 0.0
        elif node.op in ("add", "sub", "neg"):
            gain[node] = sum(added[:-1]) + (added[-1] if node.op == "add" else -added[-1])
        elif node.op == "mul" and numbers:
            gain[node] = sum(added) * numbers[0]
        elif waves and node.op in ("sin", "cos", "tan") and math.isfinite(added[0]):
            gain[node] = 0.0 if abs(math.remainder(added[0], math.tau)) < 1e-14 else math.nan
        else:
            gain[node] = math.nan
    return [gain[side] for side in sides]
