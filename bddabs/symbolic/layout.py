"""Which BDD variable holds which bit of which axis."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Ints
from bddabs.space.grid import NOTHING, Grid, Inputs
from bddabs.symbolic.diagram import Diagram, Keys


class Role(Enum):
    STATE = "state"
    NEXT = "next"
    INPUT = "input"
    MEMORY = "memory"


PAIR = Role.STATE, Role.INPUT
TRANSITION = *PAIR, Role.NEXT


class Field(NamedTuple):
    """The index along one axis, as a binary number."""

    role: Role
    axis: int


class Bit(NamedTuple):
    field: Field
    position: int  # worth 2 ** position


@dataclass(frozen=True)
class Layout:
    """A variable order. The bits of each field come most significant first."""

    grid: Grid
    inputs: Inputs
    memory: Inputs  # what a controller remembers from one step to the next
    bits: tuple[Bit, ...]

    @classmethod
    def of(
        cls, grid: Grid, inputs: Inputs, groups: Iterable[Sequence[Field]], memory: Inputs = NOTHING
    ) -> Layout:
        """The memory, then one group after another, each with its fields interleaved.

        Every state bit is followed by its twin in the next state.
        """
        empty = cls(grid, inputs, memory, ())
        bits = []
        for group in [*([field] for field in empty.fields(Role.MEMORY)), *groups]:
            widths = {field: (empty.size(field) - 1).bit_length() for field in group}
            for position in reversed(range(max(widths.values(), default=0))):
                for field in (field for field in group if position < widths[field]):
                    bits.append(Bit(field, position))
                    if field.role is Role.STATE:
                        bits.append(Bit(Field(Role.NEXT, field.axis), position))
        return cls(grid, inputs, memory, tuple(bits))

    def size(self, field: Field) -> int:
        return self._space(field.role).shape[field.axis]

    def fields(self, role: Role) -> list[Field]:
        return [Field(role, axis) for axis in range(len(self._space(role).axes))]

    def levels(self, fields: Iterable[Field]) -> list[int]:
        wanted = set(fields)
        return [level for level, bit in enumerate(self.bits) if bit.field in wanted]

    def levels_of(self, *roles: Role) -> list[int]:
        return [level for level, bit in enumerate(self.bits) if bit.field.role in roles]

    @cached_property
    def names(self) -> list[str]:
        """`x.2` is the bit worth 4 of the index along `x`, and `x'.2` its twin."""
        names = []
        for (role, axis), position in self.bits:
            name = self._space(role).names[axis]
            names.append(f"{name}'.{position}" if role is Role.NEXT else f"{name}.{position}")
        return names

    def split(self, columns: Mapping[Role, Ints]) -> dict[Field, Ints]:
        """Numbers of cells and inputs, as an index along each axis."""
        return {
            field: index
            for role, numbers in columns.items()
            for field, index in zip(self.fields(role), self._space(role).indices(numbers))
        }

    def _space(self, role: Role) -> Grid | Inputs:
        if role is Role.MEMORY:
            return self.memory
        return self.inputs if role is Role.INPUT else self.grid

    def worths(self, *roles: Role) -> Ints:
        """What each level's bit adds to a number that has the axes of `roles`, the last fastest."""
        fields = [field for role in roles for field in self.fields(role)]
        strides = {f: math.prod(map(self.size, fields[k + 1 :])) for k, f in enumerate(fields)}
        return np.array([strides[f] << place for f, place in self.bits if f in strides], np.int64)

    def descend(self, diagram: Diagram, nodes: Ints, indices: Mapping[Field, Ints]) -> Ints:
        """The leaves that `nodes` reach for these indices."""
        firsts = diagram.firsts(range(len(self.bits)))
        for level, (field, position) in enumerate(self.bits):
            if field in indices:
                moved = diagram.child(nodes, indices[field] >> position & 1)
                nodes = np.where(nodes >= firsts[level], moved, nodes)
        return nodes

    def keys(self, indices: Mapping[Field, Ints], levels: Sequence[int]) -> Keys:
        """The bits of `indices`, each at its place among `levels`; the last level is bit 0."""
        limits.require(
            len(levels), limits.KEY_BITS, "bits in one transition", "Use fewer axes or cells."
        )
        keys = np.zeros((), np.uint64)
        for field, index in indices.items():
            values = np.arange(self.size(field), dtype=np.uint64)
            spread = np.zeros_like(values)
            for place, level in enumerate(reversed(levels)):
                if self.bits[level].field == field:
                    spread |= (values >> self.bits[level].position & 1) << place
            keys = keys | spread[index]
        return keys
