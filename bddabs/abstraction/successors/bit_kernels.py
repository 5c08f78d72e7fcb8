"""The controllable predecessor on bit arrays, for successors that are boxes of cells.

Axes are numbered in their order in memory, and the last lies along the bits of words. If that one
is only shifted, `force_slabs` treats whole words at once. Otherwise `force_words` tries each cell.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bddabs.core.arrays import Ints

NO_RANGE = 1 << 32  # from 1 to 0

_EVERY_INPUT, _CHANGED_INPUTS, _UNLESS_UNCHANGED = range(3)
_WORTH_VECTORS = 8  # lines


def packed_range(first: Any, last: Any) -> Any:
    """For numbers in a kernel, and for arrays."""
    return first << 32 | last & 0xFFFFFFFF


def first_of(packed: Any) -> Any:
    return packed >> 32


def last_of(packed: Any) -> Any:
    return packed << 32 >> 32


class Tables(NamedTuple):
    """The range along axis k is the entry of `ranges` at its input's place plus its cell's."""

    axes: int
    sizes: Ints
    strides: Ints  # in words; the last axis has none
    periodic: Ints
    shifted: Ints  # 1 if the range counts from the cell's own index
    ranges: Ints
    table_strides: Ints  # (axes of the range, axes of the cell)
    inputs: int
    input_places: Ints  # (inputs, axes)
    input_words: Ints  # where each input begins in a set of pairs


class Round(NamedTuple):
    target: Ints
    is_everything: bool  # so that a box need only lie in the domain
    among: Ints
    allowed: Ints
    has_allowed: bool
    sources: Ints
    pairs: Ints
    wants_pairs: bool
    # Or else `pairs` has this many sets of `words`, for the bits of the first input that wins. Each
    # input then has those bits in place of its `input_words`.
    chosen_bits: int
    words: int
    # The round before, if any: the cells that were asked for, those that won, and the words of
    # the target that have changed since, in units of 2 ** `unit` words.
    remembers: bool
    asked: Ints
    won: Ints
    changed: Ints
    unit: int


class Scratch(NamedTuple):
    indices: Ints  # of the cell
    places: Ints  # of its ranges, without the input
    box: Ints  # a packed range for each axis
    offsets: Ints  # of the box's units
    slabs: Ints


class Slabs(NamedTuple):
    """The first `row_axes` pick a slab. Along each later axis k, a block of `spans[k]` words has
    one range, or one for each index, at a further place in `block_places`."""

    row_axes: int
    words: int
    spans: Ints
    first_blocks: Ints
    block_places: Ints


def _locate(tables: Tables, word: int, axes: int, scratch: Scratch) -> None:
    """The indices along the first `axes` of a word that holds cells, and their places."""
    for k in range(axes):
        scratch.indices[k], word = divmod(word, tables.strides[k])
    for k in range(tables.axes):
        place = 0
        for j in range(axes):
            place += scratch.indices[j] * tables.table_strides[k * tables.axes + j]
        scratch.places[k] = place


def _range(tables: Tables, k: int, place: int, index: int) -> int:
    """Counted from 0, and `NO_RANGE` if it leaves the axis."""
    packed, origin = tables.ranges[place], index * tables.shifted[k]
    first, last = first_of(packed) + origin, last_of(packed) + origin
    if first > last or (not tables.periodic[k] and (first < 0 or last >= tables.sizes[k])):
        return NO_RANGE
    return packed_range(first, last)


def _wrapped(tables: Tables, k: int, index: int) -> int:
    return index % tables.sizes[k] if tables.periodic[k] else index


def _list_box(tables: Tables, axes: int, scratch: Scratch) -> int:
    """The first word of each unit of the box along the first `axes`, and how many there are."""
    offsets, count = scratch.offsets, 1
    offsets[0] = 0
    for k in range(axes):
        first = first_of(scratch.box[k])
        width = last_of(scratch.box[k]) - first + 1
        for j in range(width - 1, -1, -1):
            step = _wrapped(tables, k, first + j) * tables.strides[k]
            for i in range(count):
                offsets[j * count + i] = offsets[i] + step
        count *= width
    return count


def _has_changed(round: Round, scratch: Scratch, count: int, further: int) -> bool:
    changed = 0
    for i in range(count):
        changed |= round.changed[(scratch.offsets[i] >> round.unit) + further]
    return changed != 0


def _what_to_try(round: Round, at: int, words: int) -> int:
    if not round.remembers:
        return _EVERY_INPUT
    new = won = 0
    for i in range(at, at + words):
        new |= round.among[i] & ~round.asked[i]
        won |= round.among[i] & round.won[i]
    if new or (won and (round.wants_pairs or round.chosen_bits)):
        return _EVERY_INPUT
    return _UNLESS_UNCHANGED if won else _CHANGED_INPUTS


def _is_empty(words: Ints, at: int, count: int) -> bool:
    some = 0
    for i in range(at, at + count):
        some |= words[i]
    return some == 0


def _copy(source: Ints, start: int, target: Ints, at: int, count: int) -> None:
    for i in range(count):
        target[at + i] = source[start + i]


def _intersect(source: Ints, start: int, target: Ints, at: int, count: int) -> None:
    for i in range(count):
        target[at + i] &= source[start + i]


def _shifted(word: int, by: int) -> int:
    """Bit i of the result is bit i + `by` of the word, or 0."""
    if by >= 64 or by <= -64:
        return 0
    return int(np.int64(np.uint64(word) >> np.uint64(by))) if by >= 0 else word << -by


def _row_box(tables: Tables, slabs: Slabs, u: int, scratch: Scratch) -> int:
    for k in range(slabs.row_axes):
        place = tables.input_places[u * tables.axes + k] + scratch.places[k]
        scratch.box[k] = _range(tables, k, place, scratch.indices[k])
    return _list_box(tables, slabs.row_axes, scratch)


def _erode(tables: Tables, slabs: Slabs, k: int, base: int, work: Ints, source: int) -> None:
    """Along an axis of the slab, from one half of `work` to the other."""
    size, stride, span = tables.sizes[k], tables.strides[k], slabs.spans[k]
    own, target = tables.table_strides[k * tables.axes + k], slabs.words - source
    is_even = tables.shifted[k] and not own and not tables.periodic[k]
    run = size if is_even else 1
    for i in range(target, target + slabs.words):
        work[i] = 0
    for block in range(slabs.words // span):
        place = base + slabs.block_places[slabs.first_blocks[k] + block]
        for turn in range(1 if is_even else size):
            packed, origin = tables.ranges[place + turn * own], turn * tables.shifted[k]
            first, last = first_of(packed) + origin, last_of(packed) + origin
            begin, end = max(0, -first), min(run, size - last)
            if tables.periodic[k]:
                begin, end = 0, 1
            at, count = target + block * span + (turn + begin) * stride, (end - begin) * stride
            for index in range(first + begin, last + begin + 1):
                start = source + block * span + _wrapped(tables, k, index) * stride
                if index == first + begin:
                    _copy(work, start, work, at, count)
                else:
                    _intersect(work, start, work, at, count)


def _erode_lines(work: Ints, source: int, target: int, lines: int, packed: int) -> None:
    """Where a line is one word."""
    first, last = first_of(packed), last_of(packed)
    for i in range(lines):
        work[target + i] = -1 if -64 < first <= last < 64 else 0
    for by in range(max(first, -63), min(last, 63) + 1):
        right, left = np.uint64(max(by, 0)), np.uint64(max(-by, 0))
        for i in range(lines):
            work[target + i] &= np.int64(np.uint64(work[source + i]) >> right << left)


def _erode_line(work: Ints, source: int, target: int, words: int, packed: int) -> None:
    first, last = first_of(packed), last_of(packed)
    for i in range(words):
        kept = -1 if first <= last else 0
        for by in range(first, last + 1):
            near, bit, word = i + (by >> 6), by & 63, 0
            if 0 <= near < words:
                word = _shifted(work[source + near], bit)
            if 0 <= near + 1 < words:
                word |= _shifted(work[source + near + 1], bit - 64)
            kept &= word
        work[target + i] = kept


def _erode_bits(tables: Tables, slabs: Slabs, base: int, work: Ints, source: int) -> None:
    k, target = tables.axes - 1, slabs.words - source
    span = slabs.spans[k]
    line = tables.strides[k - 1] if k else slabs.words
    for block in range(slabs.words // span):
        packed = tables.ranges[base + slabs.block_places[slabs.first_blocks[k] + block]]
        at = block * span
        if line == 1 and span >= _WORTH_VECTORS:
            _erode_lines(work, source + at, target + at, span, packed)
            continue
        while at < (block + 1) * span:
            _erode_line(work, source + at, target + at, line, packed)
            at += line


def _slab_within(
    tables: Tables, slabs: Slabs, round: Round, u: int, count: int, scratch: Scratch
) -> int:
    """Where in `scratch.slabs` the cells are whose successors lie in the target; -1 for none."""
    work, half = scratch.slabs, 0
    _copy(round.target, scratch.offsets[0], work, 0, slabs.words)
    for i in range(1, count):
        _intersect(round.target, scratch.offsets[i], work, 0, slabs.words)
    if _is_empty(work, 0, slabs.words):
        return -1
    for k in range(slabs.row_axes, tables.axes):
        base = tables.input_places[u * tables.axes + k] + scratch.places[k]
        if k < tables.axes - 1:
            _erode(tables, slabs, k, base, work, half)
        else:
            _erode_bits(tables, slabs, base, work, half)
        half = slabs.words - half
    return half


def _take(round: Round, at: int, own: int, work: Ints, start: int, words: int) -> bool:
    """Note the pairs of the input with its `own` entry of `input_words`, and say whether every cell
    that is asked for has won."""
    pair_at = own + at
    _intersect(round.among, at, work, start, words)
    if round.has_allowed:
        _intersect(round.allowed, pair_at, work, start, words)
    if _is_empty(work, start, words):
        return False
    if round.wants_pairs:
        for i in range(words):
            round.pairs[pair_at + i] |= work[start + i]
    for bit in range(round.chosen_bits):
        for i in range(words if own >> bit & 1 else 0):
            round.pairs[bit * round.words + at + i] |= work[start + i] & ~round.sources[at + i]
    left = 0
    for i in range(words):
        round.sources[at + i] |= work[start + i]
        left |= round.among[at + i] & ~round.sources[at + i]
    return left == 0


def force_slabs(
    tables: Tables, slabs: Slabs, round: Round, units: Ints, count: int, scratch: Scratch
) -> None:
    for unit in range(count):
        at = units[unit] * slabs.words
        _locate(tables, at, slabs.row_axes, scratch)
        trying = _what_to_try(round, at, slabs.words)
        if trying == _UNLESS_UNCHANGED:
            u = 0
            while u < tables.inputs and not _has_changed(
                round, scratch, _row_box(tables, slabs, u, scratch), 0
            ):
                u += 1
            if u == tables.inputs:
                _copy(round.won, at, round.sources, at, slabs.words)
                _intersect(round.among, at, round.sources, at, slabs.words)
                continue
        for u in range(tables.inputs):
            rows = _row_box(tables, slabs, u, scratch)
            if not rows or (
                trying == _CHANGED_INPUTS and not _has_changed(round, scratch, rows, 0)
            ):
                continue
            start = _slab_within(tables, slabs, round, u, rows, scratch)
            if start >= 0:
                is_done = _take(round, at, tables.input_words[u], scratch.slabs, start, slabs.words)
                if is_done and not round.wants_pairs:
                    break


def _cell_box(tables: Tables, u: int, index: int, scratch: Scratch) -> bool:
    """For the cell with this index on the last axis; false if it leaves the domain."""
    scratch.indices[tables.axes - 1] = index
    for k in range(tables.axes):
        place = tables.input_places[u * tables.axes + k] + scratch.places[k]
        place += index * tables.table_strides[(k + 1) * tables.axes - 1]
        scratch.box[k] = _range(tables, k, place, scratch.indices[k])
        if scratch.box[k] == NO_RANGE:
            return False
    return True


def _holds_run(words: Ints, line: int, first: int, last: int) -> bool:
    for word in range(first >> 6, (last >> 6) + 1):
        wanted = -1 << max(first - 64 * word, 0) & ~(-2 << min(last - 64 * word, 63))
        if wanted & ~words[line + word]:
            return False
    return True


def _cell_is_within(tables: Tables, round: Round, scratch: Scratch) -> bool:
    k = tables.axes - 1
    first = _wrapped(tables, k, first_of(scratch.box[k]))
    last = first + last_of(scratch.box[k]) - first_of(scratch.box[k])
    size = tables.sizes[k]
    for i in range(_list_box(tables, k, scratch)):
        if not _holds_run(round.target, scratch.offsets[i], first, min(last, size - 1)):
            return False
        if last >= size and not _holds_run(round.target, scratch.offsets[i], 0, last - size):
            return False
    return True


def _first_index(tables: Tables, word: int, scratch: Scratch) -> int:
    """Locate a word, and give its first cell's index on the last axis."""
    _locate(tables, word, tables.axes - 1, scratch)
    return 64 * (word % tables.strides[tables.axes - 2] if tables.axes > 1 else word)


def hull_words(tables: Tables, hulls: Ints, units: Ints, count: int, scratch: Scratch) -> None:
    """For each word, input and axis, the range of all its cells' successors."""
    for unit in range(count):
        begin = _first_index(tables, units[unit], scratch)
        for u in range(tables.inputs):
            at = (units[unit] * tables.inputs + u) * tables.axes
            for k in range(tables.axes):
                hulls[at + k] = NO_RANGE
            for index in range(begin, min(begin + 64, tables.sizes[tables.axes - 1])):
                if _cell_box(tables, u, index, scratch):
                    for k in range(tables.axes):
                        hulls[at + k] = _joined(tables, k, hulls[at + k], scratch.box[k])


def _joined(tables: Tables, k: int, hull: int, more: int) -> int:
    if hull == NO_RANGE:
        return more
    first, last = min(first_of(hull), first_of(more)), max(last_of(hull), last_of(more))
    return packed_range(first, min(last, first + tables.sizes[k] - 1))


def _hull_has_changed(tables: Tables, round: Round, hulls: Ints, at: int, scratch: Scratch) -> bool:
    k = tables.axes - 1
    _copy(hulls, at, scratch.box, 0, tables.axes)
    if scratch.box[k] == NO_RANGE:
        return False
    first, last = first_of(scratch.box[k]), last_of(scratch.box[k])
    if first < 0 or last >= tables.sizes[k]:
        first, last = 0, tables.sizes[k] - 1
    lines, word = _list_box(tables, k, scratch), first >> 6
    while word <= last >> 6 and not _has_changed(round, scratch, lines, word):
        word += 1
    return word <= last >> 6


def force_words(
    tables: Tables, hulls: Ints, round: Round, units: Ints, count: int, scratch: Scratch
) -> None:
    for unit in range(count):
        word = units[unit]
        trying, first_hull = _what_to_try(round, word, 1), word * tables.inputs * tables.axes
        if trying == _UNLESS_UNCHANGED:
            u = 0
            while u < tables.inputs and not _hull_has_changed(
                tables, round, hulls, first_hull + u * tables.axes, scratch
            ):
                u += 1
            if u == tables.inputs:
                round.sources[word] = round.won[word] & round.among[word]
                continue
        begin = _first_index(tables, word, scratch)
        for u in range(tables.inputs):
            if trying == _CHANGED_INPUTS and not _hull_has_changed(
                tables, round, hulls, first_hull + u * tables.axes, scratch
            ):
                continue
            asked, found = round.among[word], 0
            if round.has_allowed:
                asked &= round.allowed[tables.input_words[u] + word]
            if not round.wants_pairs:
                asked &= ~round.sources[word]
            for bit in range(64 if asked else 0):
                is_asked = asked >> bit & 1 and _cell_box(tables, u, begin + bit, scratch)
                if is_asked and (round.is_everything or _cell_is_within(tables, round, scratch)):
                    found |= 1 << bit
            round.sources[word] |= found
            if round.wants_pairs and found:
                round.pairs[tables.input_words[u] + word] |= found
