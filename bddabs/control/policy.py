"""The controller's one choice for each memory and cell, as a single diagram."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bddabs.control.holding import DONE, NO_INPUT, Holding
from bddabs.core.arrays import Bools, Ints
from bddabs.core.errors import FileError
from bddabs.symbolic.diagram import Diagram, combine
from bddabs.symbolic.layout import Layout, Role

_TABLE_ENTRIES = 2**24  # up to this many, a much-used policy is spread into a dense table


class Roots(NamedTuple):
    """Of a controller's diagram, in their order. Bits of holds and bands come lowest first."""

    allowed: int
    winning: int
    done: int
    input: Sequence[int]
    memory: Sequence[int]
    hold: Sequence[int]  # the number of the chosen input's
    hold_of_pair: Sequence[int]  # and of each allowed input's
    band: Sequence[int]

    @classmethod
    def of(cls, roots: Sequence[int], layout: Layout, holds: int, bands: int) -> Roots:
        widths = [len(layout.levels_of(role)) for role in (Role.INPUT, Role.MEMORY)]
        widths += [max(count - 1, 0).bit_length() for count in (holds, holds, bands)]
        ends = list(itertools.accumulate(widths, initial=3))
        if len(roots) != ends[-1]:
            raise ValueError("its roots do not match its grid")
        allowed, winning, done = roots[:3]
        return cls(allowed, winning, done, *(roots[a:b] for a, b in itertools.pairwise(ends)))


def number_of_bits(bits: Ints) -> Ints:
    """From a row for each, the lowest first."""
    return (1 << np.arange(len(bits))) @ bits


class Policy:
    """Each leaf of `diagram` has one of `answers` (the number of an input, `DONE` or `NO_INPUT`)
    and the task's next memory. With `holding`, it also has a hold and a rank."""

    def __init__(
        self,
        layout: Layout,
        diagram: Diagram,
        roots: Roots,
        holds: Sequence[int],
        bands: Sequence[int],
    ) -> None:
        self._layout = layout
        self.levels = layout.levels_of(Role.MEMORY, Role.STATE)
        self.holding = None
        ranked = () if tuple(holds) == (1,) else roots.band
        groups = (roots.winning, roots.done), roots.input, roots.memory, roots.hold, ranked
        wanted = tuple(itertools.chain(*groups))
        self.diagram, values = combine(replace(diagram, roots=wanted), self.levels)
        (winning, done), bits, later, hold, band = np.split(
            values, np.cumsum([*map(len, groups)])[:-1]
        )
        numbers, memories = layout.worths(Role.INPUT) @ bits, layout.worths(Role.MEMORY) @ later
        hold, band, bands = number_of_bits(hold), number_of_bits(band), bands or [0]
        found = numbers, memories, hold, band
        if any(
            map(
                np.greater_equal,
                map(np.max, found),
                (layout.inputs.size, layout.memory.size, len(holds), len(bands)),
            )
        ):
            raise FileError("the controller is damaged: it names an input that it does not have")
        self.answers = np.append(
            np.where(done, DONE, np.where(winning, numbers, NO_INPUT)), NO_INPUT
        )
        self.memories = np.append(memories, 0)
        self.holds, self.ranks = (
            np.append(np.take(holds, hold), 1),
            np.append(np.take(bands, band), 0),
        )
        if tuple(holds) != (1,):
            self.holding = Holding(layout, holds[-1], max(bands) + 1)

        self._table: Any = None
        self._asked = 0

    def at(self, cells: Ints, memory: Ints) -> tuple[Ints, Ints]:
        """The answer and the next memory for each cell number, where `OUTSIDE` has no input."""
        if self.holding:
            return self.held_at(cells, memory)[:2]
        leaves = self.leaves(cells, memory)
        return self.answers.take(leaves), self.memories.take(leaves)

    def held_at(
        self, cells: Ints, memory: Ints, inputs: Ints | None = None, holds: Ints | None = None
    ) -> tuple[Ints, Ints, Bools]:
        """As `at`, and where an earlier input is kept. `inputs` and their `holds` replace
        the policy's."""
        assert self.holding
        memory = np.where(cells < 0, 0, memory)
        leaves = self.leaves(cells, memory % self._layout.memory.size)
        answers = self.answers[leaves]
        if inputs is not None:
            answers = np.where(answers < 0, answers, inputs)
        holds = self.holds[leaves] if holds is None else holds
        return self.holding.step(memory, answers, self.memories[leaves], holds, self.ranks[leaves])

    def leaves(self, cells: Ints, memory: Ints) -> Ints:
        """The last leaf, which is not in the diagram, stands for `OUTSIDE`."""
        size, memories = self._layout.grid.size, self._layout.memory.size
        self._asked += len(cells)
        if self._table is None and size * memories <= min(_TABLE_ENTRIES, 4 * self._asked):
            self._table = np.insert(self._every_leaf(), 0, -1, axis=1).astype(np.int32).ravel()
        if self._table is not None:
            return self._table.take(cells + (memory * (size + 1) + 1))
        indices = self._layout.split({Role.STATE: np.maximum(cells, 0), Role.MEMORY: memory})
        nodes = np.full(len(cells), self.diagram.roots[0])
        return np.where(cells < 0, -1, self._layout.descend(self.diagram, nodes, indices))

    def _every_leaf(self) -> Ints:
        """Shape (memories, cells). Each level doubles the codes, less those past an axis's end."""
        layout, nodes = self._layout, np.array(self.diagram.roots)
        fields = [*layout.fields(Role.MEMORY), *layout.fields(Role.STATE)]
        fields = [field for field in fields if layout.size(field) > 1]
        nodes = nodes.reshape([1] * len(fields))
        for level in self.levels:
            field, position = layout.bits[level]
            axis, shape = fields.index(field), list(nodes.shape)
            shape[axis] *= 2
            nodes = np.stack(self.diagram.children(nodes, level), axis + 1).reshape(shape)
            nodes = nodes.take(np.arange(((layout.size(field) - 1) >> position) + 1), axis)
        return nodes.reshape(layout.memory.size, -1)
