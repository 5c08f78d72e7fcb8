"""Enclosed successors of a map, after one period and after each further one of a hold."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bddabs.abstraction.enclosed.boxes import cells_of_box, first_boxes
from bddabs.abstraction.enclosed.enclosures import box_of, image
from bddabs.abstraction.structure import Group, blurred_seams, sides_of
from bddabs.abstraction.tables import AxisRanges, Range, Ranges, Rows, Table
from bddabs.core.arrays import Floats
from bddabs.kernels.recurrence import Columns, Recurrence
from bddabs.language.problem import Disturbance, Equations, Problem
from bddabs.space.expressions import (
    FALSE,
    TRUE,
    ZERO,
    Expr,
    apply,
    substitute,
    variable,
    walk,
    where,
)
from bddabs.space.grid import Axis
from bddabs.space.intervals import Interval
from bddabs.space.periodic import on_the_circle

_KEEP_WHOLE = {"add", "sub", "mul", "neg", "abs", "min", "max"}
_MOST_BRANCHES = 8  # of one whole number


class MapTable(Table):
    """The periods of a hold are composed first, so that no box is wrapped round another."""

    def __init__(self, problem: Problem, plant: Equations, group: Group) -> None:
        self._periods = []
        first = sides = sides_of(problem, plant, group)
        disturbances = list(problem.disturbances)
        for period in range(problem.holds[-1]):
            if period:
                fresh = [replace(d, name=f"{d.name} {period}") for d in problem.disturbances]
                renamed = {d.variable: new.variable for d, new in zip(problem.disturbances, fresh)}
                again = on_the_circle(problem.grid, list(first.values()))
                sides = dict(zip(first, substitute(again, sides | renamed)))
                disturbances += fresh
            self._periods.append(_Image(problem, group, sides, disturbances))

    def fill(self, rows: Rows) -> tuple[list[Ranges], int]:
        with np.errstate(invalid="ignore"):
            return [image.ranges(rows) for image in self._periods], 0


class _Image:
    def __init__(
        self,
        problem: Problem,
        group: Group,
        sides: Mapping[Expr, Expr],
        disturbances: Sequence[Disturbance],
    ) -> None:
        self._problem, self._group, grid = problem, group, problem.grid
        states = [grid.variables[k] for k in group.involved]
        own = {grid.variables[k]: sides[grid.variables[k]] for k in group.axes}
        self._whole = dict(zip(group.axes, _whole_numbers(problem, list(own.values()))))
        self._seams = blurred_seams(problem, group, own)
        self._branches: dict[int, int] = {}
        formulas: dict[Interval, Expr] = {}
        for k, (x, side) in zip(group.axes, own.items()):
            formulas[box_of(x)] = side
            if k in group.shifted:
                formulas[box_of(x, "rate")] = substitute([side], {x: ZERO})[0]
            elif k in group.states:
                formulas[box_of(x, "rate")] = _change(side, x)
            branches = _branches(side) if grid.axes[k].integer and not self._seams else []
            self._branches[k] = len(branches)
            for number, (condition, value) in enumerate(branches):
                formulas[box_of(x, f"branch {number}")] = value
                formulas[box_of(x, f"taken {number}")] = where(condition, 1, 0)
        bounds = image(list(formulas.values()), states, disturbances)
        updates = dict(zip(itertools.chain(*formulas), itertools.chain(*bounds)))
        # The results have rows of their own, so that no first box is overwritten.
        self._results = {end: variable(f"next {end.value}") for end in updates}
        results = {self._results[end]: new for end, new in updates.items()}
        self._image = Recurrence(results, repeats=False)
        self._image.expect(group.rows)

    def _mapped(self, start: Columns, count: int) -> Columns:
        after = self._image.run(start | dict.fromkeys(self._results.values(), np.zeros(count)), 1)
        return {end: after[result] for end, result in self._results.items()}

    def _bounds(self, start: Columns, count: int) -> Columns:
        """A box that reaches across a seam is mapped in parts, one on each side."""
        hull, *others = (
            self._mapped(start | dict(itertools.chain(*choice)), count)
            for choice in itertools.product(*(_arcs(axis, start) for axis in self._seams))
        )
        for other, k in itertools.product(others, self._group.axes):
            axis = self._problem.grid.axes[k]
            for low, high in (box_of(axis.variable, role) for role in ("box", "rate")):
                if low not in hull:
                    continue
                turns = 0.0
                if axis.periodic and k not in self._group.shifted:  # the shorter way round
                    turns = axis.span * np.rint((hull[low] - other[low]) / axis.span)
                hull[low] = np.minimum(hull[low], other[low] + turns)
                hull[high] = np.maximum(hull[high], other[high] + turns)
        return hull

    def ranges(self, rows: Rows) -> Ranges:
        after = self._bounds(first_boxes(self._problem, rows), len(rows.numbers))
        return {k: AxisRanges(self._ends(rows, k, after), []) for k in self._group.axes}

    def _ends(self, rows: Rows, k: int, after: Columns) -> list[Range]:
        axis, x = self._problem.grid.axes[k], self._problem.grid.variables[k]
        low, high = (after[end] for end in box_of(x))
        moves = [after.get(end, np.array(math.nan)) for end in box_of(x, "rate")]
        ends = low - axis.error, high + axis.error
        hull = cells_of_box(axis, rows, k, ends, moves, self._whole[k])
        if self._branches[k] < 2:
            return [hull]
        # A branch that is not taken stands in for the lowest of those that are.
        parts = []
        for number in range(self._branches[k]):
            first, last = (after[end] for end in box_of(x, f"branch {number}"))
            is_taken = after[box_of(x, f"taken {number}").high] > 0
            cells = rows.cells(k, np.fmax(first, low), np.fmin(last, high), whole=True)
            parts.append((cells, is_taken & (cells.first <= cells.last)))
        lowest = np.min([np.where(taken, cells.first, hull.last) for cells, taken in parts], axis=0)
        return [
            hull._replace(
                first=np.where(taken, cells.first, lowest), last=np.where(taken, cells.last, lowest)
            )
            for cells, taken in parts
        ]


def _change(side: Expr, x: Expr) -> Expr:
    """`side` less x, with x cancelled where that is plain: intervals would count it twice."""
    changes = {x: ZERO}
    for node in walk([side], changes):
        if not any(arg in changes for arg in node.args):
            continue
        a, b = node.args[0], node.args[-1]
        if node.op == "add":
            changes[node] = changes[a] + b if a in changes else a + changes[b]
        elif node.op == "sub" and a in changes:
            changes[node] = changes[a] - b
        elif node.op == "mul" and x in node.args:
            changes[node] = ((b if a is x else a) - 1) * x
        elif node.op in ("min", "max"):
            changes[node] = apply(node.op, *(changes.get(arg, arg - x) for arg in node.args))
        elif node.op == "if":
            changes[node] = where(a, *(changes.get(arg, arg - x) for arg in node.args[1:]))
    return changes.get(side, side - x)


def _branches(side: Expr) -> list[tuple[Expr, Expr]]:
    """Conditions of which one always holds, each with the side's value under it."""
    done: list[tuple[Expr, Expr]] = []
    waiting = [(TRUE, side)]
    while waiting:
        condition, value = waiting.pop(0)
        choices = [node for node in walk([value]) if node.op == "if"]
        if not choices or len(done) + len(waiting) + 2 > _MOST_BRANCHES:
            done.append((condition, value))
            continue
        test = choices[-1].args[0]
        for truth, holds in ((TRUE, test), (FALSE, ~test)):
            waiting.append((condition & holds, substitute([value], {test: truth})[0]))
    return done


def _arcs(axis: Axis, start: Columns) -> list[list[tuple[Expr, Floats]]]:
    """The ends of each box within the axis's range, and of its part across the seam. A box with no
    such part is given twice."""
    ends = box_of(axis.variable)
    low, high = (start[end] for end in ends)
    within = np.maximum(low, axis.low), np.minimum(high, axis.high)
    below, above = low < axis.low, high > axis.high
    across = (
        np.select([above, below], [axis.low, low + axis.span], low),
        np.select([below, above], [axis.high, high - axis.span], high),
    )
    return [list(zip(ends, within)), list(zip(ends, across))]


def _whole_numbers(problem: Problem, sides: list[Expr]) -> list[bool]:
    """Which sides can only be whole numbers."""
    whole = {axis.variable for axis in problem.grid.axes if axis.integer}
    whole |= {u.variable for u in problem.inputs.axes if all(v.is_integer() for v in u.values)}
    for node in walk(sides):
        operands = node.args[1:] if node.op == "if" else node.args
        if (
            node.op in ("floor", "sign")
            or (node.is_constant and float(node.value).is_integer())
            or (node.op in {*_KEEP_WHOLE, "if"} and whole.issuperset(operands))
        ):
            whole.add(node)
    return [side in whole for side in sides]
