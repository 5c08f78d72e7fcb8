"""An ODE integrated with its error controlled on each run. docs/guarantees.md gives the method."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.kernels.blocks import CLEAR, HIT
from bddabs.kernels.recurrence import Recurrence
from bddabs.language.problem import Equations, Problem
from bddabs.plants.base import Moved, Plant
from bddabs.plants.paths import flags_after, flags_of, with_flags
from bddabs.plants.runge_kutta import Step, runge_kutta
from bddabs.space.derivatives import derivatives
from bddabs.space.expressions import (
    Expr,
    all_of,
    any_of,
    constant,
    largest,
    smallest,
    substitute,
    variable,
    where,
)
from bddabs.space.intervals import Interval, enclose
from bddabs.space.periodic import on_the_circle

_TOLERANCE = 1e-3  # of a cell, in one step
_NOTICEABLE = 0.02  # cells in a period: a smaller change of a rate is not looked for
_ABRUPT = 0.25  # of a rate, within one step
_LONGEST_STEP, _SHORTEST_STEP, _SHORTEST_AT_A_SWITCH = 2.0**-2, 2.0**-14, 2.0**-40  # of a period
_CLOSEST_LOOK = 64  # times the sampler's steps, for a path that comes close to a hazard
_TRIES_FOR_SWITCHES = 2**13  # after which a run that slides along a curved one goes on regardless

_LEFT = variable("time left")
_SIZE = variable("next step size")
_SHORTEST = variable("shortest step at a switch")


def changes_slowly(problem: Problem, ode: Equations, steps: int) -> bool:
    """Whether no rate can jump or change by much within one of `steps`, anywhere in the domain."""
    grid, step = problem.grid, (ode.period or 0) / steps
    ranges = {axis.variable: (axis.low, axis.high) for axis in grid.axes}
    ranges |= {u.variable: (u.values[0], u.values[-1]) for u in problem.inputs.axes}
    ranges |= {d.variable: (d.low, d.high) for d in problem.disturbances}
    box = {x: Interval(constant(low), constant(high)) for x, (low, high) in ranges.items()}

    def greatest(formulas: Sequence[Expr]) -> Floats:
        return np.abs([[end.value for end in ends] for ends in enclose(formulas, box)]).max(axis=1)

    rates = on_the_circle(grid, ode.sides)
    speeds = greatest(rates)
    jacobian = np.array([greatest(derivatives(rates, x)) for x in grid.variables]).T
    with np.errstate(all="ignore"):
        return bool(
            np.isfinite(speeds).all() and (step * jacobian @ speeds <= _ABRUPT * speeds).all()
        )


class AdaptivePlant(Plant):
    def __init__(self, problem: Problem, ode: Equations, sampler_steps: int) -> None:
        super().__init__(problem)
        self._period = ode.period or 0.0
        self._flags = flags_of(problem)
        updates = self._one_try(on_the_circle(problem.grid, ode.sides), sampler_steps)
        self._try = Recurrence(updates)
        self._try.expect(math.inf)

    def _one_try(self, rates: list[Expr], sampler_steps: int) -> dict[Expr, Expr]:
        """A step is taken, or else the next try is shorter."""
        states, period = self.problem.grid.variables, self._period
        size = smallest(_SIZE, _LEFT)
        step = runge_kutta(states, rates, size)
        last = substitute(rates, dict(zip(states, step.end)))
        errors = (
            size / 6 * (abs(a - b - c + e) + abs(d - e)) / pitch
            for a, b, c, d, e, pitch in zip(*step.slopes, last, self.problem.grid.pitches)
        )
        error = largest(*errors)
        flags = flags_after(self.problem, step)
        comes_close = any_of((new > old) & (new < HIT) for old, new in flags.items())
        taken = (
            ((error <= _TOLERANCE) | (size <= period * _SHORTEST_STEP))
            & (~self._passes_a_switch(rates, step, last) | (size <= _SHORTEST))
            & (~comes_close | (size <= period / (_CLOSEST_LOOK * sampler_steps)))
        )
        finite = all_of(abs(x) < math.inf for x in step.end)
        longer = where(error > _TOLERANCE / 4, size, smallest(2 * size, period * _LONGEST_STEP))
        longer = where(size < period * _SHORTEST_STEP, 2 * size, longer)
        moved = dict(zip(states, step.end)) | flags | {_LEFT: where(finite, _LEFT - size, 0)}
        updates = {old: where(taken & (_LEFT > 0), new, old) for old, new in moved.items()}
        return updates | {_SIZE: where(taken, longer, size / 2)}

    def _passes_a_switch(self, rates: list[Expr], step: Step, last: list[Expr]) -> Expr:
        """Whether the step goes right through a place where a rate is quite different."""
        grid = self.problem.grid
        chord = {
            x: Interval(smallest(x, y), largest(x, y)) for x, y in zip(grid.variables, step.end)
        }
        found = []
        for k, between in enumerate(enclose(rates, chord)):
            before, middle, again, after = *(stage[k] for stage in step.slopes[:3]), last[k]
            noticeable = _NOTICEABLE * grid.axes[k].pitch / self._period
            unseen = largest(
                between.high - largest(before, after), smallest(before, after) - between.low
            )
            found.append(unseen > noticeable + _ABRUPT * largest(abs(before), abs(after)))
            # From inside a thin layer that pushes back, the later stages alone can lead out.
            change, bend = abs(after - before), abs(before - middle - again + after)
            against = (before * (step.end[k] - grid.variables[k]) < 0) & (before * after < 0)
            found.append(against & (change > noticeable) & (bend > _ABRUPT * change))
        return any_of(found)

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        problem, count = self.problem, states.shape[1]
        given = [*problem.grid.variables, *(d.variable for d in problem.disturbances)]
        columns = dict(zip([*given, *problem.inputs.variables], [*states, *values]))
        columns |= {flag: np.full(count, float(CLEAR)) for flag in self._flags}
        columns[_LEFT] = np.full(count, self._period)
        columns[_SIZE] = np.full(count, self._period * _LONGEST_STEP)
        wanted = [*problem.grid.variables, *self._flags]
        after, going, tries = np.empty((len(wanted), count)), np.arange(count), 0
        while len(going):
            shortest = _SHORTEST_AT_A_SWITCH if tries < _TRIES_FOR_SWITCHES else 1
            more = max(4, tries // 2)
            columns = self._try.run(columns | {_SHORTEST: self._period * shortest}, more)
            del columns[_SHORTEST]
            tries += more
            after[:, going] = [columns[x] for x in wanted]
            unfinished = np.flatnonzero(columns[_LEFT] > 0)
            going = going[unfinished]
            columns = {x: column[unfinished] for x, column in columns.items()}
        return with_flags(*np.vsplit(after, [len(problem.grid.axes)]))
