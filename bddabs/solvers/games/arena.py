"""The board: the controller picks an input, and an opponent picks among its successors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

from bddabs.abstraction.relation import Factor, Relation
from bddabs.symbolic.engine import Set
from bddabs.symbolic.universe import Universe


@dataclass(frozen=True)
class Arena:
    universe: Universe
    factors: list[Factor]
    allowed: Set
    learned: Set  # transitions that closed-loop runs showed, and the factors lack
    touching: Sequence[Set] = ()  # the pairs whose path may break each path condition
    # From a set over the memory after a cell is read, to one over the memory before.
    recall: Callable[[Set], Set] = field(default=lambda same: same, compare=False)

    @classmethod
    def of(cls, relation: Relation) -> Self:
        # Quantifying from the bottom of the order up keeps the intermediate results small.
        factors = sorted(relation.factors, key=lambda factor: factor.levels, reverse=True)
        return cls(
            relation.universe, factors, relation.allowed, relation.learned, relation.touching
        )

    def leading_to(self, successors: Set) -> Set:
        """The pairs that may go to one of `successors`, which are over the next state's bits."""
        universe, engine = self.universe, self.universe.engine
        engine.tidy()
        pairs = successors
        for relation, levels in self.factors:
            pairs = engine.and_exists(levels, relation, pairs)
        return self.recall(
            pairs | engine.and_exists(universe.next_levels, self.learned, successors)
        )

    def controllable_predecessor(self, target: Set) -> Set:
        """The pairs of cell and input with no successor outside `target`, allowed or not."""
        return ~self.leading_to(self.universe.as_next(self.universe.cells & ~target))

    def sources(self, pairs: Set) -> Set:
        """The cells that have an allowed one among `pairs`."""
        return self.universe.engine.and_exists(self.universe.input_levels, self.allowed, pairs)
