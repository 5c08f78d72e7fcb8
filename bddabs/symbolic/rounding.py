"""A region as a set of cells. The work follows the region's border, never the whole grid."""

from __future__ import annotations

import numpy as np

from bddabs.core import limits
from bddabs.space.expressions import TRUE, Expr, any_of, linked, variables_in
from bddabs.space.grid import Grid
from bddabs.space.paving import Paving
from bddabs.space.regions import Rounding
from bddabs.symbolic.diagram import Builder
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.universe import Universe

_OPEN = -1
_WORTH_JUDGING = 512  # fewer boxes than this are cheaper to split than to judge
_DEEPEST_SPLIT = 32


def cells_of(
    universe: Universe, predicate: Expr, rounding: Rounding, grid: Grid | None = None
) -> Set:
    """Cells are widened by the sensor errors of `grid`, which is the universe's unless given."""
    engine, boxes = universe.engine, grid or universe.layout.grid

    def inside(part: Expr, depth: int) -> Set:
        """A cell is inside a conjunction if it is inside each part, and inside a union of parts
        with no axis in common if it is inside one. The rest is paved."""
        if part.is_constant:
            return engine.true if part is TRUE else engine.false
        if depth < _DEEPEST_SPLIT:
            if len(parts := _operands(part, "and")) > 1:
                return engine.intersection(inside(smaller, depth + 1) for smaller in parts)
            if len(groups := linked(_operands(part, "or"), variables_in)) > 1:
                return engine.union(inside(any_of(group), depth + 1) for group in groups)
        return _pave(universe, Paving(part, boxes))

    if rounding is Rounding.INWARD:
        return universe.cells & inside(predicate, 0)
    return universe.cells & ~inside(~predicate, 0)


def _operands(predicate: Expr, op: str) -> list[Expr]:
    """The parts that `op` joins, with negations pushed inward."""
    dual = "or" if op == "and" else "and"
    parts, seen, stack = [], set(), [predicate]
    while stack:
        if (node := stack.pop()) in seen:
            continue
        seen.add(node)
        if node.op == op:
            stack += node.args
        elif node.op == "not" and node.args[0].op == dual:
            stack += [~arg for arg in node.args[0].args]
        else:
            parts.append(node)
    return parts


def _pave(universe: Universe, paving: Paving) -> Set:
    """Halve undecided blocks of cells in the variable order, which gives a decision tree."""
    layout = universe.layout
    rows = {Field(Role.STATE, number): row for row, number in enumerate(paving.numbers)}
    levels = layout.levels(rows)
    cells = np.array([[axis.cells] for axis in paving.axes])
    sides = np.array([[1 << (axis.cells - 1).bit_length()] for axis in paving.axes])
    first = np.zeros_like(cells)
    tree = []
    for level in [*levels, None]:
        verdicts = np.where((first < cells).all(axis=0), _OPEN, 0)
        if level is None or len(verdicts) >= _WORTH_JUDGING:
            low, high = paving.boxes(first, np.minimum(first + sides, cells) - 1)
            holds, fails = paving.judge(low, high)
            verdicts = np.where((verdicts == _OPEN) & (holds | fails), holds, verdicts)
        open_ = verdicts == _OPEN
        tree.append(verdicts)
        if level is not None:
            row = rows[layout.bits[level].field]
            sides[row] //= 2
            count = int(np.count_nonzero(open_))
            limits.require(
                count,
                limits.REGION_BOXES,
                "cells on the border of a region",
                "Use fewer cells, or write the region as a conjunction of parts with fewer axes.",
            )
            first = np.tile(first[:, open_], 2)
            first[row, count:] += sides[row]
        elif open_.any():
            verdicts[open_] = paving.holds_throughout(low[:, open_], high[:, open_])

    builder, nodes = Builder(), tree.pop()
    for level, verdicts in zip(reversed(levels), reversed(tree)):
        verdicts[verdicts == _OPEN] = builder.join(level, *nodes.reshape(2, -1))
        nodes = verdicts
    return universe.engine.load(builder.finish(nodes))[0]
