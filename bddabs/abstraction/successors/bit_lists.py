"""Listed transitions, for the engine on bit arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from bddabs.abstraction.successors.base import Listed
from bddabs.core.arrays import Bools, Ints
from bddabs.symbolic.bits.engine import BitEngine
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import PAIR, Field, Role
from bddabs.symbolic.universe import Universe


class BitList(Listed):
    def __init__(self, universe: Universe, engine: BitEngine) -> None:
        super().__init__(universe)
        self._engine = engine
        self._parts = [np.zeros((2, 0), np.int64)]
        self._cell_bits = 64 * engine.words_in(Role.STATE)

    @property
    def _transitions(self) -> Ints:
        """The place of each one's pair, and of its successor."""
        if len(self._parts) > 1:
            self._parts = [np.array(np.divmod(np.unique(self._keys(self._parts)), self._cell_bits))]
        return self._parts[0]

    def _keys(self, parts: Sequence[Ints]) -> Ints:
        pairs, successors = np.hstack(parts)
        return pairs * self._cell_bits + successors

    def prepared(self, cells: Ints, inputs: Ints, successors: Ints) -> Any:
        places, split = self._engine.places, self.universe.layout.split
        pairs = places(split({Role.STATE: cells, Role.INPUT: inputs}))
        return np.array([pairs, places(split({Role.STATE: successors}))])

    def add(self, prepared: Any) -> None:
        self._parts.append(prepared)

    def _owners(self, which: Bools) -> Set:
        flags = np.zeros(64 * self._engine.words_in(*PAIR), bool)
        flags[self._transitions[0, which]] = True
        return self._engine.of_flat(np.packbits(flags, bitorder="little"), *PAIR)

    def _members(self, members: Set, places: Ints, *roles: Role) -> Bools:
        return self._engine.flat(members, *roles)[places >> 6] >> (places & 63) & 1 == 1

    def within(self, target: Set) -> Set:
        def of_one_memory(cells: Set) -> Set:
            return ~self._owners(~self._members(cells, self._transitions[1], Role.STATE))

        return self._engine.for_each_memory(of_one_memory, target)

    def has(self, cells: Ints, inputs: Ints, successors: Ints) -> Bools:
        asked = self._keys([self.prepared(cells, inputs, successors)])
        return np.isin(asked, self._keys([self._transitions]))

    def along(self, axis: int) -> tuple[Set, Set]:
        field = Field(Role.STATE, axis)
        bits = self._engine.places({field: np.array(self._engine.padded(field) - 1)})
        moves = (self._transitions[0] ^ self._transitions[1]) & bits != 0
        return self._owners(~moves), self._owners(moves)

    def count(self, allowed: Set) -> int:
        return int(np.count_nonzero(self._members(allowed, self._transitions[0], *PAIR)))
