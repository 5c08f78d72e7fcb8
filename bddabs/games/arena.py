"""The board: the controller picks an input, and an opponent picks among its successors."""

from __future__ import annotations

from bddabs.symbolic.engine import Set
from bddabs.symbolic.universe import Universe


class Arena:
    def __init__(self, universe: Universe, relation: Set) -> None:
        self.universe = universe
        self.relation = relation
        self.enabled = universe.engine.exists(universe.next_levels, relation)

    def moves_into(self, target: Set) -> Set:
        """The pairs of cell and input that have successors, all of them in `target`."""
        universe = self.universe
        universe.engine.tidy()
        outside = ~universe.as_next(target)
        escapes = universe.engine.and_exists(universe.next_levels, self.relation, outside)
        return self.enabled & ~escapes

    def sources(self, moves: Set) -> Set:
        """The cells that have one of these moves."""
        return self.universe.engine.exists(self.universe.input_levels, moves)

    def amended(self, added: Set, forbidden: Set) -> Arena:
        """With more transitions for pairs that are enabled, and some pairs taken away."""
        return Arena(self.universe, (self.relation | (added & self.enabled)) & ~forbidden)
