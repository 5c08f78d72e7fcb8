"""A better variable order for a finished diagram: each level in turn moves to its best place."""

from __future__ import annotations

import numpy as np

from bddabs.core.arrays import Ints
from bddabs.symbolic.diagram import Builder, Diagram, distinct

_PATIENCE = 1.3  # a level moves on while the diagram is at most this much larger than its best


def sifted(diagram: Diagram, levels: int) -> tuple[Diagram, list[int]]:
    """For one root over the levels from 0. Also gives the old level behind each new one."""
    # A layer has the two children of each function at a level, even of one that skips it.
    nodes, layers = np.array(diagram.roots), []
    for level in range(levels):
        nodes, which = distinct(np.concatenate(diagram.children(nodes, level)), len(diagram.level))
        layers.append(which.reshape(2, -1))
    order, sizes = list(range(levels)), [_size(layer) for layer in layers]

    def move(at: int, toward: int) -> int:
        k = at if toward > at else at - 1
        grandchildren, bound = layers[k + 1][:, layers[k]], int(layers[k + 1].max()) + 1
        keys, which = distinct(
            (grandchildren[:, 0] * bound + grandchildren[:, 1]).ravel(), bound**2
        )
        layers[k : k + 2] = which.reshape(2, -1), np.array(np.divmod(keys, bound))
        sizes[k : k + 2] = map(_size, layers[k : k + 2])
        order[k : k + 2] = order[k + 1], order[k]
        return at + (1 if toward > at else -1)

    for level in [*range(levels)] * 2:
        at = order.index(level)
        least, best = sum(sizes), at
        for end in (levels - 1, 0):
            while at != end and (sum(sizes) <= _PATIENCE * least or (at > best) != (end > 0)):
                at = move(at, end)
                if sum(sizes) < least:
                    least, best = sum(sizes), at
        while at != best:
            at = move(at, best)

    builder = Builder(diagram.leaves)
    for level, (low, high) in reversed(list(enumerate(layers))):
        nodes = builder.join(level, nodes[low], nodes[high])
    return builder.finish(nodes), order


def _size(layer: Ints) -> int:
    return int(np.count_nonzero(layer[0] != layer[1]))
