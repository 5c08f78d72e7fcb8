"""Successors from the user's growth bound, with the meaning that SCOTS gives it."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from bddabs.abstraction.structure import Group, closure, is_repeated, seen_wrapped, step_of
from bddabs.abstraction.tables import AxisRanges, Ranges, Rows, Table
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import SpecError
from bddabs.kernels.recurrence import Columns, Recurrence
from bddabs.language.problem import Growth, radius
from bddabs.plants.base import Plant
from bddabs.plants.runge_kutta import runge_kutta
from bddabs.space.expressions import constant
from bddabs.space.grid import describe

_PROBES = 512
_CHEAP_ROWS = 2**17  # at a time, or threads mostly wait for the interpreter's lock
_SLACK = 0.01  # of a cell: what integration error may add before a bound is called wrong


class GrowthTable(Table):
    """The flow of a cell's centre, with a box around it whose radius the user's bound gives."""

    def __init__(self, plant: Plant, growth: Growth, group: Group) -> None:
        self._plant = plant
        self._problem = problem = plant.problem
        self._group = group
        self._steps = steps = plant.exact_steps
        grid = problem.grid
        self._axes = {k: grid.axes[k] for k in group.involved}
        self._flow = None
        if equations := problem.equations:
            updates, _ = step_of(problem, equations, group, steps)
            self._flow = Recurrence(
                updates if equations.is_ode else seen_wrapped(problem, group, updates)
            )
            self._flow.expect(group.rows * steps)
            self.chunk = max(_CHEAP_ROWS // problem.holds[-1], self.chunk)
        self.thread_safe = self._flow is not None

        sides = dict(zip(map(radius, grid.names), growth.sides))
        radii = {radius(grid.names[k]) for k in group.axes}
        radii = closure(radii, sides if is_repeated(problem) else {})
        sides = {r: side for r, side in sides.items() if r in radii}
        if growth.is_ode and problem.period:
            step = runge_kutta(list(sides), list(sides.values()), constant(problem.period / steps))
            sides = dict(zip(sides, step.end))
        self._grow = Recurrence(sides)
        self._growth_steps = steps if growth.is_ode else 1
        self._grow.expect(group.rows * self._growth_steps)
        self._refute(growth)

    def fill(self, rows: Rows) -> tuple[list[Ranges], int]:
        periods = []
        for centres, radii in self._enclosures(rows):
            ranges = {}
            for k in self._group.axes:
                reach = np.where(radii[k] >= 0, radii[k] + self._axes[k].error, np.nan)
                ranges[k] = AxisRanges([rows.cells(k, centres[k] - reach, centres[k] + reach)], [])
            periods.append(ranges)
        return periods, len(rows.numbers) * len(periods)

    def _centres(self, rows: Rows) -> Columns:
        start = {axis.variable: rows.corners[k] + axis.width / 2 for k, axis in self._axes.items()}
        return start | rows.inputs | {d.variable: d.middle for d in self._problem.disturbances}

    def _enclosures(self, rows: Rows) -> Iterator[tuple[dict[int, Floats], dict[int, Floats]]]:
        """The centres and radii after each period. The next goes on from those."""
        problem, values = self._problem, self._centres(rows)
        values |= {radius(a.name): a.width / 2 + a.error for a in problem.grid.axes}
        values |= {radius(d.name): (d.high - d.low) / 2 for d in problem.disturbances}
        for _ in range(problem.holds[-1]):
            values = self._advanced(rows, self._grow.run(values, self._growth_steps))
            radii = {k: values[radius(self._axes[k].name)] for k in self._group.axes}
            yield self._states(rows, values), radii

    def _states(self, rows: Rows, values: Columns) -> dict[int, Floats]:
        count = len(rows.numbers)
        return {k: np.broadcast_to(values[self._axes[k].variable], count) for k in self._group.axes}

    def _advanced(self, rows: Rows, start: Columns) -> Columns:
        problem, count = self._problem, len(rows.numbers)
        if self._flow:
            return self._flow.run(start, self._steps)
        drawn = [*problem.grid.variables, *(d.variable for d in problem.disturbances)]
        points = np.array([np.broadcast_to(start[x], count) for x in drawn])
        points[: len(self._axes)] = problem.grid.wrapped(points[: len(self._axes)])
        moved = self._plant.step(points, rows.numbers % problem.inputs.size)
        return start | dict(zip(problem.grid.variables, moved.states))

    def _probes(self, rng: np.random.Generator) -> Ints:
        """Random rows. Half of them lie at a seam, where a sensor error hides a jump."""
        group = self._group
        numbers = rng.integers(group.rows, size=_PROBES)
        for place, k in enumerate(group.states):
            if (axis := self._axes[k]).periodic and axis.error:
                stride = math.prod(group.shape[place + 1 :])
                index = numbers // stride % axis.cells
                ends = rng.choice([0, axis.cells - 1], _PROBES)
                numbers += stride * np.where(rng.random(_PROBES) < 0.5, ends - index, 0)
        return numbers

    def _refute(self, growth: Growth) -> None:
        """Try the corners of random cells, so that a plainly wrong bound proves nothing."""
        problem, group, rng = self._problem, self._group, np.random.default_rng(0)
        rows = Rows(problem, group, self._probes(rng))
        start = self._centres(rows)
        spreads = {a.variable: a.width / 2 + a.error for a in self._axes.values()}
        spreads |= {d.variable: (d.high - d.low) / 2 for d in problem.disturbances}
        for x, spread in spreads.items():
            start[x] = start[x] + spread * (1 - 1e-6) * rng.choice([-1, 1], _PROBES)
        values, usable = start, np.ones(_PROBES, bool)
        for (centres, radii), ranges in zip(self._enclosures(rows), self.fill(rows)[0]):
            values = self._advanced(rows, values)
            for (cells,), _ in ranges.values():
                usable &= cells.finite & cells.inside
            ends = self._states(rows, values)
            gaps = {k: np.where(usable, np.abs(ends[k] - centres[k]), 0) for k in group.axes}
            self._require_within(growth, start, gaps, radii)

    def _require_within(
        self, growth: Growth, start: Columns, gaps: dict[int, Floats], radii: dict[int, Floats]
    ) -> None:
        group = self._group
        for k in group.axes:
            axis, gap = self._axes[k], gaps[k]
            if axis.periodic:
                gap = np.abs((gap + axis.span / 2) % axis.span - axis.span / 2)
            allowed = np.broadcast_to(radii[k], _PROBES)
            if len(wrong := np.flatnonzero(gap > allowed + _SLACK * axis.pitch)):
                row = wrong[0]
                idle = {self._axes[j].variable for j in group.shifted}
                shown = {x.value: values[row] for x, values in start.items() if x not in idle}
                raise SpecError(
                    f"this bound is too small: from {describe(tuple(shown), shown.values())}, "
                    f"{axis.name} ends {gap[row]:.4g} from where the cell's centre does, but its "
                    f"radius is {allowed[row]:.4g}. Correct it, or use 'abstraction sound'",
                    growth.place,
                )
