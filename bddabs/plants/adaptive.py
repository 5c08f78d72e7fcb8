"""An ODE integrated with its error controlled on each run. docs/guarantees.md gives the method."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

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
_PATIENCE = 2**13  # tries, after which a run is taken to slide along a switch
_MOST_SKIPPED = 16  # steps, after which a run cannot be followed, and fails

_SKIPPED = variable("skipped steps")
_LEFT = variable("time left")
_SIZE = variable("next step size")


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
        self._rates = on_the_circle(problem.grid, ode.sides)
        self._sampler_steps = sampler_steps
        self._try = self._one_try(sliding=False)

    @cached_property
    def _sliding_try(self) -> Recurrence:
        return self._one_try(sliding=True)

    def _one_try(self, sliding: bool) -> Recurrence:
        """A step is taken, or else the next try is shorter."""
        states, period, rates = self.problem.grid.variables, self._period, self._rates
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
        taken = ((error <= _TOLERANCE) | (size <= period * _SHORTEST_STEP)) & (
            ~comes_close | (size <= period / (_CLOSEST_LOOK * self._sampler_steps))
        )
        end, skipped = dict(zip(states, step.end)), _SKIPPED
        if sliding:
            # Beside a slanted switch the box around any step holds both sides, but a line along
            # one axis seldom does, unless the switch is a thin layer. Such a step is skipped.
            skips = any_of(self._hides_a_switch({x: 2 * x - y}, {x: y}) for x, y in end.items())
            skipped = where(skips, _SKIPPED + 1, _SKIPPED)
            is_lost = skipped > _MOST_SKIPPED
            end = {x: where(is_lost, math.nan, where(skips, x, y)) for x, y in end.items()}
        else:
            passes = self._hides_a_switch({x: x for x in states}, end) | self._escapes_a_layer(
                step, last
            )
            taken &= ~passes | (size <= period * _SHORTEST_AT_A_SWITCH)
        finite = all_of(abs(y) < math.inf for y in end.values())
        longer = where(error > _TOLERANCE / 4, size, smallest(2 * size, period * _LONGEST_STEP))
        longer = where(size < period * _SHORTEST_STEP, 2 * size, longer)
        moved = end | flags | {_LEFT: where(finite, _LEFT - size, 0), _SKIPPED: skipped}
        updates = {old: where(taken & (_LEFT > 0), new, old) for old, new in moved.items()}
        one_try = Recurrence(updates | {_SIZE: where(taken, longer, size / 2)})
        one_try.expect(math.inf)
        return one_try

    @property
    def _noticeable(self) -> list[float]:
        return [_NOTICEABLE * axis.pitch / self._period for axis in self.problem.grid.axes]

    def _hides_a_switch(self, begin: dict[Expr, Expr], end: dict[Expr, Expr]) -> Expr:
        """Whether a rate is quite different somewhere between two points than at both."""
        rates = self._rates
        way = {x: Interval(smallest(begin[x], y), largest(begin[x], y)) for x, y in end.items()}
        found = []
        for before, between, after, noticeable in zip(
            substitute(rates, begin), enclose(rates, way), substitute(rates, end), self._noticeable
        ):
            unseen = largest(
                between.high - largest(before, after), smallest(before, after) - between.low
            )
            found.append(unseen > noticeable + _ABRUPT * largest(abs(before), abs(after)))
        return any_of(found)

    def _escapes_a_layer(self, step: Step, last: list[Expr]) -> Expr:
        """From inside a thin layer that pushes back, the later stages alone can lead out."""
        found = []
        for x, y, before, middle, again, after, noticeable in zip(
            self.problem.grid.variables, step.end, *step.slopes[:3], last, self._noticeable
        ):
            change, bend = abs(after - before), abs(before - middle - again + after)
            against = (before * (y - x) < 0) & (before * after < 0)
            found.append(against & (change > noticeable) & (bend > _ABRUPT * change))
        return any_of(found)

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        problem, count = self.problem, states.shape[1]
        given = [*problem.grid.variables, *(d.variable for d in problem.disturbances)]
        columns = dict(zip([*given, *problem.inputs.variables], [*states, *values]))
        columns |= {flag: np.full(count, float(CLEAR)) for flag in self._flags}
        columns[_SKIPPED] = np.zeros(count)
        columns[_LEFT] = np.full(count, self._period)
        columns[_SIZE] = np.full(count, self._period * _LONGEST_STEP)
        wanted = [*problem.grid.variables, *self._flags]
        after, going, tries = np.empty((len(wanted), count)), np.arange(count), 0
        while len(going):
            more = max(4, tries // 2)
            columns = (self._try if tries < _PATIENCE else self._sliding_try).run(columns, more)
            tries += more
            after[:, going] = [columns[x] for x in wanted]
            unfinished = np.flatnonzero(columns[_LEFT] > 0)
            going = going[unfinished]
            columns = {x: column[unfinished] for x, column in columns.items()}
        return with_flags(*np.vsplit(after, [len(problem.grid.axes)]))
