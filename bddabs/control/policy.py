"""The controller's one choice for each memory and cell, as a single diagram."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bddabs.control.holding import DONE, NO_INPUT, Holding
from bddabs.core.arrays import Bools, Ints
from bddabs.core.errors import FileError
from bddabs.symbolic.diagram import Diagram, combine
from bddabs.symbolic.layout import Layout, Role

_QUICK_TO_MERGE = 10**6  # nodes
_TABLE_ENTRIES = 2**24  # up to this many, a much-used policy is spread into a dense table


class Roots(NamedTuple):
    """Of a controller's diagram, in their order. Bits of holds and bands come lowest first."""

    allowed: int
    winning: int
    done: int
    input: Sequence[int]
    memory: Sequence[int]
    hold: Sequence[int]  # the number of the chosen input's
    hold_of_pair: Sequence[int]  # and of each allowed input's
    band: Sequence[int]

    @classmethod
    def of(cls, roots: Sequence[int], layout: Layout, holds: int, bands: int) -> Roots:
        widths = [len(layout.levels_of(role)) for role in (Role.INPUT, Role.MEMORY)]
        widths += [max(count - 1, 0).bit_length() for count in (holds, holds, bands)]
        ends = list(itertools.accumulate(widths, initial=3))
        if len(roots) != ends[-1]:
            raise ValueError("its roots do not match its grid")
        allowed, winning, done = roots[:3]
        return cls(allowed, winning, done, *(roots[a:b] for a, b in itertools.pairwise(ends)))


def number_of_bits(bits: Ints) -> Ints:
    """From a row for each, the lowest first."""
    return (1 << np.arange(len(bits))) @ bits


class Decisions(NamedTuple):
    answers: Ints  # the number of an input, `DONE` or `NO_INPUT`
    memories: Ints  # the task's, for the next step
    holds: Ints
    ranks: Ints


class Policy:
    """Its roots are merged into one diagram, unless that is large and has been asked little."""

    def __init__(
        self,
        layout: Layout,
        diagram: Diagram,
        roots: Roots,
        holds: Sequence[int],
        bands: Sequence[int],
    ) -> None:
        self._layout = layout
        self._holds, self._bands = holds, bands or [0]
        self.levels = layout.levels_of(Role.MEMORY, Role.STATE)
        self.holding = None
        if tuple(holds) != (1,):
            self.holding = Holding(layout, holds[-1], max(self._bands) + 1)
        ranked = roots.band if self.holding else ()
        self._roots = (roots.winning, roots.done), roots.input, roots.memory, roots.hold, ranked
        self._bdds = replace(diagram, roots=tuple(itertools.chain(*self._roots)))
        self.is_large = len(diagram.level) > _QUICK_TO_MERGE
        self._table: Any = None
        self._asked = 0

    @cached_property
    def merged(self) -> tuple[Diagram, Decisions]:
        """With a decision for each leaf, and a last one for `OUTSIDE`."""
        diagram, values = combine(self._bdds, self.levels)
        return diagram, self._decoded(np.pad(values, [(0, 0), (0, 1)]))

    def _decoded(self, values: Ints) -> Decisions:
        """From a row for each root."""
        layout, ends = self._layout, np.cumsum([*map(len, self._roots)])
        (winning, done), inputs, later, holds, bands = np.split(values, ends[:-1])
        numbers = {
            "input": (layout.worths(Role.INPUT) @ inputs, layout.inputs.size),
            "memory": (layout.worths(Role.MEMORY) @ later, layout.memory.size),
            "hold": (number_of_bits(holds), len(self._holds)),
            "band": (number_of_bits(bands), len(self._bands)),
        }
        for name, (found, count) in numbers.items():
            if (found >= count).any():
                raise FileError(f"the controller is damaged: it lacks the {name} that it names")
        chosen, memory, hold, band = (found for found, _ in numbers.values())
        answers = np.where(done, DONE, np.where(winning, chosen, NO_INPUT))
        return Decisions(answers, memory, np.take(self._holds, hold), np.take(self._bands, band))

    def wins(self, cells: Ints, memory: Ints) -> Bools:
        """For a memory in which no hold is under way."""
        decisions, which = self._found(cells, memory)
        return (decisions.answers != NO_INPUT).take(which)

    def at(self, cells: Ints, memory: Ints) -> tuple[Ints, Ints]:
        """The answer and the next memory for each cell number, where `OUTSIDE` has no input."""
        if self.holding:
            return self.held_at(cells, memory)[:2]
        decisions, which = self._found(cells, memory)
        return decisions.answers.take(which), decisions.memories.take(which)

    def held_at(
        self, cells: Ints, memory: Ints, inputs: Ints | None = None, holds: Ints | None = None
    ) -> tuple[Ints, Ints, Bools]:
        """As `at`, and where an earlier input is kept. `inputs` and their `holds` replace the
        policy's."""
        assert self.holding
        memory = np.where(cells < 0, 0, memory)
        decisions, which = self._found(cells, memory % self._layout.memory.size)
        found = Decisions._make(column.take(which) for column in decisions)
        if inputs is not None and holds is not None:
            answers = np.where(found.answers < 0, found.answers, inputs)
            found = found._replace(answers=answers, holds=holds)
        return self.holding.step(memory, *found)

    def _found(self, cells: Ints, memory: Ints) -> tuple[Decisions, Ints]:
        """Some decisions, and each cell's place among them."""
        layout, size = self._layout, self._layout.grid.size
        self._asked += len(cells)
        is_worth_merging = not self.is_large or self._asked > len(self._bdds.level)
        entries = size * layout.memory.size
        if (
            self._table is None
            and is_worth_merging
            and entries <= min(_TABLE_ENTRIES, 4 * self._asked)
        ):
            self._table = np.insert(self._every_leaf(), 0, -1, axis=1).astype(np.int32).ravel()
        if self._table is not None:
            return self.merged[1], self._table.take(cells + (memory * (size + 1) + 1))
        indices = layout.split({Role.STATE: np.maximum(cells, 0), Role.MEMORY: memory})
        diagram = self.merged[0] if is_worth_merging else self._bdds
        roots = np.array(diagram.roots)[:, None].repeat(len(cells), axis=1)
        leaves = layout.descend(diagram, roots, indices)
        if is_worth_merging:
            return self.merged[1], np.where(cells < 0, -1, leaves[0])
        return self._decoded(np.where(cells < 0, 0, leaves)), np.arange(len(cells))

    def _every_leaf(self) -> Ints:
        """Shape (memories, cells). Each level doubles the codes, less those past an axis's end."""
        layout, (diagram, _) = self._layout, self.merged
        nodes = np.array(diagram.roots)
        fields = [*layout.fields(Role.MEMORY), *layout.fields(Role.STATE)]
        fields = [field for field in fields if layout.size(field) > 1]
        nodes = nodes.reshape([1] * len(fields))
        for level in self.levels:
            field, position = layout.bits[level]
            axis, shape = fields.index(field), list(nodes.shape)
            shape[axis] *= 2
            nodes = np.stack(diagram.children(nodes, level), axis + 1).reshape(shape)
            nodes = nodes.take(np.arange(((layout.size(field) - 1) >> position) + 1), axis)
        return nodes.reshape(layout.memory.size, -1)
