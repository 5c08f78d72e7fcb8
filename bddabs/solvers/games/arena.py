"""The board: the controller picks an input and a hold, and an opponent picks the successor."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from bddabs.abstraction.relation import Relation
from bddabs.abstraction.successors.base import Successors, forced
from bddabs.solvers.base import Strategy
from bddabs.symbolic.engine import Collector, Set
from bddabs.symbolic.universe import Universe


@dataclass(frozen=True)
class Hold:
    """Keeping an input for some `periods`."""

    periods: int
    successors: Successors
    allowed: Set
    touching: Sequence[Set] = ()  # the pairs whose path may break each path condition
    straying: Mapping[str, Set] = field(default_factory=dict)
    # From a set over the memory at the hold's end to one over the memory before its first cell.
    recall: Callable[[Set], Set] | None = None

    def within(self, target: Set) -> Set:
        """The pairs with no successor outside `target`, allowed or not."""
        pairs = self.successors.within(target)
        return self.recall(pairs) if self.recall else pairs

    def force(self, target: Set, among: Set, moves: Collector | None) -> Set:
        if self.recall is None:
            return self.successors.force(target, among, self.allowed, moves)
        return forced(self.successors.universe, self.within(target), among, self.allowed, moves)


@dataclass(frozen=True)
class Arena:
    universe: Universe
    holds: Sequence[Hold]  # the shortest first

    @classmethod
    def of(cls, relation: Relation) -> Self:
        holds = [
            Hold(r.periods, r.successors, r.allowed, r.touching, r.straying) for r in relation.holds
        ]
        return cls(relation.universe, holds)

    @property
    def longest(self) -> int:
        return self.holds[-1].periods

    def only(self, pairs: Callable[[Hold], Set]) -> Self:
        return replace(self, holds=[replace(h, allowed=h.allowed & pairs(h)) for h in self.holds])

    def controllable_predecessor(
        self, targets: Set | Sequence[Set | None], among: Set, moves: Moves | None = None
    ) -> Set:
        """Those `among` the cells from which some hold surely ends in the target, or in its own."""
        if not isinstance(targets, Sequence):
            targets = [targets] * len(self.holds)
        cells = self.universe.engine.false
        for k, (hold, target) in enumerate(zip(self.holds, targets)):
            if target is not None and moves:
                cells |= hold.force(target, among, moves.collectors[k])
            elif target is not None:
                cells |= hold.force(target, among & ~cells, None)
        return cells


class Moves:
    """The pairs that a fixed point found, for each hold."""

    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self.collectors = [arena.universe.engine.collector() for _ in arena.holds]

    def by_hold(self) -> dict[int, Set]:
        holds = zip(self._arena.holds, self.collectors)
        return {hold.periods: found.whole() & hold.allowed for hold, found in holds}

    def strategy(self, winning: Set, done: Set, steps: int, bands: Mapping[int, Set]) -> Strategy:
        choice = self.collectors[0].choice()
        return Strategy(winning, done, self.by_hold(), steps, bands=bands, choice=choice)
