"""Updates applied again and again to columns of values: in NumPy, or compiled when that pays."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.kernels import native
from bddabs.kernels.assembly import LANES
from bddabs.kernels.blocks import copy
from bddabs.kernels.program import Program, new_block
from bddabs.space.expressions import Evaluator, Expr, invariant_parts, variables_in, walk

Columns = dict[Expr, Any]

# Compiling one operation takes as long as NumPy needs for this many values.
_WORTH_COMPILING = 30_000
_MOST_OPERATIONS = 10**5


class Recurrence:
    def __init__(self, updates: Mapping[Expr, Expr], *, repeats: bool = True) -> None:
        """If it `repeats`, the parts that no step changes are computed beforehand."""
        self._updates = dict(updates)
        sides = list(updates.values())
        self._fixed = sorted(variables_in(*sides) - set(updates), key=lambda x: x.value)
        self._held = invariant_parts(sides, self._fixed) if repeats else self._fixed
        self._hold = Evaluator(self._fixed, self._held)
        self._step = Evaluator([*updates, *self._held], sides)
        self._compiled = False

    def expect(self, row_steps: float) -> None:
        """Prepare for this many rows times steps in all."""
        operations = len(walk(self._updates.values()))
        self._compiled = row_steps > _WORTH_COMPILING and operations < _MOST_OPERATIONS
        if self._compiled:
            self._kernels  # noqa: B018 (compile now, and not in a timed thread)

    @cached_property
    def _kernels(self) -> tuple[Program, native.Kernel]:
        return Program([*self._updates, *self._held], self._updates), native.kernel(_iterate)

    def run(self, start: Columns, steps: int) -> Columns:
        """`start`, which has every variable, with the updated ones replaced."""
        values = [start[x] for x in self._updates]
        held = self._hold(*(start[x] for x in self._fixed))
        if self._compiled:
            program, iterate = self._kernels
            table = np.array(np.broadcast_arrays(*values, *held), np.float64)
            columns = _Columns(table, len(table), len(values), table[0].size)
            iterate(program, steps, new_block(program.rows), columns)
            values = list(table[: len(values)])
        else:
            for _ in range(steps):
                values = self._step(*values, *held)
        return start | dict(zip(self._updates, values))


class _Columns(NamedTuple):
    values: Floats  # (rows, size)
    rows: int
    updated: int  # how many of the first rows
    size: int


def _iterate(program: Program, steps: int, block: Floats, columns: _Columns) -> None:
    for block_number in range((columns.size + LANES - 1) // LANES):
        first = block_number * LANES
        used = min(LANES, columns.size - first)
        for row in range(columns.rows):
            copy(columns.values, row * columns.size + first, block, row * LANES, used)
        program.kernel(block, program.constants, steps)
        for row in range(columns.updated):
            copy(block, row * LANES, columns.values, row * columns.size + first, used)
