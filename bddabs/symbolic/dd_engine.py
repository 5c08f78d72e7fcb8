"""`dd`: CUDD where its wheel has it, and dd's pure Python otherwise."""

from __future__ import annotations

import atexit
import ctypes
import importlib
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dd
import numpy as np

from bddabs.symbolic.diagram import LEAF, Diagram
from bddabs.symbolic.engine import BddEngine, Set

_managers: list[Any] = []


def _outlive_its_functions(manager: Any) -> None:
    """If Python collects a CUDD manager in one cycle with its functions, dd reports an error."""
    only_ours = 3  # references: the list's, the loop's and the call's
    _managers[:] = [kept for kept in _managers if sys.getrefcount(kept) > only_ours]
    _managers.append(manager)


@atexit.register
def _keep_to_the_end() -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_managers))


class DdEngine(BddEngine):
    name = "dd"

    def __init__(self, names: Sequence[str], manager: Any = None, memory: int = 2**40) -> None:
        """Use the user's `manager`, as it is configured, or a new one that keeps its order."""
        if manager is None:
            manager = dd.BDD()
            _outlive_its_functions(manager)
            manager.configure(reordering=False)
            if "max_memory" in manager.configure():  # pure Python has no such setting
                manager.configure(max_memory=memory)
        self._manager = manager
        self._names = list(names)
        self._library = importlib.import_module(type(manager).__module__)
        manager.declare(*names)
        self.variables = [manager.var(name) for name in names]
        self.true, self.false = manager.true, manager.false
        self.ite = manager.ite

    def _named(self, levels: Sequence[int]) -> list[str]:
        return [self._names[level] for level in levels]

    def exists(self, levels: Sequence[int], f: Any) -> Set:
        return self._manager.exist(self._named(levels), f)

    def and_exists(self, levels: Sequence[int], f: Any, g: Any) -> Set:
        if hasattr(self._library, "and_exists"):
            return self._library.and_exists(f, g, self._named(levels))
        return self.exists(levels, f & g)

    def substitution(self, functions: Mapping[int, Any]) -> Callable[[Any], Set]:
        names = {self._names[level]: f for level, f in functions.items()}
        return lambda f: self._manager.let(names, f) if names else f

    def count(self, f: Any, variables: int) -> int:
        return int(self._manager.count(f, nvars=variables))

    def size(self, f: Any) -> int:
        return len(f)

    def branches(self, f: Any) -> tuple[int, Set, Set]:
        # `low` and `high` ignore the complement mark.
        return (f.level, ~f.low, ~f.high) if f.negated else (f.level, f.low, f.high)

    def nodes(self, roots: Sequence[Any]) -> Diagram:
        nodes: list[Any] = list(dict.fromkeys([self.false, self.true, *roots]))
        numbers = {node: number for number, node in enumerate(nodes)}
        rows = [LEAF, 0, 0, LEAF, 1, 1]
        for f in itertools.islice(nodes, 2, None):  # which grows on the way
            level, *children = self.branches(f)
            rows.append(level)
            for child in children:
                rows.append(found := numbers.setdefault(child, len(nodes)))
                if found == len(nodes):
                    nodes.append(child)
        levels, low, high = np.array(rows, np.int64).reshape(-1, 3).T
        return Diagram(levels, low, high, tuple(numbers[root] for root in roots))

    def tidy(self) -> None:
        if hasattr(self._manager, "collect_garbage"):  # CUDD does so by itself
            self._manager.collect_garbage()
