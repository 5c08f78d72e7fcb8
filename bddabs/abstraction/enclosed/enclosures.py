"""Boxes that hold every solution from a box of states, for every disturbance in its range.

Two enclosures are kept and intersected. The direct one evaluates the equations on the box. The
centred one follows the box's centre c and bounds the deviation by the mean value theorem, which is
tighter for smooth equations and is NaN across a step. docs/guarantees.md gives the argument.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence

from bddabs.abstraction.structure import closure
from bddabs.language.problem import Disturbance
from bddabs.space.derivatives import derivatives
from bddabs.space.expressions import (
    ZERO,
    Expr,
    all_of,
    constant,
    largest,
    smallest,
    total,
    variable,
    variables_in,
    where,
)
from bddabs.space.intervals import Interval, defined_if, enclose

STEP = variable("step size")
NO_SPEED = math.inf, -math.inf

_GROWTH = 1.5  # how much faster than before a state may move in the next step, as a first guess
_GUESSES = 3  # a push reaches one state further along a chain with each
_MARGIN = 0.02  # of a cell, added to that guess

Box = dict[Expr, Interval]


def box_of(x: Expr, role: str = "box") -> Interval:
    """The variables that carry one of a state's intervals from step to step."""
    return Interval.named(f"{role} of {x.value}")


def _symbol(x: Expr, role: str) -> Expr:
    return variable(f"{role} {x.value}")


def _meet(direct: Interval, centred: Interval) -> Interval:
    """The intersection; `direct` alone where `centred` is NaN."""
    return Interval(
        where(centred.low > direct.low, centred.low, direct.low),
        where(centred.high < direct.high, centred.high, direct.high),
    )


def _point(value: Expr | float) -> Interval:
    return Interval(constant(value), constant(value))


def _ranges(disturbances: Sequence[Disturbance]) -> Box:
    return {d.variable: Interval(constant(d.low), constant(d.high)) for d in disturbances}


def _middles(disturbances: Sequence[Disturbance]) -> Box:
    return {d.variable: _point(d.middle) for d in disturbances}


def image(
    sides: Sequence[Expr], states: Sequence[Expr], disturbances: Sequence[Disturbance]
) -> list[Interval]:
    """Of a map, in terms of each state's `box_of`."""
    box = {x: box_of(x) for x in states} | _ranges(disturbances)
    centre = {x: _point((ends.low + ends.high) / 2) for x, ends in box.items()}
    slopes = {x: derivatives(sides, x) for x in box}
    bound = dict(box)
    centred = []
    for k, value in enumerate(enclose(sides, centre, real=True)):
        bound[name := variable(f"value {k}")] = value
        centred.append(name + total(slopes[x][k] * (x - centre[x].low) for x in box))
    return list(map(_meet, enclose(sides, box), enclose(centred, bound, real=True)))


class Flow:
    """One step of an ODE's enclosure, as updates of the variables in `start`.

    Beside each state's `box_of`, they carry its "path" so far and the hull of its "rate", with
    0. The hull of its "speed" has no 0, and like the path it may be begun anew.
    """

    def __init__(
        self,
        rates: Mapping[Expr, Expr],
        pitches: Mapping[Expr, float],
        disturbances: Sequence[Disturbance],
        points: Collection[Expr] = (),
    ) -> None:
        """The first boxes of the states in `points` have no width."""
        self._points = points
        self._rates = dict(rates)
        self._disturbances = disturbances
        self.start: dict[Expr, Expr] = {}  # in terms of the first boxes
        self.updates: dict[Expr, Expr] = {}
        self._bound: Box = {}  # what each symbol in a formula ranges over

        states = list(rates)
        self._bound |= {_symbol(x, "box"): box_of(x) for x in states}
        self._bound[variable("time")] = Interval(ZERO, STEP)
        self._bound |= self._symbols("rate", self._first_rates(pitches))
        path = dict(zip(states, self._enclose([self._moved(x, variable("time")) for x in states])))
        speeds = self._rates_on(path)
        self._bound |= self._symbols("rate", speeds)
        path = dict(zip(states, self._enclose([self._moved(x, variable("time")) for x in states])))
        direct = self._enclose([self._moved(x, STEP) for x in states])

        for x, speed, *ends in zip(states, speeds, direct, self._centred(path)):
            self._carry(box_of(x), box_of(x), _meet(*ends))
            self._carry_hull(box_of(x, "path"), box_of(x), path[x])
            self._carry_hull(box_of(x, "rate"), _point(0), speed)
            self._carry_hull(box_of(x, "speed"), Interval(*map(constant, NO_SPEED)), speed)

    def _enclose(self, formulas: Sequence[Expr]) -> list[Interval]:
        return enclose(formulas, self._bound, real=True)

    def _symbols(self, role: str, values: Sequence[Interval]) -> Box:
        return {_symbol(x, role): value for x, value in zip(self._rates, values)}

    def _rates_on(self, box: Box) -> list[Interval]:
        return enclose(list(self._rates.values()), box | _ranges(self._disturbances), real=True)

    def _moved(self, x: Expr, time: Expr) -> Expr:
        return _symbol(x, "box") + time * _symbol(x, "rate")

    def _carry(self, carrier: Interval, first: Interval, following: Interval) -> None:
        self.start |= zip(carrier, first)
        self.updates |= zip(carrier, following)

    def _carry_hull(self, carrier: Interval, first: Interval, more: Interval) -> None:
        hull = Interval(smallest(carrier.low, more.low), largest(carrier.high, more.high))
        self._carry(carrier, first, hull)

    def _first_rates(self, pitches: Mapping[Expr, float]) -> list[Interval]:
        """The rates on a box that no solution leaves in the step; NaN if none is found."""

        def reach(speeds: Sequence[Interval]) -> dict[Expr, Expr]:
            return {x: STEP * largest(-v.low, v.high) for x, v in zip(self._rates, speeds)}

        def widened(distances: Mapping[Expr, Expr]) -> tuple[Box, dict[Expr, Expr]]:
            margins = {x: _GROWTH * d + _MARGIN * pitches[x] for x, d in distances.items()}
            box = {x: Interval(box_of(x).low - m, box_of(x).high + m) for x, m in margins.items()}
            return box, margins

        speeds = [box_of(x, "rate") for x in self._rates]
        for _ in range(_GUESSES):
            box, margins = widened(reach(speeds))
            speeds = self._rates_on(box)
        needed = reach(speeds)
        driving = variables_in(*self._rates.values())
        holds = all_of(needed[x] < 0.999 * margins[x] for x in box if x in driving)
        return [defined_if(holds, speed) for speed in speeds]

    def _centred(self, path: Box) -> list[Interval]:
        """x = c + S e + w, where e is the first deviation from the centre."""
        states, rates = list(self._rates), list(self._rates.values())
        middles, half_square = _middles(self._disturbances), STEP * STEP / 2
        sixth_cube = half_square * STEP / 3

        def named(role: str, formulas: Sequence[Expr], box: Box) -> list[Expr]:
            values = enclose(formulas, box, real=True)
            self._bound |= self._symbols(role, values)
            return [ZERO if f is ZERO else _symbol(x, role) for x, f in zip(states, formulas)]

        def carried(role: str, first: Mapping[Expr, Interval]) -> list[Expr]:
            for x, ends in first.items():
                self._bound[_symbol(x, role)] = box_of(x, role)
                self.start |= zip(box_of(x, role), ends)
            return [_symbol(x, role) if x in first else ZERO for x in states]

        def advance(role: str, old: Sequence[Expr], new: Sequence[Expr]) -> None:
            for x, symbol, ends in zip(states, old, self._enclose(new)):
                if symbol is not ZERO:
                    self.updates |= zip(box_of(x, role), ends)

        columns = [named(f"slope {y.value}", derivatives(rates, y), path | middles) for y in states]

        def times_jacobian(vector: Sequence[Expr]) -> list[Expr]:
            return [total(j * v for j, v in zip(row, vector)) for row in zip(*columns)]

        # The columns of I + h J + h^2 J J / 2.
        propagator = []
        for y, column in zip(states, columns):
            entries = [
                float(x is y) + STEP * j + half_square * square
                for x, j, square in zip(states, column, times_jacobian(column))
            ]
            propagator.append(named(f"step from {y.value}", entries, self._bound))

        def linear_step(vector: Sequence[Expr]) -> list[Expr]:
            """With each entry of the vector once, so that a decay narrows it."""
            return [total(a * v for a, v in zip(row, vector)) for row in zip(*propagator)]

        first = {x: Interval.named(f"first {x.value}") for x in states}
        middle = {x: (ends.low + ends.high) / 2 for x, ends in first.items()}
        for x in states:
            self.start |= zip(first[x], box_of(x))
            self._bound[_symbol(x, "first")] = first[x]

        centre = carried(
            "centre", {x: _point((box_of(x).low + box_of(x).high) / 2) for x in states}
        )
        drift = named("drift", rates, {x: box_of(x, "centre") for x in states} | middles)
        speeds = [_symbol(x, "rate") for x in states]
        bend, twist = times_jacobian(drift), times_jacobian(times_jacobian(speeds))
        new_centre = [
            c + (STEP * f + half_square * a + sixth_cube * j)
            for c, f, a, j in zip(centre, drift, bend, twist)
        ]
        advance("centre", centre, new_centre)

        pushes = [ZERO] * len(states)
        for d in self._disturbances:
            pushes = [
                p + s * (d.variable - d.middle)
                for p, s in zip(pushes, derivatives(rates, d.variable))
            ]
        pushes = named("push", pushes, path | _ranges(self._disturbances))
        self._bound |= self._symbols("path", list(path.values()))
        apart = [
            _symbol(x, "path") - (c + variable("time") * v)
            for x, c, v in zip(states, centre, speeds)
        ]
        parting = [a + p for a, p in zip(times_jacobian(apart), pushes)]
        second, third = times_jacobian(pushes), times_jacobian(times_jacobian(parting))
        rest = carried("rest", dict.fromkeys(states, _point(0)))
        new_rest = [
            w + STEP * p + half_square * s + sixth_cube * t
            for w, p, s, t in zip(linear_step(rest), pushes, second, third)
        ]
        advance("rest", rest, new_rest)

        ends = [c + w for c, w in zip(new_centre, new_rest)]
        for y in (y for y in states if y not in self._points):
            role = f"gain from {y.value}"
            gains = carried(role, {x: _point(float(x is y)) for x in self._driven_by(y)})
            new_gains = linear_step(gains)
            advance(role, gains, new_gains)
            ends = [end + s * (_symbol(y, "first") - middle[y]) for end, s in zip(ends, new_gains)]
        return self._enclose(ends)

    def _driven_by(self, y: Expr) -> list[Expr]:
        return [x for x in self._rates if y in closure({x}, self._rates)]
