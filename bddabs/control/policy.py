"""The controller's one choice for each memory and cell, as a single diagram."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bddabs.native import Ints
from bddabs.symbolic.diagram import Diagram, combine
from bddabs.symbolic.layout import Layout, Role

NO_INPUT, DONE = -1, -2

_TABLE_BITS = 16  # this many top levels are jumped through a table


class Policy:
    """Each leaf of `diagram` has one of `answers` (the number of an input, `DONE` or `NO_INPUT`)
    and the memory for the next step."""

    def __init__(self, layout: Layout, diagram: Diagram, roots: Sequence[int]) -> None:
        """`roots` are: winning, done, each bit of the input, and each bit of the next memory."""
        self._layout = layout
        self._levels = layout.levels_of(Role.MEMORY, Role.STATE)
        self.diagram, values = combine(replace(diagram, roots=tuple(roots)), self._levels)
        (winning, done), bits, later = np.split(values, [2, 2 + len(layout.levels_of(Role.INPUT))])
        numbers, self.memories = (
            layout.worths(Role.INPUT) @ bits,
            layout.worths(Role.MEMORY) @ later,
        )
        self.answers = np.where(done, DONE, np.where(winning, numbers, NO_INPUT))

        self._top = np.array(self.diagram.roots)
        for level in self._levels[:_TABLE_BITS]:
            self._top = np.column_stack(self.diagram.children(self._top, level)).ravel()

    def at(self, cells: Ints, memory: Ints) -> tuple[Ints, Ints]:
        """The answer and the next memory for each cell number, where `OUTSIDE` has no input."""
        indices = self._layout.split({Role.STATE: np.maximum(cells, 0), Role.MEMORY: memory})
        nodes = self._top[self._layout.keys(indices, self._levels[:_TABLE_BITS])]
        if len(self._levels) > _TABLE_BITS:
            nodes = self._layout.descend(self.diagram, nodes, indices, self._levels[_TABLE_BITS])
        return np.where(cells < 0, NO_INPUT, self.answers[nodes]), self.memories[nodes]
