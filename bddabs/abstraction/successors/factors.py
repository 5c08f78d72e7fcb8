"""Successors as BDDs over a pair and the next state. Their conjunction is never built."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bddabs.abstraction.ordering import clusters_of
from bddabs.abstraction.structure import Group
from bddabs.abstraction.successors.base import AxisTable, Boxes, Listed, Successors
from bddabs.abstraction.tables import Range, Rows
from bddabs.core.arrays import Bools, Ints
from bddabs.symbolic.diagram import from_keys
from bddabs.symbolic.engine import Set, Union
from bddabs.symbolic.layout import PAIR, TRANSITION, Field, Role
from bddabs.symbolic.ranges import RangeRelation, by_value
from bddabs.symbolic.universe import Universe


class Factor(NamedTuple):
    """From a cell and an input to the next indices along some axes, whose bits are `levels`."""

    relation: Set
    levels: list[int]


class _Factored(Successors):
    """A pair's successors are those on which all the `factors` agree."""

    @property
    @abstractmethod
    def factors(self) -> Sequence[Factor]:
        """From the bottom of the order up, which keeps the intermediate results small."""

    def within(self, target: Set) -> Set:
        universe = self.universe
        return ~self._leading_to(universe.as_next(universe.cells & ~target), self.factors)

    def _leading_to(self, successors: Set, factors: Sequence[Factor]) -> Set:
        engine = self.universe.engine
        engine.tidy()
        for relation, levels in factors:
            successors = engine.and_exists(levels, relation, successors)
        return successors

    def has(self, cells: Ints, inputs: Ints, successors: Ints) -> Bools:
        columns = dict(zip(TRANSITION, (cells, inputs, successors)))
        known = self.universe.numbered(columns)
        for factor in self.factors:  # cheap, since few pairs are concerned
            known &= factor.relation
        return self.universe.holds(known, columns)

    def along(self, axis: int) -> tuple[Set, Set]:
        engine, levels = (
            self.universe.engine,
            self.universe.layout.levels([Field(Role.STATE, axis)]),
        )
        bits = (engine.variables[level : level + 2] for level in levels)
        same = engine.intersection(engine.ite(now, twin, ~twin) for now, twin in bits)
        return self._leading_to(same, self.factors), self._leading_to(~same, self.factors)

    @property
    def nodes(self) -> int:
        return sum(self.universe.engine.size(factor.relation) for factor in self.factors)


class ListedFactor(_Factored, Listed):
    def __init__(self, universe: Universe) -> None:
        super().__init__(universe)
        self._levels = universe.layout.levels_of(*TRANSITION)
        self._relation = universe.engine.false
        self._added: Union | None = None

    @property
    def factors(self) -> Sequence[Factor]:
        if self._added:
            self._relation, self._added = self._relation | self._added.whole(), None
        return [Factor(self._relation, self.universe.next_levels)]

    def prepared(self, cells: Ints, inputs: Ints, successors: Ints) -> Any:
        layout = self.universe.layout
        indices = layout.split(dict(zip(TRANSITION, (cells, inputs, successors))))
        return layout.keys(indices, self._levels)

    def add(self, prepared: Any) -> None:
        engine = self.universe.engine
        self._added = self._added or Union(engine)
        self._added.add(engine.load(from_keys(prepared, self._levels))[0])

    def count(self, allowed: Set) -> int:
        return self.universe.count(self.factors[0].relation & allowed, *TRANSITION)


class FactorTable(AxisTable):
    def __init__(self, universe: Universe, group: Group, axis: int, *, is_counted: bool) -> None:
        self._universe = universe
        self._builder = RangeRelation(universe, axis, axis in group.shifted)
        self._cells = universe.layout.grid.shape[axis]
        self._is_counted = is_counted
        self._not_finite = self.relation = universe.engine.false
        self.group = group
        self.levels = self._builder.levels
        self.by_size: dict[int, Set] = defaultdict(lambda: universe.engine.false)

    @property
    def not_finite(self) -> Set:
        return self._not_finite

    @cached_property
    def defined(self) -> Set:
        return self._universe.engine.exists(self.levels, self.relation)

    def add(self, rows: Rows, cells: Range) -> None:
        universe = self._universe
        if not cells.finite.all():
            self._not_finite |= universe.listed(rows.chosen(~cells.finite))
        if not (usable := cells.finite & cells.inside).any():
            return
        indices, first, last = rows.chosen(usable), cells.first[usable], cells.last[usable]
        self.relation |= self._builder.between(indices, first, last)
        if self._is_counted:
            for size, same in by_value(indices, np.minimum(last - first + 1, self._cells)):
                self.by_size[size] |= universe.listed(same)
        universe.engine.tidy()


class FactorBoxes(_Factored, Boxes):
    def __init__(self, universe: Universe, tables: Mapping[int, Sequence[FactorTable]]) -> None:
        super().__init__(universe)
        self._tables = dict(sorted(tables.items()))

    def _factor(self, axes: Sequence[int]) -> Factor:
        engine, tables = self.universe.engine, [self._tables[k] for k in axes]
        relation = engine.intersection(engine.union(t.relation for t in own) for own in tables)
        return Factor(relation, sorted(level for own in tables for level in own[0].levels))

    @cached_property
    def factors(self) -> Sequence[Factor]:
        groups = list(dict.fromkeys(own[0].group for own in self._tables.values()))
        return _bottom_up([self._factor(axes) for axes in clusters_of(groups)])

    def keeping(self, cells: Set, axes: Collection[int]) -> Set:
        universe, engine = self.universe, self.universe.engine
        inside = engine.intersection(t.defined for own in self._tables.values() for t in own)
        others = universe.layout.levels(Field(Role.STATE, k) for k in self._tables if k not in axes)
        hazard = universe.as_next(engine.exists(others, universe.cells & ~cells))
        hit = self._leading_to(hazard, _bottom_up([self._factor([k]) for k in axes]))
        return universe.cells & universe.valid(Role.INPUT) & inside & ~hit

    def count(self, allowed: Set) -> int:
        """A pair has as many successors as the product of its axes' counts."""
        universe, nothing = self.universe, self.universe.engine.false
        classes = {1: universe.engine.true}
        for own in self._tables.values():
            merged: dict[int, Set] = defaultdict(lambda: nothing)
            for (a, these), (b, those) in itertools.product(classes.items(), self._sizes(own)):
                merged[a * b] |= these & those
            classes = {size: pairs for size, pairs in merged.items() if pairs != nothing}
            universe.engine.tidy()
        return sum(size * universe.count(pairs & allowed, *PAIR) for size, pairs in classes.items())

    def _sizes(self, tables: Sequence[FactorTable]) -> list[tuple[int, Set]]:
        """Pairs by their number of next indices along one axis. Ranges may overlap."""
        if len(tables) == 1:
            return list(tables[0].by_size.items())
        engine = self.universe.engine
        counts = {1: engine.union(table.relation for table in tables)}
        for level in tables[0].levels:
            bit = engine.variables[level]
            counts[0] = ~engine.union(counts.values())
            low, high = (
                {n: engine.and_exists([level], pairs, side) for n, pairs in counts.items()}
                for side in (~bit, bit)
            )
            counts = defaultdict(lambda: engine.false)
            for a, b in itertools.product(low, high):
                if a + b and (both := low[a] & high[b]) != engine.false:
                    counts[a + b] |= both
        return list(counts.items())


def _bottom_up(factors: Sequence[Factor]) -> list[Factor]:
    return sorted(factors, key=lambda factor: factor.levels, reverse=True)
