"""One step of the classical fourth-order method, and a box around its path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bddabs.space.expressions import Expr, largest, smallest, substitute
from bddabs.space.intervals import Interval


class Step(NamedTuple):
    end: list[Expr]
    path: list[Interval]
    slopes: tuple[list[Expr], ...]  # of the four stages


def runge_kutta(states: Sequence[Expr], rates: Sequence[Expr], h: Expr) -> Step:
    def rates_at(slopes: Sequence[Expr], distance: Expr) -> list[Expr]:
        return substitute(rates, {x: x + distance * k for x, k in zip(states, slopes)})

    first = list(rates)
    second = rates_at(first, h / 2)
    third = rates_at(second, h / 2)
    fourth = rates_at(third, h)
    end = [
        x + (h * a if a is b is c is d else h / 6 * (a + 2 * (b + c) + d))
        for x, a, b, c, d in zip(states, first, second, third, fourth)
    ]
    # The method's dense output is a cubic, which lies within its four Bezier points.
    hulls = [
        (x, y) if a is d else (x, y, x + h / 3 * a, y - h / 3 * d)
        for x, y, a, d in zip(states, end, first, fourth)
    ]
    path = [Interval(smallest(*points), largest(*points)) for points in hulls]
    return Step(end, path, (first, second, third, fourth))
