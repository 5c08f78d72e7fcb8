"""Expressions compiled to a kernel that updates a block of points.

A block holds one row of `LANES` values for each quantity. The code holds only identifiers made
here, and none of the spec's numbers: specs that differ in those share a kernel.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.kernels.assembly import LANES, assembly
from bddabs.kernels.machine_code import Loaded, cached, target_machine
from bddabs.kernels.native import Routine
from bddabs.space.expressions import Expr, variable, walk

STEPS = variable("number of steps")

_WORTH_SCHEDULING = 4000  # operations; past this, LLVM's careful code takes seconds to make


class Program:
    """`kernel(block, constants, steps)` applies `updates` to `rows` that many times."""

    kernel: Routine
    constants: Floats

    def __init__(self, rows: Sequence[Expr], updates: Mapping[Expr, Expr]) -> None:
        order = walk(updates.values(), set(rows))
        self.rows = len(rows)
        self.constants = np.array([node.value for node in order if node.is_constant], np.float64)
        text = assembly(rows, updates, order, STEPS)
        self.kernel = _compiled(text, 2 if len(order) < _WORTH_SCHEDULING else 0)


class _Code:
    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self.address = loaded.address

    def __call__(self, block: Floats, constants: Floats, steps: int) -> None:
        call = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
        call(self.address)(block.ctypes.data, constants.ctypes.data, steps)


@functools.lru_cache(maxsize=256)
def _compiled(text: str, effort: int) -> _Code:
    def compiled() -> bytes:
        import llvmlite.binding as llvm

        return target_machine(effort).emit_object(llvm.parse_assembly(text))

    return _Code(cached([text, effort], compiled))


def new_block(rows: int) -> Floats:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    memory = np.zeros(rows * LANES + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][: rows * LANES]
