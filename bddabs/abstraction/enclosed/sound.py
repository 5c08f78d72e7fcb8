"""Successors that over-approximate the plant, from its equations alone."""

from __future__ import annotations

import itertools

import numpy as np

from bddabs.abstraction.enclosed.enclosures import STEP, Flow, box_of, image
from bddabs.abstraction.structure import Group, blurred_seams, sides_of, watched_axes
from bddabs.abstraction.tables import Range, Ranges, Rows, Table
from bddabs.core.arrays import Floats
from bddabs.kernels.recurrence import Columns, Recurrence
from bddabs.language.problem import Equations, Problem
from bddabs.space.expressions import ZERO, Evaluator, Expr, substitute, walk
from bddabs.space.grid import Axis

_PROBES = 256
_FEWEST_STEPS, _MOST_STEPS = 4, 1024
# Doubling the steps must save this share of the successors: less while the table is cheap.
_WORTH_DOUBLING = {"cheap": 0.005, "dear": 0.05}
_CHEAP_ROW_STEPS = 10**7
_MOST_SEGMENTS = 4
_KEEP_WHOLE = {"add", "sub", "mul", "neg", "abs", "min", "max"}


def _first_boxes(problem: Problem, rows: Rows) -> Columns:
    """Cells widened by the sensor error, and by the quantiser's tolerance with room to round."""
    start = dict(rows.inputs)
    for k, corner in rows.corners.items():
        axis = problem.grid.axes[k]
        margin = 0.0 if axis.integer else axis.error + 3 * axis.tolerance
        start |= zip(box_of(axis.variable), (corner - margin, corner + axis.width + margin))
    return start


def _one_way(problem: Problem, rows: Rows, k: int, cells: Range, moves: Columns) -> Range:
    """A state that cannot fall stays in its cell or above, however the ends were rounded."""
    axis = problem.grid.axes[k]
    if axis.error:
        return cells
    least, most = (moves[end] for end in box_of(axis.variable, "rate"))
    first = np.where(least >= 0, np.maximum(cells.first, rows.own_cell(k)), cells.first)
    last = np.where(most <= 0, np.minimum(cells.last, rows.own_cell(k)), cells.last)
    return cells._replace(first=first, last=last)


class MapTable(Table):
    def __init__(self, problem: Problem, plant: Equations, group: Group) -> None:
        self._problem, self._group = problem, group
        grid, sides = problem.grid, sides_of(problem, plant, group)
        shifted = [grid.variables[k] for k in sorted(group.shifted)]
        shifts = substitute([sides[x] for x in shifted], dict.fromkeys(shifted, ZERO))
        states = [grid.variables[k] for k in group.involved]
        bounds = image([*sides.values(), *shifts], states, problem.disturbances)
        carriers = [*map(box_of, sides), *(box_of(x, "rate") for x in shifted)]
        self._outputs = [end for carrier in carriers for end in carrier]
        self._parameters = [end for x in states for end in box_of(x)]
        self._parameters += [problem.inputs.variables[k] for k in group.inputs]
        self._image = Evaluator(self._parameters, [end for ends in bounds for end in ends])
        self._whole = _whole_numbers(problem, list(sides.values()))
        self._seams = blurred_seams(problem, group, sides)

    def _bounds(self, start: Columns) -> Columns:
        """A box that reaches across a seam is mapped in parts, one on each side."""
        parts = [
            start | dict(itertools.chain(*choice))
            for choice in itertools.product(*(_arcs(axis, start) for axis in self._seams))
        ]
        images = (self._image(*(part[x] for x in self._parameters)) for part in parts)
        hull, *others = (dict(zip(self._outputs, ends)) for ends in images)
        for other, k in itertools.product(others, self._group.axes):
            axis = self._problem.grid.axes[k]
            for role in ("box", "rate") if k in self._group.shifted else ("box",):
                low, high = box_of(axis.variable, role)
                turns = 0.0
                if axis.periodic and k not in self._group.shifted:  # the shorter way round
                    turns = axis.span * np.rint((hull[low] - other[low]) / axis.span)
                hull[low] = np.minimum(hull[low], other[low] + turns)
                hull[high] = np.maximum(hull[high], other[high] + turns)
        return hull

    def fill(self, rows: Rows) -> tuple[Ranges, int]:
        problem = self._problem
        with np.errstate(invalid="ignore"):
            after = self._bounds(_first_boxes(problem, rows))
        ranges = {}
        for k, whole in zip(self._group.axes, self._whole):
            axis = problem.grid.axes[k]
            low, high = (after[end] for end in box_of(axis.variable))
            cells = rows.cells(k, low - axis.error, high + axis.error, whole=whole)
            if k in self._group.shifted:
                cells = _one_way(problem, rows, k, cells, after)
            ranges[k] = [cells]
        return ranges, 0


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


class FlowTable(Table):
    chunk = 2**12

    def __init__(self, problem: Problem, plant: Equations, group: Group) -> None:
        self._problem = problem
        self._group = group
        self._period = plant.period or 0.0
        pitches = {axis.variable: axis.pitch for axis in problem.grid.axes}
        flow = Flow(sides_of(problem, plant, group), pitches, problem.disturbances)
        self._boxes = [end for k in group.involved for end in box_of(problem.grid.variables[k])]
        self._carriers = list(flow.start)
        self._begin = Evaluator(self._boxes, list(flow.start.values()))
        self._flow = Recurrence(flow.updates)
        self.steps, self.cells_moved = self._choose_steps()
        self.segments = 1
        self._flow.expect(group.rows * self.steps)

    def _start(self, rows: Rows, steps: int) -> Columns:
        start = _first_boxes(self._problem, rows) | {STEP: self._period / steps}
        return start | dict(zip(self._carriers, self._begin(*(start[x] for x in self._boxes))))

    def _choose_steps(self) -> tuple[int, float]:
        """Double the steps while that narrows the boxes of some random rows or saves one."""
        group, axes = self._group, [self._problem.grid.axes[k] for k in self._group.axes]
        numbers = np.random.default_rng(0).integers(group.rows, size=_PROBES)
        rows = Rows(self._problem, group, numbers)
        steps, before = _FEWEST_STEPS // 2, None
        while True:
            end = self._flow.run(self._start(rows, steps), steps)
            with np.errstate(all="ignore"):
                widths = np.array([_cells_across(axis, end, "box") for axis in axes])
                paths = np.array([_cells_across(axis, end, "path") for axis in axes])
            known = np.isfinite(widths).all(axis=0)
            if before is not None:
                kept = ((widths[:, known] + 1) / (before[:, known] + 1)).prod(axis=0)
                saved = 1 - np.nan_to_num(kept, nan=0).mean() if known.any() else 1
                price = "cheap" if group.rows * steps < _CHEAP_ROW_STEPS else "dear"
                if saved <= _WORTH_DOUBLING[price] or steps == _MOST_STEPS:
                    return steps, float(np.max((paths - widths)[:, known], initial=0))
            steps, before = 2 * steps, widths

    def fill(self, rows: Rows) -> tuple[Ranges, int]:
        problem, values = self._problem, self._start(rows, self.steps)
        axes = {k: problem.grid.axes[k] for k in self._group.axes}
        paths: Ranges = {k: [] for k in axes}
        for _ in range(self.segments):
            values = self._flow.run(values, self.steps // self.segments)
            for k, axis in axes.items():
                path, box = box_of(axis.variable, "path"), box_of(axis.variable)
                if problem.checks_path:
                    paths[k].append(
                        self._cells(rows, k, values[path.low], values[path.high], values)
                    )
                values |= zip(path, (values[end] for end in box))
        ranges = {}
        for k, axis in axes.items():
            low, high = (values[end] for end in box_of(axis.variable))
            ranges[k] = [
                self._cells(rows, k, low - axis.error, high + axis.error, values),
                *paths[k],
            ]
        return ranges, 0

    def _cells(self, rows: Rows, k: int, low: Floats, high: Floats, moves: Columns) -> Range:
        """The cells of a box; one that cannot cross an end of the domain is cut off there."""
        axis = self._problem.grid.axes[k]
        if not (axis.error or axis.periodic or k in self._group.shifted):
            least, most = (moves[end] for end in box_of(axis.variable, "rate"))
            low = np.where(least >= 0, np.maximum(low, axis.low), low)
            high = np.where(most <= 0, np.minimum(high, axis.high), high)
        return _one_way(self._problem, rows, k, rows.cells(k, low, high, whole=True), moves)


def _cells_across(axis: Axis, values: Columns, role: str) -> Floats:
    low, high = box_of(axis.variable, role)
    return (values[high] - values[low]) / axis.pitch


def sound_tables(
    problem: Problem, plant: Equations, groups: list[Group]
) -> tuple[list[Table], int | None]:
    """And for an ODE, the most steps that one of them takes in a period."""
    if not plant.is_ode:
        return [MapTable(problem, plant, group) for group in groups], None
    tables = [FlowTable(problem, plant, group) for group in groups]
    # One box around a long slanted path would cover much that the path never meets.
    axes = set(watched_axes(problem)) if problem.checks_path else set()
    watched = [table for table, group in zip(tables, groups) if axes.intersection(group.axes)]
    moved = max((table.cells_moved for table in watched), default=0)
    for table in watched:
        if moved > 1:
            table.segments = 2 if moved <= 3 else _MOST_SEGMENTS
    return list(tables), max(table.steps for table in tables)
