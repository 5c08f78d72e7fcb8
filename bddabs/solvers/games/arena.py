"""The board: the controller picks an input, and an opponent picks among its successors."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bddabs.abstraction.relation import Abstraction, Factor
from bddabs.symbolic.engine import Set
from bddabs.symbolic.universe import Universe


@dataclass(frozen=True)
class Arena:
    universe: Universe
    factors: list[Factor]
    allowed: Set
    learned: Set  # transitions that closed-loop runs showed, and the factors lack
    # From a set over the memory after a cell is read, to one over the memory before.
    recall: Callable[[Set], Set] = field(default=lambda same: same, compare=False)

    @classmethod
    def of(cls, universe: Universe, abstraction: Abstraction) -> Arena:
        # Quantifying from the bottom of the order up keeps the intermediate results small.
        factors = sorted(abstraction.factors, key=lambda factor: factor.levels, reverse=True)
        return cls(universe, factors, abstraction.allowed, universe.engine.false)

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

    def confined_to(self, target: Set) -> Set:
        """The pairs of cell and input with no successor outside `target`, allowed or not."""
        return ~self.leading_to(self.universe.as_next(self.universe.cells & ~target))

    def sources(self, pairs: Set) -> Set:
        """The cells that have an allowed one among `pairs`."""
        return self.universe.engine.and_exists(self.universe.input_levels, self.allowed, pairs)

    def among(self, transitions: Set) -> Set:
        """Those of `transitions` that the arena has. Cheap while they concern few pairs."""
        transitions &= self.allowed
        relations = (factor.relation for factor in self.factors)
        return functools.reduce(operator.and_, relations, transitions) | transitions & self.learned

    def amended(self, added: Set, forbidden: Set) -> Arena:
        """With more transitions for allowed pairs, and some pairs taken away."""
        new = added & self.allowed & ~self.among(added)
        return replace(self, allowed=self.allowed & ~forbidden, learned=self.learned | new)
