"""Regions: predicates on the state, with bounds that respect cell edges and periodic axes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from bddabs.core.errors import Place
from bddabs.space.expressions import (
    FALSE,
    TRUE,
    Expr,
    all_of,
    apply,
    constant,
    floor,
    smallest,
    substitute,
    variables_in,
    walk,
    where,
)
from bddabs.space.grid import Axis
from bddabs.space.intervals import Interval, Verdict, enclose


class Rounding(Enum):
    """Which cells stand for a region. The complement of one is the other of the negation."""

    INWARD = "the cells that lie wholly inside"
    OUTWARD = "the cells that it touches"


@dataclass(frozen=True)
class Region:
    """A predicate, with the words and the place that the spec gives it."""

    predicate: Expr
    text: str
    place: Place


def arc(axis: Axis, first: Expr, last: Expr) -> Expr:
    """`state in [first, last]` on a periodic axis, where the range may cross the seam."""
    x = axis.variable
    if not (first.is_constant and last.is_constant):
        return x - first - axis.span * floor((x - first) / axis.span) <= last - first
    if last.value - first.value >= axis.span:
        return TRUE
    shift = axis.span * math.floor((first.value - axis.low) / axis.span)
    first, last = first - shift, last - shift
    return ((x >= first) & (x <= last)) | (x <= last - axis.span)


def aligned(predicate: Expr, axes: Sequence[Axis]) -> Expr:
    """`predicate` with each bound on a single state solved for that state and snapped.

    A bound that is meant to lie on a cell edge then does, whatever rounding did to either.
    """
    by_variable = {axis.variable: axis for axis in axes}
    solved = {}
    for node in walk([predicate]):
        if node.op in ("lt", "le") and any(arg.is_constant for arg in node.args):
            left, right = node.args
            term, bound = (right, left) if left.is_constant else (left, right)
            if (simpler := _solve(node.op, term, term is left, bound, by_variable)) is not None:
                solved[node] = simpler
    return substitute([predicate], solved)[0]


def _solve(
    op: str, term: Expr, below: bool, bound: Expr, axes: Mapping[Expr, Axis], folds: int = 3
) -> Expr | None:
    """`term` below or above `bound`, as bounds on one state; None if it is not that simple."""
    while term not in axes:
        if not term.args or not math.isfinite(bound.value):
            return None
        first, last = term.args[0], term.args[-1]
        inner, number = (last, first) if first.is_constant else (first, last)
        if folds and (term.op == "abs" or (term.op == "mul" and first is last)):
            if bound.value < 0:
                return FALSE if below else TRUE
            radius = bound if term.op == "abs" else apply("sqrt", bound)
            upper = _solve(op, first, below, radius, axes, folds - 1)
            lower = _solve(op, first, not below, -radius, axes, folds - 1)
            if upper is None or lower is None:
                return None
            return lower & upper if below else lower | upper
        if term.op == "neg":
            bound, below = -bound, not below
        elif not number.is_constant:
            return None
        elif term.op == "add":
            bound = bound - number
        elif term.op == "sub":
            bound, below = (bound + last, below) if inner is first else (first - bound, not below)
        elif term.op == "mul" or (term.op == "div" and inner is first and number.value != 0):
            bound = bound / number if term.op == "mul" else bound * number
            below = below == (number.value > 0)
        else:
            return None
        term = inner
    bound = axes[term].snap(bound)
    return apply(op, term, bound) if below else apply(op, bound, term)


def verdict(predicate: Expr, box: Mapping[Expr, Interval], wrapped: Sequence[Axis]) -> Verdict:
    """Judge `predicate` on a box whose `wrapped` axes may run past their periodic ends."""
    mentioned = variables_in(predicate)
    pieces = [
        [(axis.variable, piece) for piece in _arcs(axis, box[axis.variable])]
        for axis in wrapped
        if axis.variable in mentioned
    ]
    verdicts = [
        enclose([predicate], {**box, **dict(choice)})[0] for choice in itertools.product(*pieces)
    ]
    return Verdict(all_of(v.holds for v in verdicts), all_of(v.fails for v in verdicts))


def _arcs(axis: Axis, ends: Interval) -> tuple[Interval, Interval]:
    """The parts of a range before and after the seam; the same part twice if it has only one."""
    low = axis.wrap(ends.low)
    high = ends.high + (low - ends.low)
    crosses = high >= axis.high
    top = constant(axis.high - axis.tolerance)
    return Interval(low, smallest(high, top)), Interval(
        where(crosses, axis.low, low), smallest(where(crosses, high - axis.span, high), top)
    )
