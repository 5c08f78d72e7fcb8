"""Boxes of successors as plain arrays of ranges, for the engine on bit arrays."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bddabs.abstraction.structure import Group
from bddabs.abstraction.successors.base import AxisTable, Boxes
from bddabs.abstraction.successors.bit_kernels import (
    NO_RANGE,
    Round,
    Scratch,
    Slabs,
    Tables,
    first_of,
    force_slabs,
    force_words,
    hull_words,
    last_of,
    packed_range,
)
from bddabs.abstraction.tables import Range, Rows
from bddabs.core.arrays import Bools, Ints
from bddabs.kernels import native
from bddabs.symbolic.bits.engine import BitCollector, BitEngine
from bddabs.symbolic.bits.words import unpacked
from bddabs.symbolic.engine import Collector, Set
from bddabs.symbolic.layout import PAIR, Field, Role
from bddabs.symbolic.universe import Universe

_SLAB_WORDS = 2**13  # at most, so that the work on a slab stays in the cache
_FEWEST_SLABS = 32  # to share among threads, and to skip
_WORTH_THREADS = 2**17  # words times inputs
_PARTS_OF_A_JOB = 4
_CELLS_AT_ONCE = 2**16
_FAR = 2**29  # cells


class DenseTable(AxisTable):
    def __init__(self, engine: BitEngine, group: Group, axis: int) -> None:
        self._engine = engine
        self._axis = engine.layout.grid.axes[axis]
        self._undefined: Bools | None = None
        self.group = group
        self.is_shifted = axis in group.shifted
        self.ranges = np.empty(group.rows, np.int64)

    def add(self, rows: Rows, cells: Range) -> None:
        first, last, size = cells.first, cells.last, self._axis.cells
        if self._axis.periodic:
            first, last = first % size, first % size + np.minimum(last - first, size - 1)
        usable = cells.finite & cells.inside & (first > -_FAR) & (last < _FAR)
        own = slice(rows.numbers[0], rows.numbers[-1] + 1)
        self.ranges[own] = np.where(usable, packed_range(first, last), NO_RANGE)
        if not cells.finite.all():
            if self._undefined is None:
                self._undefined = np.zeros(self.group.rows, bool)
            self._undefined[own] = ~cells.finite

    @property
    def finite(self) -> Any:
        return np.True_ if self._undefined is None else self.spread(~self._undefined)

    @property
    def not_finite(self) -> Set:
        if self._undefined is None:
            return self._engine.false
        return self._engine.tabulated(self.spread(self._undefined))

    def stride(self, field: Field) -> int:
        fields = self.group.fields
        return math.prod(self.group.shape[fields.index(field) + 1 :]) if field in fields else 0

    def spread(self, values: Any) -> Any:
        """A value for each row, with an axis for each of the engine's fields."""
        own, fields = self.group.fields, self._engine.fields
        order = [own.index(field) for field in fields if field in own]
        others = [k for k, field in enumerate(fields) if field not in own]
        return np.expand_dims(values.reshape(self.group.shape).transpose(order), others)


class BitBoxes(Boxes):
    def __init__(
        self, universe: Universe, engine: BitEngine, tables: Mapping[int, Sequence[DenseTable]]
    ) -> None:
        super().__init__(universe)
        self._engine = engine
        self._tables = tables
        choices = itertools.product(*(tables[k] for k in engine.axes))
        self._boxes = [_OneBox(engine, choice) for choice in choices]

    def within(self, target: Set) -> Set:
        def of_one_memory(cells: Set) -> Set:
            parts = (
                box.within(cells & self.universe.cells, self.universe.cells) for box in self._boxes
            )
            return functools.reduce(operator.and_, parts)

        return self._engine.for_each_memory(of_one_memory, target)

    def keeping(self, cells: Set, axes: Collection[int]) -> Set:
        return self.within(cells)

    def force(self, target: Set, among: Set, allowed: Set, moves: Collector | None) -> Set:
        if len(self._boxes) > 1:
            return super().force(target, among, allowed, moves)
        assert moves is None or isinstance(moves, BitCollector)
        return self._boxes[0].force(target, among, allowed, moves.words if moves else None)

    def _ends(self, axis: int, indices: Mapping[Field, Any]) -> Iterator[tuple[Any, Any]]:
        """The first and the last next index of each range along an axis, for these pairs."""
        for table in self._tables[axis]:
            packed = table.ranges[sum(table.stride(f) * indices[f] for f in table.group.fields)]
            origin = indices[Field(Role.STATE, axis)] if table.is_shifted else 0
            yield first_of(packed) + origin, last_of(packed) + origin

    def _reaches(self, axis: int, indices: Mapping[Field, Any], index: Any) -> Any:
        size = self.universe.layout.grid.shape[axis]
        ranges = (
            (index - first) % size <= last - first for first, last in self._ends(axis, indices)
        )
        return functools.reduce(np.logical_or, ranges)

    def has(self, cells: Ints, inputs: Ints, successors: Ints) -> Bools:
        layout = self.universe.layout
        indices = layout.split({Role.STATE: cells, Role.INPUT: inputs})
        after = enumerate(layout.grid.indices(successors))
        return np.all([self._reaches(axis, indices, index) for axis, index in after], axis=0)

    @cached_property
    def _every_pair(self) -> dict[Field, Ints]:
        fields = self._engine.fields
        return dict(zip(fields, np.indices([*map(self.universe.layout.size, fields)], sparse=True)))

    def _sizes(self, axis: int, part: tuple[slice, ...] = ()) -> Any:
        """The number of next indices, with an axis for each of the engine's fields."""
        table, *others = self._tables[axis]
        if not others:
            packed = _part_of(table.spread(table.ranges), part)
            return last_of(packed) - first_of(packed) + 1
        size = self.universe.layout.grid.shape[axis]
        pairs = {field: _part_of(index, part) for field, index in self._every_pair.items()}
        reached = (self._reaches(axis, pairs, index) for index in range(size))
        return sum(reached, np.zeros([1] * len(self._engine.fields), np.int64))

    def along(self, axis: int) -> tuple[Set, Set]:
        stays = self._reaches(axis, self._every_pair, self._every_pair[Field(Role.STATE, axis)])
        return self._engine.tabulated(stays), self._engine.tabulated(self._sizes(axis) > stays)

    def totals(self) -> tuple[int, int, int]:
        """With no set of pairs: those that are finite, those that stay in the domain, and their
        transitions. Each is a sum of products with a factor for each axis."""
        layout, fields = self.universe.layout, self._engine.fields
        drivers = {field for (table,) in self._tables.values() for field in table.group.fields}
        factors: list[list[Any]] = [[], [], []]
        for axis, (table,) in self._tables.items():
            own, size = Field(Role.STATE, axis), layout.grid.shape[axis]
            first, last = table.spread(first_of(table.ranges)), table.spread(last_of(table.ranges))
            inside, cells = first <= last, 1 if own in drivers else size
            if not table.is_shifted or layout.grid.axes[axis].periodic:
                inside = inside * cells
            elif own in drivers:
                inside = (
                    inside
                    & (first + self._every_pair[own] >= 0)
                    & (last + self._every_pair[own] < size)
                )
            else:
                inside = inside * (size + first.clip(max=0) - last.clip(min=0)).clip(min=0)
            for listed, factor in zip(
                factors, (table.finite * cells, inside, inside * (last - first + 1))
            ):
                listed.append(factor)
        shape = [layout.size(f) if f in drivers or f.role is Role.INPUT else 1 for f in fields]
        finite, inside, transitions = (_sum_of_products(listed, shape) for listed in factors)
        return finite, inside, transitions

    def count(self, allowed: Set) -> int:
        """Some lines of one input at a time, to bound the memory."""
        engine, layout = self._engine, self.universe.layout
        *outer, last = (Field(Role.STATE, axis) for axis in engine.axes)
        lines = engine.flat(allowed, *PAIR).view(np.uint64)
        lines = lines.reshape([*map(engine.padded, layout.fields(Role.INPUT) + outer), -1])
        in_domain: Any = (..., *(slice(layout.size(field)) for field in outer), slice(None))
        lines = lines[in_domain]
        blocks: list[tuple[slice, ...]] = [()]
        if outer:
            size = layout.size(outer[0])
            step = max(size * _CELLS_AT_ONCE // layout.grid.size, 1)
            if not any(table.stride(last) for tables in self._tables.values() for table in tables):
                step *= 64  # whole words are counted
            blocks = [(slice(first, first + step),) for first in range(0, size, step)]
        total, memory = 0, (slice(1),) * len(layout.memory.axes)
        for u, block in itertools.product(np.ndindex(layout.inputs.shape), blocks):
            part = (*(slice(index, index + 1) for index in u), *block)
            words, sizes = lines[part], [self._sizes(k, memory + part) for k in engine.axes]
            if any(size.shape[-1] > 1 for size in sizes):
                counts: Any = unpacked(words, layout.size(last))
            else:
                counts = np.bitwise_count(words).sum(axis=-1, keepdims=True, dtype=np.int64)
            axes = list(range(len(engine.fields)))
            counts = np.expand_dims(counts, axes[: len(memory)])
            operands = itertools.chain(*((factor, axes) for factor in (counts, *sizes)))
            total += int(np.einsum(*operands, [], dtype=np.int64))
        return total


def _part_of(values: Any, part: tuple[slice, ...]) -> Any:
    """An axis of length 1 stands for every index."""
    return values[tuple(cut if size > 1 else slice(1) for cut, size in zip(part, values.shape))]


def _sum_of_products(factors: Sequence[Any], shape: Sequence[int]) -> int:
    """One slice at a time, to bound the memory."""
    slices = zip(*(np.broadcast_to(factor, shape) for factor in factors))
    return sum(int(functools.reduce(np.multiply, parts, np.int64(1)).sum()) for parts in slices)


class _Memo(NamedTuple):
    target: Ints
    asked: Ints
    won: Ints
    allowed: Set


class _OneBox:
    """A table for each axis, in the engine's order."""

    def __init__(self, engine: BitEngine, tables: Sequence[DenseTable]) -> None:
        self._engine = engine
        self._states = states = [Field(Role.STATE, axis) for axis in engine.axes]
        layout, axes = engine.layout, [engine.layout.grid.axes[k] for k in engine.axes]
        order = np.arange(layout.inputs.size) if engine.preferred is None else engine.preferred
        inputs, nothing = layout.split({Role.INPUT: order}), np.zeros_like(order)
        input_words = nothing + engine.places(inputs) // 64
        if engine.preferred is not None:
            bits = (layout.bits[level] for level in layout.levels_of(Role.INPUT))
            codes = ((inputs[field] >> place & 1) << k for k, (field, place) in enumerate(bits))
            input_words = sum(codes, nothing)
        # The tables are too large to copy, so the kernel reaches each from the first.
        self._kept = tables
        firsts = [
            (table.ranges.ctypes.data - tables[0].ranges.ctypes.data) // 8 for table in tables
        ]
        input_places = [
            sum((table.stride(field) * index for field, index in inputs.items()), nothing + first)
            for table, first in zip(tables, firsts)
        ]
        self._tables = Tables(
            axes=len(axes),
            sizes=np.array([axis.cells for axis in axes]),
            strides=np.array([engine.places({field: np.array(1)}) // 64 for field in states]),
            periodic=np.array([axis.periodic for axis in axes], np.int64),
            shifted=np.array([table.is_shifted for table in tables], np.int64),
            ranges=tables[0].ranges,
            table_strides=np.array([[table.stride(field) for field in states] for table in tables]),
            inputs=layout.inputs.size,
            input_places=np.array(input_places).T.copy(),
            input_words=input_words,
        )
        self._words = engine.words_in(Role.STATE)
        self._slabs = self._slabs_of(self._tables)
        self._unit = self._slabs.words if self._slabs else 1
        self._memo: _Memo | None = None

    def _slabs_of(self, tables: Tables) -> Slabs | None:
        """A slab has only axes on which no earlier axis depends."""
        needs, last = tables.table_strides != 0, tables.axes - 1
        if needs[:, last].any() or tables.periodic[last] or not tables.shifted[last]:
            return None
        sizes = [self._words, *tables.strides[:last].tolist()]  # of a slab from each axis on
        most = min(_SLAB_WORDS, self._words // _FEWEST_SLABS)
        rows = last
        while rows and sizes[rows - 1] <= most and not needs[: rows - 1, rows - 1].any():
            rows -= 1
        spans, places = np.ones(tables.axes, np.int64), [np.zeros(0, np.int64)] * tables.axes
        for k in range(rows, tables.axes):
            past = k if k < last else max(rows, *np.flatnonzero(needs[k]) + 1, 0)
            spans[k], places[k] = sizes[past], np.zeros(1, np.int64)
            for j in range(rows, past):
                indices = np.arange(self._engine.padded(self._states[j])).clip(
                    0, tables.sizes[j] - 1
                )
                places[k] = np.add.outer(places[k], indices * tables.table_strides[k, j]).ravel()
        return Slabs(
            rows, sizes[rows], spans, np.cumsum([0, *map(len, places)]), np.concatenate(places)
        )

    def within(self, target: Set, cells: Set) -> Set:
        engine = self._engine
        asked = engine.flat(cells, Role.STATE)
        words = None if target == cells else engine.flat(target, Role.STATE)
        pairs = np.zeros(engine.words_in(*PAIR), np.int64)
        self._solved(words, asked, None, pairs, None)
        return engine.of_flat(pairs, *PAIR)

    def force(self, target: Set, among: Set, allowed: Set, pairs: Ints | None) -> Set:
        """It remembers its last answer, and tries again only where the target has changed."""
        engine, memo = self._engine, self._memo
        words, asked = (engine.flat(cells, Role.STATE) for cells in (target, among))
        memo = memo if memo and memo.allowed is allowed else None
        mask = None if allowed is engine.true else engine.flat(allowed, *PAIR)
        won = self._solved(words, asked, mask, pairs, memo)
        self._memo = _Memo(words, asked, won, allowed)
        return engine.of_flat(won, Role.STATE)

    def _solved(
        self,
        target: Ints | None,
        among: Ints,
        allowed: Ints | None,
        pairs: Ints | None,
        memo: _Memo | None,
    ) -> Ints:
        """Without a `target`, it is every cell, and so is `among`."""
        sources, chooses = np.zeros(self._words, np.int64), self._engine.preferred is not None
        round = Round(
            target=among if target is None else target,
            is_everything=target is None,
            among=among,
            allowed=sources if allowed is None else allowed,
            has_allowed=allowed is not None,
            sources=sources,
            pairs=sources if pairs is None else pairs,
            wants_pairs=pairs is not None and not chooses,
            chosen_bits=len(pairs) if pairs is not None and chooses else 0,
            words=self._words,
            remembers=memo is not None,
            asked=memo.asked if memo else among,
            won=memo.won if memo else among,
            changed=self._by_unit(target ^ memo.target) if memo and target is not None else among,
            unit=self._unit.bit_length() - 1,
        )
        units = np.flatnonzero(self._by_unit(among))
        if self._slabs:
            self._shared(force_slabs, units, self._slabs, round)
        else:
            self._shared(force_words, units, self._hulls if memo else among, round)
        return sources

    def _by_unit(self, words: Ints) -> Ints:
        if self._unit == 1:
            return words
        return np.bitwise_or.reduce(words.reshape(-1, self._unit), axis=1)

    @cached_property
    def _hulls(self) -> Ints:
        tables = self._tables
        hulls = np.empty(self._words * tables.inputs * tables.axes, np.int64)
        words = np.zeros(1, np.int64)
        for size, stride in zip(tables.sizes[:-1], tables.strides):
            words = np.add.outer(words, np.arange(size) * stride).ravel()
        words = np.add.outer(words, np.arange(-(-tables.sizes[-1] // 64))).ravel()
        self._shared(hull_words, words, hulls)
        return hulls

    def _shared(self, function: Any, units: Ints, *arguments: Any) -> None:
        """No two threads write to one unit."""
        kernel, tables = native.kernel(function), self._tables
        work = len(units) * tables.inputs * (self._unit if self._slabs else 8)
        jobs = self._engine.jobs if work > _WORTH_THREADS else 1
        boxes = self._words // self._unit

        def run(own: Ints) -> None:
            sizes = tables.axes, tables.axes, tables.axes, boxes, 2 * self._unit
            # With room after each, so that two threads never share a line of the cache.
            scratch = Scratch(*(np.empty(size + 16, np.int64) for size in sizes))
            kernel(tables, *arguments, own, len(own), scratch)

        if jobs == 1:
            run(units)
        else:
            list(self._engine.threads.map(run, np.array_split(units, _PARTS_OF_A_JOB * jobs)))
