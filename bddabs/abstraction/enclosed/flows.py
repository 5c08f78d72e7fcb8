"""Enclosed successors and paths of an ODE, in each period of a hold."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bddabs.abstraction.enclosed.boxes import cells_of_box, first_boxes
from bddabs.abstraction.enclosed.enclosures import NO_SPEED, STEP, Flow, box_of
from bddabs.abstraction.structure import Group, sides_of
from bddabs.abstraction.tables import AxisRanges, Ranges, Rows, Table
from bddabs.core.arrays import Floats
from bddabs.kernels.recurrence import Columns, Recurrence
from bddabs.language.problem import Disturbance, Equations, Problem
from bddabs.space.expressions import Evaluator, Expr

PROBES = 256
_FEWEST_STEPS, _MOST_STEPS = 4, 1024
# Doubling the steps must save this share of the successors: less while the table is cheap.
_WORTH_DOUBLING = {"cheap": 0.005, "dear": 0.05}
_CHEAP_ROW_STEPS = 10**7
_ROLES = "box", "path", "speed"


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
        rows = Rows(problem, group, np.random.default_rng(0).integers(group.rows, size=PROBES))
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
