"""Tables of bits in 64-bit words, to and from decision diagrams."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bddabs.core.arrays import Bools, Ints
from bddabs.core.threads import in_order
from bddabs.kernels import native
from bddabs.symbolic.diagram import Builder, Diagram

Words = NDArray[np.uint64]

WORD_VARIABLES = 6
# For each variable inside a word: the bits at which it is 0.
WHERE_ZERO = [
    np.uint64(sum(1 << bit for bit in range(64) if not bit >> place & 1))
    for place in range(WORD_VARIABLES)
]

_WORTH_THREADS = 2**20  # words
_FIRST_SLOTS = 14  # as a power of two
_SCATTER = 0x2545F4914F6CDD1D

# It asks for the nodes of one level at a time, from the deepest up, and returns its own.
_Nodes = Generator[tuple[int, Ints, Ints], Ints, Ints]


class TruthTable(NamedTuple):
    """Flat `words`, indexed by the `outer` levels, the first slowest. `inner` has the place in a
    word of each other level."""

    words: Words
    outer: Sequence[int]
    inner: Mapping[int, int]


def packed(flags: Bools) -> Words:
    """Along the last axis, whose length is a power of two."""
    octets = np.packbits(flags, axis=-1, bitorder="little")
    if octets.shape[-1] < 8:
        octets = np.pad(octets, [(0, 0)] * (octets.ndim - 1) + [(0, 8 - octets.shape[-1])])
    return np.ascontiguousarray(octets).view("<u8")


def unpacked(words: Words, count: int) -> Bools:
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little").view(bool)


def diagram_of(tables: Sequence[TruthTable], jobs: int) -> Diagram:
    """With a root for each table, and its nodes numbered as `tidied` would."""
    builder, roots = Builder(), np.zeros(len(tables), np.int64)
    makers = [_nodes_of(table) for table in tables]
    asked: dict[int, tuple[int, Ints, Ints]] = {}

    def go_on(answer: tuple[int, Any]) -> None:
        root, nodes = answer
        try:
            asked[root] = makers[root].send(nodes)
        except StopIteration as end:
            roots[root] = end.value[0]

    answers: list[tuple[int, Any]] = [(root, None) for root in range(len(tables))]
    is_large = sum(len(table.words) for table in tables) > _WORTH_THREADS
    while True:
        list(in_order(go_on, answers, jobs if is_large else 1))
        if not asked:
            return builder.finish(roots)
        level = max(level for level, _, _ in asked.values())
        due = sorted(root for root in asked if asked[root][0] == level)
        _, lows, highs = zip(*map(asked.pop, due))
        nodes = builder.join(level, np.concatenate(lows), np.concatenate(highs))
        answers = list(zip(due, np.split(nodes, np.cumsum([len(low) for low in lows])[:-1])))


def _nodes_of(table: TruthTable) -> _Nodes:
    """While it waits for the other roots, it holds little more than each entry's number."""
    words, outer, inner = _with_the_deepest_inside(table)
    distinct_words, which = numbered(words.view(np.int64))
    del words
    nodes = yield from _inside_words(distinct_words, sorted(inner.items()))
    outer = list(outer)
    while outer:
        level = max(outer)
        pairs, which = _pairs(nodes[which].reshape(1 << outer.index(level), 2, -1))
        outer.remove(level)
        nodes = yield level, pairs >> 32, pairs & 0xFFFFFFFF
    return nodes[which]


def _pairs(halves: Ints) -> tuple[Ints, Ints]:
    return numbered((halves[:, 0] << 32 | halves[:, 1]).ravel())


def _with_the_deepest_inside(table: TruthTable) -> TruthTable:
    """The same function, with the deepest levels inside the words, where they cost least."""
    words, outer, inner = table.words, list(table.outer), dict(table.inner)
    while outer and len(inner) < WORD_VARIABLES:
        level, place = max(outer), len(inner)
        halves = words.reshape(1 << outer.index(level), 2, -1)
        words = (halves[:, 0] | halves[:, 1] << np.uint64(1 << place)).ravel()
        outer.remove(level)
        inner[level] = place
    if words is table.words:
        words = words.copy()
    while outer and (level := max(outer)) > (top := min(inner)):
        at, place = outer.index(level), inner.pop(top)
        runs = _Runs(words.view(np.int64), 1 << at, len(words) >> (at + 1))
        native.kernel(_exchange)(runs, 1 << place, int(WHERE_ZERO[place]))
        outer[at], inner[level] = top, place
    return TruthTable(words, outer, inner)


def _inside_words(words: Ints, places: Sequence[tuple[int, int]]) -> _Nodes:
    """For distinct words."""
    if not places:
        return (words != 0).astype(np.int64)
    (level, place), *deeper = places
    halves, which = numbered(
        np.concatenate([words, words >> (1 << place)]) & int(WHERE_ZERO[place])
    )
    low, high = (yield from _inside_words(halves, deeper))[which].reshape(2, -1)
    return (yield level, low, high)


class _Runs(NamedTuple):
    words: Ints  # (count, 2, length)
    pairs: int
    length: int


def _exchange(runs: _Runs, shift: int, where_zero: int) -> None:
    """Swap the variable that picks a run with the one that picks a place `shift` apart."""
    words = runs.words
    for pair in range(runs.pairs):
        for low in range(2 * pair * runs.length, (2 * pair + 1) * runs.length):
            differences = (words[low] >> shift ^ words[low + runs.length]) & where_zero
            words[low + runs.length] ^= differences
            words[low] ^= differences << shift


class _Numbering(NamedTuple):
    slots: Ints  # each has a value, and 1 more than its number; or 0 twice
    bits: int
    found: Ints
    counts: Ints  # of the values that are done, and of the distinct ones


def numbered(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values as they first occur, and each one's place among those. A hash table is
    far quicker than a sort where most values repeat."""
    which, counts, bits = np.empty_like(values), np.zeros(2, np.int64), _FIRST_SLOTS
    found = values[:0]
    while True:
        numbering = _Numbering(
            np.zeros(2 << bits, np.int64), bits, np.empty(1 << (bits - 1), np.int64), counts
        )
        numbering.found[: counts[1]] = found
        native.kernel(_number)(numbering, values, len(values), which)
        found = numbering.found[: counts[1]]
        if counts[0] == len(values):
            return found.copy(), which.astype(np.min_scalar_type(len(found)))
        bits += 2


def _slot_of(numbering: _Numbering, value: int) -> int:
    last = (1 << numbering.bits) - 1
    slot = ((value ^ value >> 29) * _SCATTER >> (64 - numbering.bits)) & last
    while numbering.slots[2 * slot + 1] and numbering.slots[2 * slot] != value:
        slot = (slot + 1) & last
    return 2 * slot


def _number(numbering: _Numbering, values: Ints, size: int, which: Ints) -> None:
    """Goes on until the table is half full."""
    slots, count = numbering.slots, numbering.counts[1]
    for known in range(count):
        slot = _slot_of(numbering, numbering.found[known])
        slots[slot] = numbering.found[known]
        slots[slot + 1] = known + 1
    k = numbering.counts[0]
    while k < size and count < 1 << (numbering.bits - 1):
        slot = _slot_of(numbering, values[k])
        if not slots[slot + 1]:
            numbering.found[count] = slots[slot] = values[k]
            count += 1
            slots[slot + 1] = count
        which[k] = slots[slot + 1] - 1
        k += 1
    numbering.counts[0] = k
    numbering.counts[1] = count
