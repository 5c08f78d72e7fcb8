"""OxiDD, with complement edges."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import BooleanOperator

from bddabs.symbolic.engine import Engine, Set

_CAPACITY = 2**27  # only reserved; memory is taken as nodes are made
_FIRST_COLLECTION = 2**23


class OxiddEngine(Engine):
    def __init__(self, variables: int, work: int, jobs: int) -> None:
        cache = 1 << min(max(work.bit_length() + 2, 12), 23)
        self._manager = BCDDManager(_CAPACITY, cache, jobs)
        self._collect_at = _FIRST_COLLECTION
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
            self._collect_at = _FIRST_COLLECTION + 2 * self._manager.num_inner_nodes()
