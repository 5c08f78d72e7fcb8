"""OxiDD, with complement edges."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import BooleanOperator

from bddabs.symbolic.engine import Engine, Set

_BYTES_PER_NODE = 32  # with its entry in the unique table; taken only as nodes are made
_BYTES_PER_CACHE_ENTRY = 20
_FIRST_COLLECTION = 2**23
_WORTH_THREADS = 2**24  # below this many pairs, handing work over costs more than it saves


class OxiddEngine(Engine):
    def __init__(self, variables: int, work: int, jobs: int, memory: int) -> None:
        room = (memory // 8 // _BYTES_PER_CACHE_ENTRY).bit_length() - 1
        cache = 1 << max(min(work.bit_length(), 22, room), 12)
        capacity = min(max(memory // _BYTES_PER_NODE, 2**16), 2**30)
        self._manager = BCDDManager(capacity, cache, jobs if work > _WORTH_THREADS else 1)
        self._collect_at = self._slack = min(_FIRST_COLLECTION, capacity // 4)
        self.variables = [self._manager.var(k) for k in self._manager.add_vars(variables)]
        self.true, self.false = self._manager.true(), self._manager.false()
        self.ite = BCDDFunction.ite

    def _cube(self, levels: Sequence[int]) -> Any:
        cube = self.true
        for level in reversed(levels):
            cube = self.variables[level] & cube
        return cube

    def exists(self, levels: Sequence[int], f: Any) -> Set:
        return f.exists(self._cube(levels))

    def and_exists(self, levels: Sequence[int], f: Any, g: Any) -> Set:
        return f.apply_exists(BooleanOperator.AND, g, self._cube(levels))

    def renaming(self, levels: Mapping[int, int]) -> Callable[[Any], Set]:
        pairs = [(old, self._manager.var(new)) for old, new in levels.items()]
        substitution = BCDDFunction.make_substitution(pairs)
        return lambda f: f.substitute(substitution)

    def count(self, f: Any, variables: int) -> int:
        return f.sat_count(len(self.variables)) >> (len(self.variables) - variables)

    def size(self, f: Any) -> int:
        return f.node_count()

    def branches(self, f: Any) -> tuple[int, Set, Set]:
        high, low = f.cofactors()
        return f.node_var(), low, high

    def tidy(self) -> None:
        # OxiDD would collect only when its whole capacity is nearly spent.
        if self._manager.approx_num_inner_nodes() > self._collect_at:
            self._manager.gc()
            self._collect_at = self._slack + 2 * self._manager.num_inner_nodes()
