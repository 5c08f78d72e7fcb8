"""Factored sampling: each row of a table gets the hull of the cells that its points reach."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from bddabs.abstraction.sampled.points import ExtremePoints
from bddabs.abstraction.sampled.stopping import quiet_points
from bddabs.abstraction.structure import Group, seen_wrapped, step_of
from bddabs.abstraction.tables import AxisRanges, Range, Ranges, Rows, Table, combined
from bddabs.core.arrays import Floats, Ints
from bddabs.core.seeds import stream
from bddabs.kernels.recurrence import Columns, Recurrence
from bddabs.language.problem import Equations, Sampled
from bddabs.plants.base import Plant
from bddabs.space.expressions import largest, smallest
from bddabs.space.intervals import Interval

_POINTS_AT_ONCE = 2**15


class HullTable(Table):
    """A row is done after a batch that adds nothing. The j-th batch has the rule's n_j points."""

    def __init__(
        self,
        plant: Plant,
        equations: Equations,
        group: Group,
        settings: Sampled,
        seed: np.random.SeedSequence,
    ) -> None:
        self._problem = problem = plant.problem
        self._group = group
        self._steps = steps = plant.steps
        self._seed = seed
        self._rule = settings.mu, settings.delta, group.rows
        self._extremes = ExtremePoints(plant, seed)
        self.chunk = max(1, 8 * _POINTS_AT_ONCE // self._batch(1))
        updates, path = step_of(problem, equations, group, steps)
        if not equations.is_ode:
            updates = seen_wrapped(problem, group, updates)
        self._paths = {}
        for k in group.axes if problem.checks_path else ():
            x = problem.grid.variables[k]
            self._paths[k] = hull = Interval.named(f"path of {x.value}")
            updates[hull.low] = smallest(hull.low, path[x].low)
            updates[hull.high] = largest(hull.high, path[x].high)
        self._flow = Recurrence(updates)
        self._flow.expect(2 * group.rows * steps * self._batch(1))

    def _batch(self, stage: int) -> int:
        return int(quiet_points(*self._rule, stage))

    def fill(self, rows: Rows) -> tuple[list[Ranges], int]:
        rng = stream(self._seed, int(rows.numbers[0]))
        pending = np.arange(len(rows.numbers))
        hulls = self._draw(rng, rows.numbers, self._batch(1))
        if extremes := self._extremes.count:
            unit = self._extremes.window(0)[:, :extremes, None]
            hulls = _joined(hulls, self._draw_once(rng, rows, extremes, unit))
        calls = len(pending) * (self._batch(1) + extremes)
        for stage in itertools.count(1):
            found = self._draw(rng, rows.numbers[pending], self._batch(stage))
            calls += len(pending) * self._batch(stage)
            wanting, usable = np.zeros(len(pending), bool), np.ones(len(pending), bool)
            for known, fresh in zip(hulls, found):
                grew = np.zeros(len(pending), bool)
                for hull, new in zip(_each(known), _each(fresh)):
                    old = Range._make(column[pending] for column in hull)
                    merged = old.hull(new)
                    grew |= (merged.first < old.first) | (merged.last > old.last)
                    usable &= merged.finite & merged.inside
                    for column, values in zip(hull, merged):
                        column[pending] = values
                wanting |= grew & usable
            if not len(pending := pending[wanting]):
                break
        return hulls, calls * len(hulls)

    def _draw(self, rng: np.random.Generator, numbers: Ints, points: int) -> list[Ranges]:
        """The hulls of `points` fresh points for each of these rows."""
        rows = Rows(self._problem, self._group, numbers)
        size = max(1, _POINTS_AT_ONCE // len(numbers))
        hulls = self._draw_once(rng, rows, min(size, points))
        for first in range(size, points, size):
            hulls = _joined(hulls, self._draw_once(rng, rows, min(size, points - first)))
        return hulls

    def _draw_once(
        self, rng: np.random.Generator, rows: Rows, points: int, extremes: Floats | None = None
    ) -> list[Ranges]:
        """`extremes` has a point of the unit cube for each, of which the fixed parts are used."""
        axes, shape = self._problem.grid.axes, (points, len(rows.numbers))

        def between(low: float, high: float, dimension: int) -> Floats:
            if extremes is not None and dimension in self._extremes.fixed:
                return np.broadcast_to(low + (high - low) * extremes[dimension], shape)
            return rng.uniform(low, high, shape)

        start = dict(rows.inputs)
        for k, corner in rows.corners.items():
            start[axes[k].variable] = corner + between(
                -axes[k].error, axes[k].width + axes[k].error, k
            )
        for k, d in enumerate(self._problem.disturbances, start=len(axes)):
            start[d.variable] = between(d.low, d.high, k)
        periods = []
        for _ in range(self._problem.holds[-1]):
            start |= {
                end: start[axes[k].variable] for k, ends in self._paths.items() for end in ends
            }
            start = self._flow.run(start, self._steps)
            periods.append({k: self._ranges(rows, k, start, shape) for k in self._group.axes})
        return periods

    def _ranges(self, rows: Rows, k: int, after: Columns, shape: tuple[int, int]) -> AxisRanges:
        axis = self._problem.grid.axes[k]
        end = np.broadcast_to(after[axis.variable], shape)
        whole = axis.integer and np.abs(end - np.rint(end)).max(axis=0) <= axis.tolerance
        low, high = end.min(axis=0) - axis.error, end.max(axis=0) + axis.error
        ranges = AxisRanges([rows.cells(k, low, high, whole=whole)], [])
        if hull := self._paths.get(k):
            low, high = after[hull.low].min(axis=0), after[hull.high].max(axis=0)
            ranges.path.append(rows.cells(k, low, high))
        return ranges


def _each(ranges: Ranges) -> list[Range]:
    return [cells for ends, path in ranges.values() for cells in (*ends, *path)]


def _joined(hulls: list[Ranges], more: list[Ranges]) -> list[Ranges]:
    return combined([hulls, more], lambda parts: functools.reduce(Range.hull, parts))
