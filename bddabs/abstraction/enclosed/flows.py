"""Enclosed successors and paths of an ODE, in each period of a hold."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bddabs.abstraction.enclosed.boxes import cells_of_box, first_boxes
from bddabs.abstraction.enclosed.enclosures import NO_SPEED, STEP, Flow, box_of
from bddabs.abstraction.structure import Group, sides_of
from bddabs.abstraction.tables import AxisRanges, Ranges, Rows, Table
from bddabs.core.arrays import Floats, Ints
from bddabs.core.threads import in_order
from bddabs.kernels.recurrence import Columns, Recurrence
from bddabs.language.problem import Disturbance, Equations, Problem
from bddabs.space.derivatives import derivatives
from bddabs.space.expressions import Evaluator, Expr, total, variables_in
from bddabs.symbolic.layout import Role

_PROBES = 256
_FEWEST_STEPS, _MOST_STEPS = 4, 1024
# Doubling the steps must save this share of the successors: less while the table is cheap.
_WORTH_DOUBLING = {"cheap": 0.005, "dear": 0.05}
_CHEAP_ROW_STEPS = 10**7
_WORTH_SPLITTING = 50_000  # rows, for the states in which the flow is affine to get none
_GAIN_STEPS = 256  # they have few rows, and their error is multiplied by half a range
_ROUNDING = 1e-14  # of the greatest term in a sum


class Segment(NamedTuple):
    """Of one state, over part of a period. Each has a row of lower and of upper bounds."""

    end: Floats
    path: Floats
    speed: Floats


class Integrator:
    """Boxes for some rates, from boxes for their states."""

    def __init__(
        self,
        problem: Problem,
        rates: Mapping[Expr, Expr],
        disturbances: Sequence[Disturbance],
        points: Collection[Expr] = (),
    ) -> None:
        self._period = problem.period or 0.0
        self._periods = problem.holds[-1]
        pitches = {axis.variable: axis.pitch for axis in problem.grid.axes}
        flow = Flow(rates, pitches, disturbances, points)
        self._boxes = [end for x in rates for end in box_of(x)]
        self._carriers = list(flow.start)
        self._begin = Evaluator(self._boxes, list(flow.start.values()))
        self._flow = Recurrence(flow.updates)
        self._flow.expect(np.inf)  # choosing the steps alone is worth compiling for

    def segments(
        self, start: Columns, states: Sequence[Expr], steps: int, segments: int
    ) -> Iterator[list[Segment]]:
        """For each of the `segments` of each period in turn, which takes `steps` in all."""
        values = start | {STEP: self._period / steps}
        values |= zip(self._carriers, self._begin(*(start[end] for end in self._boxes)))
        for _ in range(self._periods * segments):
            values = self._flow.run(values, steps // segments)
            yield [
                Segment(*(np.array([values[end] for end in box_of(x, role)]) for role in _ROLES))
                for x in states
            ]
            for x in states:
                values |= zip(box_of(x, "path"), (values[end] for end in box_of(x)))
                values |= zip(box_of(x, "speed"), NO_SPEED)


_ROLES = "box", "path", "speed"


class FlowTable(Table):
    chunk = 2**12

    def __init__(self, problem: Problem, plant: Equations, group: Group) -> None:
        self._problem = problem
        self._group = group
        self._states = [problem.grid.variables[k] for k in group.axes]
        self._rates = sides_of(problem, plant, group)
        self._integrator = self._own_integrator()
        self.segments = 1
        self.steps, self.cells_moved = self._choose_steps()

    def _own_integrator(self) -> Integrator:
        disturbances = (*self._problem.disturbances, *self._group.far)
        return Integrator(self._problem, self._rates, disturbances)

    @property
    def _integrated_rows(self) -> int:
        return self._group.rows

    def _segments(self, rows: Rows, steps: int) -> Iterator[list[Segment]]:
        start = first_boxes(self._problem, rows)
        return self._integrator.segments(start, self._states, steps, self.segments)

    def _choose_steps(self) -> tuple[int, float]:
        """Double the steps while that narrows the boxes of some random rows or saves one. Also
        gives the most cells that a path covers in a period, beyond those of its end."""
        problem, group = self._problem, self._group
        rows = Rows(problem, group, np.random.default_rng(0).integers(group.rows, size=_PROBES))
        pitches = problem.grid.pitches[list(group.axes), None]
        cells = np.array(problem.grid.shape)[list(group.axes), None]
        steps, before = _FEWEST_STEPS // 2, None
        while True:
            with np.errstate(all="ignore"):
                bounds = np.array(list(self._segments(rows, steps)))
                ends, paths, _ = np.moveaxis(np.diff(bounds, axis=3)[:, :, :, 0], 2, 0) / pitches
                known = np.isfinite(ends).all(axis=1)  # by period and row
                known[1:] &= (ends[1:] < cells / 2).all(axis=1)  # else it is of no use anyway
                if before is not None:
                    kept = np.nan_to_num(((ends + 1) / (before + 1)).prod(axis=1), nan=0)
                    saved = 1 - kept[known].mean() if known[0].any() else 1
                    row_steps = self._integrated_rows * steps * len(ends)
                    price = "cheap" if row_steps < _CHEAP_ROW_STEPS else "dear"
                    if saved <= _WORTH_DOUBLING[price] or steps == _MOST_STEPS:
                        return steps, float(np.max((paths - ends)[0][:, known[0]], initial=0))
            steps, before = 2 * steps, ends

    def _filled(self, rows: Rows) -> Iterator[list[Segment]]:
        return self._segments(rows, self.steps)

    def fill(self, rows: Rows) -> tuple[list[Ranges], int]:
        problem, periods = self._problem, list[Ranges]()
        moves = {k: np.zeros((2, 1)) for k in self._group.axes}  # the hull of the speeds so far
        for number, segments in enumerate(self._filled(rows)):
            if number % self.segments == 0:
                periods.append({k: AxisRanges([], []) for k in self._group.axes})
            for k, segment in zip(self._group.axes, segments):
                axis, ranges = problem.grid.axes[k], periods[-1][k]
                moves[k] = hull_of(moves[k], segment.speed)
                if problem.checks_path:
                    ranges.path.append(cells_of_box(axis, rows, k, segment.path, moves[k], True))
                if (number + 1) % self.segments == 0:
                    seen = segment.end + np.array([[-axis.error], [axis.error]])
                    ranges.ends.append(cells_of_box(axis, rows, k, seen, moves[k], True))
        return periods, 0


def hull_of(a: Floats, b: Floats) -> Floats:
    return np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])


def affine_axes(problem: Problem, plant: Equations, group: Group) -> list[int]:
    """Those of a large table whose slopes depend on the inputs alone, and that drive no others."""
    grid, rates = problem.grid, sides_of(problem, plant, group)
    inputs = set(problem.inputs.variables)
    affine = {x for x in rates if variables_in(*derivatives(list(rates.values()), x)) <= inputs}
    while driving := affine & variables_in(*(rates[x] for x in rates if x not in affine)):
        affine -= driving
    axes = [k for k in group.involved if grid.variables[k] in affine]
    saves_rows = group.rows > _WORTH_SPLITTING and set(axes) & set(group.states)
    return axes if saves_rows else []


class AffineFlowTable(FlowTable):
    """x = z + sum of s_j (x_j - c_j) over the affine states j. c_j is the middle of j's range, z
    is the flow from there, and s_j depends on the inputs alone. So only z is integrated for each
    combination of the other states' cells."""

    chunk = 2**15

    def __init__(self, problem: Problem, plant: Equations, group: Group, affine: list[int]) -> None:
        axes = problem.grid.axes
        self._middles = {k: (axes[k].low + axes[k].high) / 2 * (k in group.states) for k in affine}
        sizes = dict(zip(group.fields, group.shape))
        kept = [f for f in group.fields if f.role is Role.INPUT or f.axis not in affine]
        states = tuple(k for k in group.states if k not in affine)
        self._rest = replace(group, states=states, shape=tuple(sizes[field] for field in kept))
        self._inputs = replace(group, states=(), shape=group.shape[len(group.states) :])
        self._known: tuple[Floats, Floats] | None = None
        super().__init__(problem, plant, group)

    def _own_integrator(self) -> Integrator:
        problem = self._problem
        affine = [problem.grid.variables[k] for k in self._middles]
        slopes = [derivatives([self._rates[x] for x in affine], y) for y in affine]
        linear = {
            x: total(s * y for s, y in zip(row, affine)) for x, row in zip(affine, zip(*slopes))
        }
        self._linear = Integrator(problem, linear, (), affine)
        return Integrator(problem, self._rates, (*problem.disturbances, *self._group.far), affine)

    @property
    def _integrated_rows(self) -> int:
        return self._rest.rows

    def _segments(self, rows: Rows, steps: int) -> Iterator[list[Segment]]:
        start = first_boxes(self._problem, rows)
        for k, middle in self._middles.items():
            ends = box_of(self._problem.grid.variables[k])
            start |= dict.fromkeys(ends, np.full(len(rows.numbers), middle))
        return self._integrator.segments(start, self._states, steps, self.segments)

    def _choose_steps(self) -> tuple[int, float]:
        steps, _ = super()._choose_steps()
        problem, group = self._problem, self._group
        rows = Rows(problem, group, np.random.default_rng(0).integers(group.rows, size=_PROBES))
        flows = np.array(list(self._segments(rows, steps)))
        first = next(self._expanded(rows, flows, np.arange(_PROBES), self._all_gains(steps)))
        pitches = problem.grid.pitches[list(group.axes)]
        moved = [
            (np.ptp(s.path, axis=0) - np.ptp(s.end, axis=0)) / p for s, p in zip(first, pitches)
        ]
        return steps, float(np.max(moved, initial=0, where=np.isfinite(moved)))

    def prepare(self, jobs: int) -> None:
        """z and s, each by segment, axis, role and end; then by row, and by state and input."""
        problem, rest = self._problem, self._rest

        def integrated(numbers: Ints) -> Floats:
            return np.array(list(self._segments(Rows(problem, rest, numbers), self.steps)))

        chunks = np.array_split(np.arange(rest.rows), -(-rest.rows // FlowTable.chunk))
        z = np.concatenate(list(in_order(integrated, chunks, jobs)), axis=-1)
        self._known = z, self._all_gains(self.steps)

    def _all_gains(self, steps: int) -> Floats:
        return np.stack([self._gains(k, max(steps, _GAIN_STEPS)) for k in self._middles], axis=-2)

    def _gains(self, source: int, steps: int) -> Floats:
        problem, count = self._problem, self._inputs.rows
        start = dict(Rows(problem, self._inputs, np.arange(count)).inputs)
        for k in self._middles:
            start |= dict.fromkeys(
                box_of(problem.grid.variables[k]), np.full(count, 1.0 * (k == source))
            )
        states = [problem.grid.variables[k] for k in self._group.axes if k in self._middles]
        found = np.array(list(self._linear.segments(start, states, steps, self.segments)))
        gains = np.zeros((len(found), len(self._states), *found.shape[2:]))
        gains[:, [k in self._middles for k in self._group.axes]] = found
        return gains

    def _filled(self, rows: Rows) -> Iterator[list[Segment]]:
        assert self._known
        flows, gains = self._known
        return self._expanded(rows, flows, _numbers_in(self._rest, rows), gains)

    def _expanded(
        self, rows: Rows, every_flow: Floats, rest: Ints, every_gain: Floats
    ) -> Iterator[list[Segment]]:
        """`rest` has each row's place among the flows."""
        problem, start = self._problem, first_boxes(self._problem, rows)
        boxes = {x: np.array([start[end] for end in box_of(x)]) for x in self._rates}
        apart = [boxes[problem.grid.variables[k]] - middle for k, middle in self._middles.items()]
        inputs = _numbers_in(self._inputs, rows)
        time = (problem.period or 0.0) / self.segments * (1 + _ROUNDING)
        before = [boxes[x] for x in self._states]
        for flows, gains in zip(every_flow, every_gain):
            segments = []
            for k, begin, z, s in zip(self._group.axes, before, flows, gains):
                if k not in self._middles:
                    segments.append(Segment(*z.take(rest, axis=-1)))
                    continue
                end, speed = (
                    _combined(z[r].take(rest, axis=-1), s[r], inputs, apart) for r in (0, 2)
                )
                # The path is near both its ends, by as much as it can go against its course.
                reach = time * hull_of(speed, np.zeros((2, 1)))
                ahead, behind = begin + reach, end - reach[::-1]
                path = np.array([np.maximum(ahead[0], behind[0]), np.minimum(ahead[1], behind[1])])
                segments.append(Segment(end, _outward(path, np.abs(path)), speed))
            yield segments
            before = [segment.end for segment in segments]


def _numbers_in(group: Group, rows: Rows) -> Ints:
    if not group.shape:
        return np.zeros_like(rows.numbers)
    return np.ravel_multi_index([rows.indices[field] for field in group.fields], group.shape)


def _combined(z: Floats, gains: Floats, inputs: Ints, apart: Sequence[Floats]) -> Floats:
    """z plus each gain times its state's distance from the middle, as intervals."""
    sizes = np.abs(z)
    for gain, distance in zip(gains.swapaxes(0, 1), apart):
        if not gain.any():
            continue
        gain = gain[:, :1] if (gain == gain[:, :1]).all() else gain.take(inputs, axis=-1)
        low, high = gain[0] * distance, gain[1] * distance
        term = np.array([np.minimum(*np.minimum(low, high)), np.maximum(*np.maximum(low, high))])
        z, sizes = z + term, sizes + np.abs(term)
    return _outward(z, sizes)


def _outward(bounds: Floats, sizes: Floats) -> Floats:
    return bounds + np.array([[-_ROUNDING], [_ROUNDING]]) * sizes
