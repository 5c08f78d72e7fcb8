"""OxiDD, with complement edges."""

from __future__ import annotations

import itertools
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import BooleanOperator

from bddabs.core.errors import FileError
from bddabs.symbolic.diagram import LEAF, Diagram
from bddabs.symbolic.engine import BddEngine, Set

_BYTES_PER_NODE = 32  # with its entry in the unique table; taken only as nodes are made
_BYTES_PER_CACHE_ENTRY = 20
_FIRST_COLLECTION = 2**23
_WORTH_THREADS = 2**24  # below this many pairs, handing work over costs more than it saves


class OxiddEngine(BddEngine):
    name = "oxidd"

    def __init__(self, variables: int, work: int, jobs: int, memory: int) -> None:
        os.environ.setdefault("OXIDD_STACK_SIZE", str(2**26))  # else each thread reserves 1 GB
        room = (memory // 8 // _BYTES_PER_CACHE_ENTRY).bit_length() - 1
        cache = 1 << max(min(work.bit_length() + 3, 22, room), 12)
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

    def substitution(self, functions: Mapping[int, Any]) -> Callable[[Any], Set]:
        substitution = BCDDFunction.make_substitution(list(functions.items()))
        return lambda f: f.substitute(substitution) if functions else f

    def count(self, f: Any, variables: int) -> int:
        return f.sat_count(len(self.variables)) >> (len(self.variables) - variables)

    def size(self, f: Any) -> int:
        return f.node_count()

    def branches(self, f: Any) -> tuple[int, Set, Set]:
        high, low = f.cofactors()
        return f.node_var(), low, high

    def nodes(self, roots: Sequence[Any]) -> Diagram:
        """Through a DDDMP file, which is several times quicker than a call for each node."""
        try:
            with tempfile.TemporaryDirectory() as folder:
                self._manager.export_dddmp(path := Path(folder, "nodes"), roots, ascii=True)
                with path.open() as stream:
                    lines = (line.split() for line in iter(stream.readline, ".nodes\n"))
                    header = {key: values for key, *values in lines}
                    rows = itertools.chain([stream.readline().replace("T", "-1")], stream)
                    table = np.loadtxt(rows, np.int64, comments=".", ndmin=2)
        except OSError as error:
            raise FileError(f"cannot write a temporary file: {error}") from error
        # DDDMP counts nodes from 1, which is true, and a negative number is a complement.
        high, low, tops = (
            2 * np.abs(ids) - 1 - (ids < 0)
            for ids in (table[:, 2], table[:, 3], np.array(header[".rootids"], np.int64))
        )
        high[0] = low[0] = 1
        levels = np.array([*header[".ids"], LEAF], np.int64)[table[:, 1]]
        low, high = (np.column_stack([child ^ 1, child]).ravel() for child in (low, high))
        return Diagram(levels.repeat(2), low, high, tuple(tops.tolist()))

    def tidy(self) -> None:
        # OxiDD would collect only when its whole capacity is nearly spent.
        if self._manager.approx_num_inner_nodes() > self._collect_at:
            self._manager.gc()
            self._collect_at = self._slack + 2 * self._manager.num_inner_nodes()
