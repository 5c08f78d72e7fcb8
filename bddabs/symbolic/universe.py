"""Sets of cells, inputs and transitions, on one engine in one variable order."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from bddabs.core.arrays import Bools, Ints
from bddabs.symbolic.diagram import from_keys
from bddabs.symbolic.engine import Engine, Set
from bddabs.symbolic.layout import PAIR, Field, Layout, Role
from bddabs.symbolic.members import Members


class Universe:
    def __init__(self, layout: Layout, engine: Engine) -> None:
        self.layout = layout
        self.engine = engine
        self.state_levels = layout.levels_of(Role.STATE)
        self.next_levels = layout.levels_of(Role.NEXT)
        self.input_levels = layout.levels_of(Role.INPUT)
        self.memory_levels = layout.levels_of(Role.MEMORY)
        self.cells = self.valid(Role.STATE)

    @cached_property
    def as_next(self) -> Callable[[Set], Set]:
        twins = (self.engine.variables[level] for level in self.next_levels)
        return self.engine.substitution(dict(zip(self.state_levels, twins)))

    def valid(self, role: Role) -> Set:
        """The codes that stand for a cell or an input; an axis of 3 leaves one unused."""
        fields = self.layout.fields(role)
        return self.engine.intersection(self.at_most(f, self.layout.size(f) - 1) for f in fields)

    def at_most(self, field: Field, bound: int) -> Set:
        within = self.engine.true
        for position, level in enumerate(reversed(self.layout.levels([field]))):
            zero = ~self.engine.variables[level]
            within = zero | within if bound >> position & 1 else zero & within
        return within

    def listed(self, indices: Mapping[Field, Ints]) -> Set:
        """The set of the given rows of indices. Other fields are left free."""
        levels = self.layout.levels(indices)
        return self.engine.load(from_keys(self.layout.keys(indices, levels), levels))[0]

    def numbered(self, columns: Mapping[Role, Ints]) -> Set:
        """The set of the given rows of cell and input numbers."""
        return self.listed(self.layout.split(columns))

    def holds(self, members: Set, columns: Mapping[Role, Ints]) -> Bools:
        """Which of the given rows of cell and input numbers are in a set."""
        diagram = self.engine.dump([members & self.numbered(columns)])
        roots = np.full(len(columns[Role.STATE]), diagram.roots[0])
        return self.layout.descend(diagram, roots, self.layout.split(columns)) == 1

    def one(self, role: Role, number: int) -> Set:
        return self.numbered({role: np.array([number])})

    def remembering(self, memory: int, members: Set) -> Set:
        """The part of a set that goes with one value of the memory."""
        return self.engine.and_exists(self.memory_levels, self.one(Role.MEMORY, memory), members)

    def at_first(self, members: Set) -> Set:
        """What a set holds when a run begins."""
        return self.remembering(self.layout.memory.neutral, members)

    def by_index(self, field: Field, sets: Sequence[Set]) -> Set:
        """`sets[k]` where the field's index is k, and nothing for an unused code."""
        engine = self.engine
        for level in reversed(self.layout.levels([field])):
            pairs = itertools.zip_longest(sets[1::2], sets[::2], fillvalue=engine.false)
            sets = [engine.ite(engine.variables[level], *pair) for pair in pairs]
        return sets[0]

    def pairs(self, numbers: Ints) -> Set:
        """A pair's number is its cell's times the number of inputs, plus its input's."""
        return self.numbered(dict(zip(PAIR, np.divmod(numbers, self.layout.inputs.size))))

    def members(self, members: Set, *roles: Role) -> Members:
        """Of a set of cells, unless other `roles` are given."""
        diagram = self.engine.dump([members])
        return Members(diagram, diagram.roots[0], self.layout, roles or (Role.STATE,))

    def flags(self, cells: Set) -> Bools:
        """For each cell of the grid, whether it is in the set."""
        members, flags = self.members(cells), np.zeros(self.layout.grid.size, bool)
        flags[members.select(np.arange(members.count))] = True
        return flags

    def count(self, members: Set, *roles: Role) -> int:
        return self.engine.count(members, len(self.layout.levels_of(*roles)))
