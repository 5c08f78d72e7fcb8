"""The members of a set by rank, without listing them all."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bddabs.core.arrays import Ints
from bddabs.symbolic.diagram import Diagram
from bddabs.symbolic.layout import Layout, Role


class Members:
    """Numbers the members of a BDD over the bits of `roles` from 0, in the variable order."""

    def __init__(self, diagram: Diagram, root: int, layout: Layout, roles: Sequence[Role]) -> None:
        self._diagram = diagram
        self._root = root
        self._levels = layout.levels_of(*roles)
        self._worths = layout.worths(*roles)
        self._height = len(self._levels) - np.searchsorted(self._levels, diagram.level)
        self._counts = np.zeros(len(diagram.level), np.int64)  # over the node's height
        self._counts[1] = 1
        for height, level in enumerate(reversed(self._levels)):
            nodes = np.flatnonzero(diagram.level == level)
            low, high = diagram.low[nodes], diagram.high[nodes]
            self._counts[nodes] = self._count(low, height) + self._count(high, height)
        self.count = int(self._count(np.array(root), len(self._levels)))

    def _count(self, nodes: Ints, height: int) -> Ints:
        return self._counts[nodes] << (height - self._height[nodes])

    def select(self, ranks: Ints) -> Ints:
        """The number of the member at each rank."""
        numbers = np.zeros(len(ranks), np.int64)
        nodes = np.full(len(ranks), self._root)
        for depth, level in enumerate(self._levels, start=1):
            low, high = self._diagram.children(nodes, level)
            below = self._count(low, len(self._levels) - depth)
            upper = ranks >= below
            ranks, nodes = ranks - below * upper, np.where(upper, high, low)
            numbers += upper * self._worths[depth - 1]
        return numbers
