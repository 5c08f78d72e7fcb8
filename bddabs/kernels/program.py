"""Expressions compiled to a kernel that updates a block of points.

A block holds one row of `LANES` values for each quantity. The loop over a row is innermost, so it
vectorises. Calls into libm would prevent that, so each gets a loop of its own. The generated text
holds only identifiers made here, and no constant: specs that differ in numbers share a kernel.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Floats
from bddabs.kernels import native
from bddabs.kernels.native import Routine
from bddabs.kernels.trigonometry import LANES, sine_and_cosine
from bddabs.space.expressions import Expr, apply, substitute, variable, walk

STEPS = variable("number of steps")

_INLINE = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "neg": "-{0}",
    "abs": "abs({0})",
    "sqrt": "math.sqrt({0})",
    "floor": "np.floor({0})",
    "sign": "choose({0} > 0, 1.0, choose({0} < 0, -1.0, {0}))",
    "min": "choose(({0} < {1}) | ({0} != {0}), {0}, {1})",
    "max": "choose(({0} > {1}) | ({0} != {0}), {0}, {1})",
    "if": "choose({0}, {1}, {2})",
    "jump": "0.0",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "not": "not {0}",
}


def choose(condition: bool, then: float, otherwise: float) -> float:
    return then if condition else otherwise


class Program:
    """`kernel(block, constants, steps)` applies `updates` to `rows` that many times."""

    kernel: Routine
    constants: Floats

    def __init__(self, rows: Sequence[Expr], updates: Mapping[Expr, Expr]) -> None:
        writer = _Writer(rows, updates)
        self.rows = len(writer.offsets)
        self.constants = np.array([node.value for node in writer.constants], np.float64)
        self.kernel = native.kernel(_function(writer.source))


def new_block(rows: int) -> Floats:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    memory = np.zeros(rows * LANES + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][: rows * LANES]


@functools.lru_cache(maxsize=256)
def _function(source: str) -> Any:
    names = {"math": math, "np": np, "choose": choose, "sine_and_cosine": sine_and_cosine}
    exec("from __future__ import annotations\n" + source, names)
    return names["program"]


def _without_tangents(roots: Sequence[Expr], rows: Sequence[Expr]) -> list[Expr]:
    given = {row: row for row in rows}
    while tangents := [node for node in walk(roots, given) if node.op == "tan"]:
        quotients = {t: apply("sin", *t.args) / apply("cos", *t.args) for t in tangents}
        roots = substitute(roots, quotients | given)
    return list(roots)


class _Writer:
    def __init__(self, rows: Sequence[Expr], updates: Mapping[Expr, Expr]) -> None:
        results = _without_tangents(list(updates.values()), rows)
        self.offsets = {row: k * LANES for k, row in enumerate(rows)}
        order = walk(results, self.offsets)
        limits.require(
            len(order),
            limits.KERNEL_OPERATIONS,
            "operations in one step of the plant",
            "Simplify the equations and regions, or use 'plant python'.",
        )
        self.constants = [node for node in order if node.is_constant]
        self._names = {node: f"v{k}" for k, node in enumerate([*rows, *order])}
        self._global = {STEPS, *self.constants}
        self._calls = [node for node in order if node.args and node.op not in _INLINE]
        loops = self._schedule(order, results)

        lines = ["def program(block: Floats, constants: Floats, steps: int):"]
        for k, node in enumerate(self.constants):
            lines.append(f"  {self._names[node]} = constants[{k}]{_as_truth(node)}")
        lines += [f"  {self._names.get(STEPS, '_')} = float(steps)", "  for _ in range(steps):"]
        for nodes, calls in loops[:-1]:
            lines += self._loop(nodes, {node: node for node in nodes if node in self.offsets})
            lines += dict.fromkeys(self._call(call) for call in calls)
        lines += self._loop(loops[-1][0], dict(zip(updates, results)))
        self.source = "\n".join(lines)

    def _schedule(
        self, order: list[Expr], results: list[Expr]
    ) -> list[tuple[list[Expr], list[Expr]]]:
        """The loops, each with the calls after it. A value needed later is given a row."""
        depth = dict.fromkeys(self.offsets, 0)
        calls = set(self._calls)
        for node in order:
            depth[node] = max((depth[arg] for arg in node.args), default=0) + (node in calls)
        ready = {*self.offsets, *self._global}
        loops = []
        last = max((depth[call] for call in calls), default=0) + 1
        for stage in range(1, last + 1):
            due = [call for call in self._calls if depth[call] == stage]
            arguments = [arg for call in due for arg in call.args]
            nodes = walk(arguments if stage < last else results, ready)
            operands = [arg for node in nodes for arg in node.args] + results
            for node in [*(arg for arg in operands if arg in ready), *arguments, *due]:
                self._give_row(node)
            for call in due:
                if call.op in ("sin", "cos"):
                    self._give_row(apply("cos" if call.op == "sin" else "sin", *call.args))
            ready.update(nodes, due)
            loops.append((nodes, due))
        return loops

    def _give_row(self, node: Expr) -> None:
        if node not in self._global:
            self.offsets.setdefault(node, len(self.offsets) * LANES)

    def _read(self, node: Expr) -> str:
        if node in self._global:
            return self._names[node]
        return f"block[{self.offsets[node]} + i]{_as_truth(node)}"

    def _loop(self, nodes: list[Expr], stores: Mapping[Expr, Expr]) -> list[str]:
        names, local = self._names, {*nodes, *self._global}
        used = dict.fromkeys([*(arg for node in nodes for arg in node.args), *stores.values()])
        body = [f"{names[node]} = {self._read(node)}" for node in used if node not in local]
        for node in nodes:
            body.append(f"{names[node]} = {_INLINE[node.op].format(*map(names.get, node.args))}")
        body += [f"block[{self.offsets[row]} + i] = {names[new]}" for row, new in stores.items()]
        return [f"    for i in range({LANES}):", *(f"      {line}" for line in body or ["pass"])]

    def _call(self, node: Expr) -> str:
        if node.op in ("sin", "cos"):
            angle = node.args[0]
            rows = (self.offsets[row] for row in (angle, apply("sin", angle), apply("cos", angle)))
            return f"    sine_and_cosine(block, {', '.join(map(str, rows))})"
        call = f"math.{node.op}({', '.join(map(self._read, node.args))})"
        return f"    for i in range({LANES}): block[{self.offsets[node]} + i] = {call}"


def _as_truth(node: Expr) -> str:
    return " != 0" if node.is_predicate else ""
