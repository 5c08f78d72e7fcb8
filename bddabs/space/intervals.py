"""Interval arithmetic, as a translation from an expression to expressions for its bounds.

Where an expression may be undefined on a box, both its bounds are NaN, and a comparison of it
neither surely holds nor surely fails.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from bddabs.space.expressions import (
    ZERO,
    Expr,
    all_of,
    apply,
    floor,
    largest,
    smallest,
    variable,
    walk,
    where,
)

_EXACT = {"neg", "abs", "sign", "floor", "min", "max", "if", "jump"}
_ROUNDING = 2.0**-49  # 8 ulps or more, which covers the library functions; it keeps 0 and signs


class Interval(NamedTuple):
    low: Expr
    high: Expr

    @classmethod
    def named(cls, name: str) -> Interval:
        return cls(variable(f"{name} low"), variable(f"{name} high"))


class Verdict(NamedTuple):
    """Whether a predicate is true on all of a box, and whether it is false on all of it."""

    holds: Expr
    fails: Expr


def enclose(
    roots: Sequence[Expr], box: Mapping[Expr, Interval], *, real: bool = False
) -> list[Any]:
    """An `Interval` for each number and a `Verdict` for each predicate, over `box`.

    Variables that `box` does not name are points. Rounding is monotonic, so the bounds hold for
    the values that floating-point evaluation gives. With `real` they are rounded outward, and hold
    for exact arithmetic.
    """
    done: dict[Expr, Any] = dict(box)
    for node in walk(roots, box):
        args = [done[arg] for arg in node.args]
        if not args:
            done[node] = Verdict(node, ~node) if node.is_predicate else Interval(node, node)
        elif node.op == "mul" and node.args[0] is node.args[1]:
            low, high = _magnitude(args[0])
            done[node] = Interval(low * low, high * high)
        else:
            done[node] = _RULES[node.op](*args)
        if real and args and not node.is_predicate and node.op not in _EXACT:
            low, high = done[node]
            done[node] = Interval(low - abs(low) * _ROUNDING, high + abs(high) * _ROUNDING)
    return [done[root] for root in roots]


def _hull(*values: Expr) -> Interval:
    return Interval(smallest(*values), largest(*values))


def defined_if(condition: Expr, bounds: Interval) -> Interval:
    return Interval(*(where(condition, end, math.nan) for end in bounds))


def _corners(op: str, a: Interval, b: Interval) -> Interval:
    """For an operation that is monotonic in each operand while the other is fixed."""
    return _hull(*dict.fromkeys(apply(op, x, y) for x in a for y in b))


def _scaled(op: str, a: Interval, factor: Expr) -> Interval:
    ends = [apply(op, end, factor) for end in a]
    return Interval(*(ends if factor.value >= 0 else ends[::-1]))


def _is_number(a: Interval) -> bool:
    return a.low is a.high and a.low.is_constant


def _multiply(a: Interval, b: Interval) -> Interval:
    if _is_number(a):
        a, b = b, a
    return _scaled("mul", a, b.low) if _is_number(b) else _corners("mul", a, b)


def _divide(a: Interval, b: Interval) -> Interval:
    bounds = _scaled("div", a, b.low) if _is_number(b) else _corners("div", a, b)
    return defined_if((b.low > 0) | (b.high < 0), bounds)


def _magnitude(a: Interval) -> Interval:
    return Interval(largest(a.low, -a.high, 0), largest(-a.low, a.high))


def _rising(op: str) -> Callable[..., Interval]:
    return lambda *args: Interval(*(apply(op, *ends) for ends in zip(*args)))


def _within_one(a: Interval) -> Expr:
    return (a.low >= -1) & (a.high <= 1)


def _meets(a: Interval, point: float, period: float) -> Expr:
    """Whether `a` may hold `point` plus a multiple of `period`, with room for rounding."""
    first, last = ((end - point) / period for end in a)
    slack = 1e-15 * (abs(first) + abs(last) + 1)
    return floor(last + slack) >= first - slack


def _wave(op: str, crest: float) -> Callable[[Interval], Interval]:
    def rule(a: Interval) -> Interval:
        ends = _hull(apply(op, a.low), apply(op, a.high))
        return Interval(
            where(_meets(a, crest + math.pi, math.tau), -1, ends.low),
            where(_meets(a, crest, math.tau), 1, ends.high),
        )

    return rule


def _angle(y: Interval, x: Interval) -> Interval:
    on_cut = (x.low <= 0) & (y.low <= 0) & (y.high >= 0)
    low, high = _corners("atan2", y, x)
    return Interval(where(on_cut, -math.pi, low), where(on_cut, math.pi, high))


def _choose(condition: Verdict, then: Interval, otherwise: Interval) -> Interval:
    either = smallest(then.low, otherwise.low), largest(then.high, otherwise.high)
    return Interval(
        *(
            where(condition.holds, a, where(condition.fails, b, both))
            for a, b, both in zip(then, otherwise, either)
        )
    )


def _power(base: Interval, exponent: Interval) -> Interval:
    defined = (base.low > 0) | all_of([base.low >= 0, exponent.low > 0])
    return defined_if(defined, _corners("pow", base, exponent))


_RULES: dict[str, Callable[..., Any]] = {
    **{op: _rising(op) for op in ("add", "atan", "exp", "tanh", "sign", "floor", "min", "max")},
    "sub": lambda a, b: Interval(a.low - b.high, a.high - b.low),
    "neg": lambda a: Interval(-a.high, -a.low),
    "mul": _multiply,
    "div": _divide,
    "pow": _power,
    "abs": _magnitude,
    "sin": _wave("sin", math.pi / 2),
    "cos": _wave("cos", 0.0),
    "tan": lambda a: defined_if(~_meets(a, math.pi / 2, math.pi), _rising("tan")(a)),
    "asin": lambda a: defined_if(_within_one(a), _rising("asin")(a)),
    "acos": lambda a: defined_if(_within_one(a), _rising("acos")(a[::-1])),
    "atan2": _angle,
    "log": lambda a: defined_if(a.low >= 0, _rising("log")(a)),
    "sqrt": lambda a: defined_if(a.low >= 0, _rising("sqrt")(a)),
    "if": _choose,
    "jump": lambda a: defined_if(a.low >= a.high, Interval(ZERO, ZERO)),
    "lt": lambda a, b: Verdict(a.high < b.low, a.low >= b.high),
    "le": lambda a, b: Verdict(a.high <= b.low, a.low > b.high),
    "and": lambda p, q: Verdict(p.holds & q.holds, p.fails | q.fails),
    "or": lambda p, q: Verdict(p.holds | q.holds, p.fails & q.fails),
    "not": lambda p: Verdict(p.fails, p.holds),
}
