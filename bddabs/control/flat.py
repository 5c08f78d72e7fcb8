"""The flat form of a controller: the tables that the one-state runtime and every export walk."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace

import numpy as np

from bddabs.control.holding import ARGUMENTS, Holding
from bddabs.control.policy import Policy
from bddabs.control.quantiser import PYTHON, statements
from bddabs.core.arrays import Ints
from bddabs.symbolic.diagram import Diagram
from bddabs.symbolic.layout import Bit, Layout, Role
from bddabs.symbolic.sifting import sifted

_WORTH_SIFTING = 300_000  # nodes; past this, it takes longer than people will wait
_WHOLE_PYTHON = PYTHON._replace(
    operations={
        **PYTHON.operations,
        "div": "{} // {}",
        "floor": "{}",
        "or": "{} or {}",
        "not": "not {}",
    }
)


@dataclass(frozen=True)
class Flat:
    """Level k of `diagram` tests `bits[k]`. Each leaf has an answer and the next memory."""

    layout: Layout
    bits: tuple[Bit, ...]
    diagram: Diagram
    answers: Ints
    memories: Ints
    holds: Ints
    ranks: Ints
    holding: Holding | None

    @classmethod
    def of(cls, layout: Layout, policy: Policy) -> Flat:
        diagram, decisions = policy.merged
        places, leaves = diagram.level.copy(), diagram.leaves
        places[leaves:] = np.searchsorted(policy.levels, places[leaves:])
        bits = tuple(layout.bits[level] for level in policy.levels)
        answers, memories, holds, ranks = (column[:leaves] for column in decisions)
        diagram = replace(diagram, level=places)
        return cls(layout, bits, diagram, answers, memories, holds, ranks, policy.holding)

    def smallest(self) -> Flat:
        """The same function, in a variable order that needs fewer nodes."""
        if len(self.diagram.level) > _WORTH_SIFTING:
            return self
        diagram, order = sifted(self.diagram, len(self.bits))
        return replace(self, diagram=diagram, bits=tuple(self.bits[k] for k in order))

    def tests(self) -> list[tuple[int, str, int]]:
        """For each level that has nodes: the first of them, and the index and bit that they test.

        Nodes are sorted from the deepest level up, so a walk is at a level if it is at or past
        that level's first node.
        """
        firsts = self.diagram.firsts(range(-1, len(self.bits)))
        return [
            (first, f"{'m' if field.role is Role.MEMORY else 'i'}{field.axis}", position)
            for (field, position), above, first in zip(self.bits, firsts, firsts[1:])
            if first < above
        ]

    def memory_digits(self) -> list[tuple[str, int, int]]:
        """For each axis of the memory: the name of its index, its stride and its size."""
        shape = self.layout.memory.shape
        return [(f"m{k}", int(np.prod(shape[k + 1 :])), size) for k, size in enumerate(shape)]

    def leaves(self) -> list[tuple[int, ...]]:
        columns = self.answers, self.memories, *((self.holds, self.ranks) if self.holding else ())
        return list(zip(*(column.tolist() for column in columns)))

    def python(self) -> str:
        """`_decide(x, memory)`, which reads the tables `_BRANCHES` and `_LEAVES`. It gives the
        answer and the next memory, or None outside the domain."""
        lines = [*statements(self.layout.grid, PYTHON)]
        lines += [f"{m} = memory // {stride} % {size}" for m, stride, size in self.memory_digits()]
        lines.append(f"node = {self.diagram.roots[0]}")
        for first, index, position in self.tests():
            lines.append(
                f"if node >= {first}:\n    node = _BRANCHES[2 * node + ({index} >> {position} & 1)]"
            )
        if self.holding:
            lines.append(f"{', '.join(ARGUMENTS[1:])} = _LEAVES[node]")
            lines += [*self.holding.statements(_WHOLE_PYTHON), "return i0, i1"]
        else:
            lines.append("return _LEAVES[node]")
        return "def _decide(x, memory):\n" + textwrap.indent("\n".join(lines), "    ") + "\n"
