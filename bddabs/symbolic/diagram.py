"""Decision diagrams as plain arrays: built in bulk, stored, and walked without an engine."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bddabs.core.arrays import Ints

Keys = NDArray[np.uint64]

LEAF = 2**31 - 1  # the level of a leaf, below every variable

_WORTH_INTERLEAVING = 1000  # nodes for each that is asked about, at most


@dataclass(frozen=True)
class Diagram:
    """Node k tests the variable `level[k]`, and goes to `low[k]` on 0 and `high[k]` on 1.

    Leaves come first and point to themselves; in a BDD, 0 is false and 1 is true. Nodes are
    sorted from the deepest level up, so children precede their parents.
    """

    level: Ints
    low: Ints
    high: Ints
    roots: tuple[int, ...]

    @property
    def leaves(self) -> int:
        return int(np.count_nonzero(self.level == LEAF))

    @cached_property
    def branches(self) -> Ints:
        """Entry 2k + b is where node k goes on the bit b."""
        return np.column_stack([self.low, self.high]).ravel()

    def child(self, nodes: Ints, bits: Ints) -> Ints:
        if nodes.size * _WORTH_INTERLEAVING < len(self.level):
            return np.where(bits, self.high.take(nodes), self.low.take(nodes))
        return self.branches.take(2 * nodes + bits)

    def firsts(self, levels: Sequence[int]) -> list[int]:
        """The first node at or above each level."""
        known, counts = self._layers
        return np.append(counts, 0)[known.searchsorted(levels, "right")].tolist()

    @cached_property
    def _layers(self) -> tuple[Ints, Ints]:
        """The levels that have nodes, ascending, and how many nodes are at or below each."""
        ends = np.flatnonzero(np.append(self.level[1:] != self.level[:-1], True))[::-1]
        return self.level[ends], ends + 1

    def leaf(self, root: int, is_true: Callable[[int], bool]) -> int:
        """Where one of the roots leads, given the value at each level."""
        node = self.roots[root]
        while (level := self.level[node]) != LEAF:
            node = (self.high if is_true(level) else self.low)[node]
        return int(node)

    def children(self, nodes: Ints, level: int) -> tuple[Ints, Ints]:
        """Where `nodes` lead for each value of a variable, which some of them may skip."""
        tests = self.level[nodes] == level
        return np.where(tests, self.low[nodes], nodes), np.where(tests, self.high[nodes], nodes)

    def is_well_formed(self, levels: Sequence[int]) -> bool:
        """Whether every walk tests only `levels`, in order, and ends at a leaf."""
        size, leaves = len(self.level), self.leaves
        if not (
            len(self.low) == len(self.high) == size and (self.level[1:] <= self.level[:-1]).all()
        ):
            return False
        known, ends = (column.tolist() for column in self._layers)
        own = np.arange(leaves)
        return (
            all(0 <= root < size for root in self.roots)
            and set(known) <= {*levels, LEAF}
            and all(
                (children[:leaves] == own).all()
                and children.min() >= 0
                and all(
                    children[first:end].max() < first for end, first in itertools.pairwise(ends)
                )
                for children in (self.low, self.high)
            )
        )


class Builder:
    """Makes a reduced diagram from the deepest level up, with one `join` for each level."""

    def __init__(self, leaves: int = 2) -> None:
        own = np.arange(leaves)
        self._levels, self._lows, self._highs = [LEAF], [own], [own]
        self._size = leaves

    def join(self, level: int, low: Ints, high: Ints) -> Ints:
        """The node for each pair of children."""
        size = self._size
        pairs, which = distinct(low * size + high, size * size)
        low, high = np.divmod(pairs, size)
        needed = low != high
        count = int(np.count_nonzero(needed))
        self._levels.append(level)
        self._lows.append(low[needed].astype(np.int32))
        self._highs.append(high[needed].astype(np.int32))
        self._size += count
        return np.where(needed, size - 1 + np.cumsum(needed), low)[which]

    def finish(self, roots: Ints) -> Diagram:
        level = np.repeat(self._levels, [len(low) for low in self._lows])
        low, high = np.concatenate(self._lows), np.concatenate(self._highs)
        return Diagram(level, low, high, tuple(roots.tolist()))


def tidied(nodes: Diagram, leaves: Ints | None = None) -> Diagram:
    """Only the nodes under the roots, sorted and numbered by their function alone.

    `leaves` gives each leaf a new number; those that share one are merged.
    """
    order = np.argsort(nodes.level, kind="stable")[: len(nodes.level) - nodes.leaves]
    layers = np.split(order, np.flatnonzero(np.diff(nodes.level[order])) + 1)
    used = np.zeros(len(nodes.level), bool)
    used[list(nodes.roots)] = True
    for k, layer in enumerate(layers):
        layers[k] = layer = layer[used[layer]]
        used[nodes.low[layer]] = used[nodes.high[layer]] = True
    builder, renumbered = Builder(nodes.leaves), np.arange(len(used))
    if leaves is not None:
        builder, renumbered[: len(leaves)] = Builder(int(leaves.max()) + 1), leaves
    for layer in filter(len, reversed(layers)):
        low, high = renumbered[nodes.low[layer]], renumbered[nodes.high[layer]]
        renumbered[layer] = builder.join(nodes.level[layer[0]], low, high)
    return builder.finish(renumbered[list(nodes.roots)])


def distinct(values: Ints, bound: int) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, for values below `bound`, without the cost of an argsort."""
    if bound <= 8 * len(values):
        present = np.zeros(bound, bool)
        present[values] = True
        return np.flatnonzero(present), (np.cumsum(present) - 1)[values]
    shift = len(values).bit_length()
    if bound << shift >= 2**63:
        return np.unique(values, return_inverse=True)
    tagged = np.sort(values << shift | np.arange(len(values)))
    ordered = tagged >> shift
    first = _run_starts(ordered)
    which = np.empty_like(values)
    which[tagged & ((1 << shift) - 1)] = np.cumsum(first) - 1
    return ordered[first], which


def _run_starts(ordered: Ints | Keys) -> NDArray[np.bool_]:
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


def from_keys(keys: Keys, levels: Sequence[int]) -> Diagram:
    """The BDD of a set of keys, whose bit 0 is the last of `levels`."""
    builder = Builder()
    keys = np.sort(keys, axis=None)
    keys = keys[_run_starts(keys)]
    if not len(keys):
        return builder.finish(np.array([0]))
    nodes = np.ones(len(keys), np.int64)
    for level in reversed(levels):
        parents = keys >> np.uint64(1)
        first = _run_starts(parents)
        slots = 2 * np.cumsum(first) - 2 + (keys & 1).view(np.int64)
        keys = parents[first]
        children = np.zeros(2 * len(keys), np.int64)
        children[slots] = nodes
        nodes = builder.join(level, children[0::2], children[1::2])
    return builder.finish(nodes)


def combine(bdds: Diagram, levels: Sequence[int]) -> tuple[Diagram, Ints]:
    """One diagram for all the roots of `bdds`, and each root's value at each of its leaves."""
    states = np.array(bdds.roots).reshape(-1, 1)
    branches = []
    for level in levels:
        states, which = _distinct_columns(np.hstack(bdds.children(states, level)), len(bdds.level))
        branches.append(which.reshape(2, -1))
    builder = Builder(states.shape[1])
    nodes = np.arange(states.shape[1])
    for level, (low, high) in zip(reversed(levels), reversed(branches)):
        nodes = builder.join(level, nodes[low], nodes[high])
    return builder.finish(nodes), states


def _distinct_columns(table: Ints, bound: int) -> tuple[Ints, Ints]:
    which, count = np.zeros(table.shape[1], np.int64), 1
    for row in table:
        values, which = distinct(which * bound + row, count * bound)
        count = len(values)
    columns = np.empty((len(table), count), np.int64)
    columns[:, which] = table
    return columns, which
