"""The controller's one choice for each memory and cell, as a single diagram."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bddabs.core.arrays import Ints
from bddabs.core.errors import FileError
from bddabs.symbolic.diagram import Diagram, combine
from bddabs.symbolic.layout import Layout, Role

NO_INPUT, DONE = -1, -2

_TABLE_ENTRIES = 2**24  # up to this many, a much-used policy is spread into a dense table


class Policy:
    """Each leaf of `diagram` has one of `answers` (the number of an input, `DONE` or `NO_INPUT`)
    and the memory for the next step."""

    def __init__(self, layout: Layout, diagram: Diagram, roots: Sequence[int]) -> None:
        """`roots` are: winning, done, each bit of the input, and each bit of the next memory."""
        self._layout = layout
        self.levels = layout.levels_of(Role.MEMORY, Role.STATE)
        self.diagram, values = combine(replace(diagram, roots=tuple(roots)), self.levels)
        (winning, done), bits, later = np.split(values, [2, 2 + len(layout.levels_of(Role.INPUT))])
        numbers = layout.worths(Role.INPUT) @ bits
        self.memories = layout.worths(Role.MEMORY) @ later
        if numbers.max() >= layout.inputs.size or self.memories.max() >= layout.memory.size:
            raise FileError("the controller is damaged: it names an input that it does not have")
        self.answers = np.append(
            np.where(done, DONE, np.where(winning, numbers, NO_INPUT)), NO_INPUT
        )
        self.memories = np.append(self.memories, 0)

        self._table: Any = None
        self._asked = 0

    def at(self, cells: Ints, memory: Ints) -> tuple[Ints, Ints]:
        """The answer and the next memory for each cell number, where `OUTSIDE` has no input."""
        leaves = self.leaves(cells, memory)
        return self.answers.take(leaves), self.memories.take(leaves)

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
