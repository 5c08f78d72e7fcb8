"""Deciding a predicate on boxes, splitting those that interval arithmetic leaves open.

Boxes are closed, and come as arrays `low` and `high` of shape (axes, boxes).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import SpecError
from bddabs.space.expressions import TRUE, Evaluator, Expr, all_of, any_of, variables_in, walk
from bddabs.space.grid import Axis, Grid
from bddabs.space.intervals import Interval
from bddabs.space.regions import Region, verdict

_BOXES_AT_ONCE = 2**15
_CELLS_AT_ONCE = 2048
_PIECES_OF_A_CELL = 64
_COVER_BOXES = 4096
_FEW_BOXES = 32


class Paving:
    """A predicate on boxes over the axes that it mentions."""

    def __init__(self, predicate: Expr, grid: Grid) -> None:
        mentioned = variables_in(predicate)
        self.numbers = [k for k, axis in enumerate(grid.axes) if axis.variable in mentioned]
        self.axes = [grid.axes[k] for k in self.numbers]
        box = {axis.variable: Interval.named(axis.name) for axis in self.axes}
        ends = [end for side in zip(*box.values()) for end in side]
        wrapped = [axis for axis in self.axes if axis.periodic and axis.error]
        self._judge = Evaluator(ends, verdict(predicate, box, wrapped))
        self._cuts = [_cuts(predicate, axis) for axis in self.axes]

    def boxes(self, first: Ints, last: Ints) -> tuple[Floats, Floats]:
        """The boxes of the cells from `first` to `last` on each axis."""
        low, high = zip(*(axis.bounds(a, b) for axis, a, b in zip(self.axes, first, last)))
        return np.array(low), np.array(high)

    def judge(self, low: Floats, high: Floats) -> tuple[Bools, Bools]:
        """Where the predicate surely holds on all of a box, and where surely on none of it."""
        batches = (
            slice(k, k + _BOXES_AT_ONCE) for k in range(0, low.shape[1] or 1, _BOXES_AT_ONCE)
        )
        holds, fails = np.hstack([self._judge(*low[:, k], *high[:, k]) for k in batches])
        return holds, fails

    def holds_throughout(self, low: Floats, high: Floats) -> Bools:
        """A closer look at undecided boxes, such as those on the seam of two joined regions."""
        batches = [slice(k, k + _CELLS_AT_ONCE) for k in range(0, low.shape[1], _CELLS_AT_ONCE)]
        return np.concatenate([self._prove(low[:, batch], high[:, batch]) for batch in batches])

    def _prove(self, low: Floats, high: Floats) -> Bools:
        proved = np.ones(low.shape[1], bool)
        owner = np.arange(low.shape[1])
        for _ in range(8 + 4 * len(self.axes)):
            refuted = ~(self.judge(low, low)[0] & self.judge(high, high)[0])
            proved[owner[refuted]] = False
            proved &= np.bincount(owner, minlength=len(proved)) <= _PIECES_OF_A_CELL
            open_ = proved[owner] & ~self.judge(low, high)[0]
            if not open_.any():
                return proved
            low, high = self._split(low[:, open_], high[:, open_])
            owner = np.tile(owner[open_], 2)
        proved[owner] = False
        return proved

    def cover(self) -> tuple[Floats, Floats, Bools]:
        """Disjoint boxes that cover the predicate, and which of them lie wholly inside it."""
        last = np.array([[axis.cells - 1] for axis in self.axes])
        low, high = self.boxes(np.zeros_like(last), last)
        for _ in range(64 * len(self.axes)):
            holds, fails = self.judge(low, high)
            low, high, holds = low[:, ~fails], high[:, ~fails], holds[~fails]
            open_ = ~holds & (low < high).any(axis=0)
            if not open_.any() or len(holds) > _COVER_BOXES:
                break
            halves = self._split(low[:, open_], high[:, open_])
            low, high = (np.hstack([a[:, ~open_], b]) for a, b in zip((low, high), halves))
        return low, high, self.judge(low, high)[0]

    def _split(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Two parts of each box: at a bound of the predicate if one crosses it, else halves."""
        urgency = (high - low) / np.array([[axis.pitch] for axis in self.axes])
        at = np.minimum(low + (high - low) / 2, np.nextafter(high, -np.inf))
        for k, cuts in enumerate(self._cuts):
            first, last = np.searchsorted(cuts, low[k]), np.searchsorted(cuts, high[k])
            crossed = first < last
            at[k, crossed] = cuts[(first + last)[crossed] // 2]
            urgency[k, crossed] = np.inf
        chosen = urgency.argmax(axis=0), np.arange(low.shape[1])
        integer = np.array([axis.integer for axis in self.axes])[chosen[0]]
        below, above = high.copy(), low.copy()
        below[chosen] = np.where(integer, np.floor(at[chosen]), at[chosen])
        above[chosen] = np.where(integer, below[chosen] + 1, np.nextafter(at[chosen], np.inf))
        return np.hstack([low, above]), np.hstack([below, high])


def _cuts(predicate: Expr, axis: Axis) -> Floats:
    """The last double below each place where a bound on this axis changes its truth."""
    cuts = set()
    for node in walk([predicate]):
        if node.op in ("lt", "le") and axis.variable in node.args:
            left, right = node.args
            bound = right if left is axis.variable else left
            if bound.is_constant:
                bound_is_below = (node.op == "le") == (bound is right)
                cuts.add(bound.value if bound_is_below else math.nextafter(bound.value, -math.inf))
    return np.array(sorted(cuts))


def without_seams(predicate: Expr, grid: Grid) -> Expr:
    """The same set, written so that intervals can decide a box that spans two of its parts.

    That is done where the rest of the domain is a few boxes, and else `predicate` stays as it is.
    """
    paving = Paving(~predicate, grid.exact)
    if not paving.axes:
        return predicate
    low, high, inside = paving.cover()
    if not inside.all() or len(inside) > _FEW_BOXES:
        return predicate
    return ~any_of(
        all_of(
            (axis.variable >= first if first > axis.low else TRUE)
            & (axis.variable <= last if last < axis.high - axis.tolerance else TRUE)
            for axis, first, last in zip(paving.axes, *ends)
        )
        for ends in zip(low.T, high.T)
    )


def cells_that_would_do(predicate: Expr, grid: Grid) -> Sequence[Axis]:
    """Finer axes on which the predicate holds a whole cell; none if it has no volume to hold."""
    paving = Paving(predicate, grid.exact)
    if not paving.axes:
        return []
    low, high, inside = paving.cover()
    pitches = np.array([[axis.pitch] for axis in paving.axes])
    integer = np.array([[axis.integer] for axis in paving.axes])
    room = np.where(integer, 1, np.minimum(1, (high - low) / pitches)).prod(axis=0) * inside
    if not room.any():
        return []
    best, errors = room.argmax(), grid.errors[paving.numbers]
    finer = [
        _fit(*ends) for ends in zip(paving.axes, low[:, best] + errors, high[:, best] - errors)
    ]
    if any(axis is None for axis in finer):
        return []
    return [new for new, old in zip(finer, paving.axes) if new and new != old]


def _fit(axis: Axis, low: float, high: float) -> Axis | None:
    """The least refinement of `axis` with a whole cell in [low, high]."""
    if axis.integer:
        return axis
    if high - low < 1e-6 * axis.span:
        return None
    counts = np.arange(axis.cells, max(axis.cells, math.ceil(2 * axis.span / (high - low))) + 2)
    slack = axis.tolerance / 2
    first = np.ceil((low - slack - axis.low) / axis.span * counts)
    fits = axis.low + (first + 1) * axis.span / counts <= high + axis.tolerance + slack
    return replace(axis, cells=int(counts[fits.argmax()]))


class UniformPoints:
    """Draws uniformly from a region, even one as thin as `x == 1`."""

    def __init__(self, region: Region, grid: Grid) -> None:
        self._region = region
        self._grid = grid
        self._holds = Evaluator(grid.variables, [region.predicate])
        paving = Paving(region.predicate, grid.exact)
        low, high = paving.cover()[:2] if paving.axes else (np.empty((0, 1)),) * 2
        self._low = np.array([[axis.low] * low.shape[1] for axis in grid.axes])
        top = np.array([[axis.high] * low.shape[1] for axis in grid.axes])
        self._low[paving.numbers], top[paving.numbers] = low, high
        self._integer = np.array([[axis.integer] for axis in grid.axes])
        self._sides = top - self._low + self._integer
        thick = self._sides > np.array([[axis.tolerance] for axis in grid.axes])
        dimensions = thick.sum(axis=0)
        volumes = np.where(thick, self._sides, 1).prod(axis=0)
        self._weights = volumes * (dimensions == dimensions.max(initial=0))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        found: list[Floats] = []
        for _ in range(1000):
            if not self._weights.any():
                break
            boxes = rng.choice(len(self._weights), count, p=self._weights / self._weights.sum())
            offsets = self._sides[:, boxes] * rng.random((len(self._low), count))
            points = self._low[:, boxes] + np.where(self._integer, np.floor(offsets), offsets)
            found.append(points[:, self._holds(*self._grid.canonical(points))[0]])
            if sum(part.shape[1] for part in found) >= count:
                return np.hstack(found)[:, :count]
        raise SpecError(
            "this set is empty, or too thin to draw points from; give it some width",
            self._region.place,
        )
