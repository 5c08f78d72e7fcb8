"""The controller's one choice in each cell, as a single diagram over the state bits."""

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
    """Gives the number of an input, `DONE` or `NO_INPUT`."""

    def __init__(self, layout: Layout, diagram: Diagram, roots: Sequence[int]) -> None:
        """`roots` are the winning cells, those that are done, and each bit of the input."""
        self._layout = layout
        self._levels = layout.levels_of(Role.STATE)
        self._diagram, (winning, done, *bits) = combine(
            replace(diagram, roots=tuple(roots)), self._levels
        )
        indices = np.zeros((len(layout.inputs.axes), len(winning)), np.int64)
        for level, bit in zip(layout.levels_of(Role.INPUT), bits, strict=True):
            indices[layout.bits[level].field.axis] |= bit << layout.bits[level].position
        numbers = np.ravel_multi_index(tuple(indices), layout.inputs.shape) if bits else 0
        self._answers = np.where(done, DONE, np.where(winning, numbers, NO_INPUT))

        self._top = np.array(self._diagram.roots)
        for level in self._levels[:_TABLE_BITS]:
            self._top = np.column_stack(self._diagram.children(self._top, level)).ravel()

    def at(self, cells: Ints) -> Ints:
        """The answer for each cell number, where `OUTSIDE` has no input."""
        indices = self._layout.split({Role.STATE: np.maximum(cells, 0)})
        nodes = self._top[self._layout.keys(indices, self._levels[:_TABLE_BITS])]
        if len(self._levels) > _TABLE_BITS:
            nodes = self._layout.descend(self._diagram, nodes, indices, self._levels[_TABLE_BITS])
        return np.where(cells < 0, NO_INPUT, self._answers[nodes])
