"""The engine whose sets are truth tables. It has no variables for the next state."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

from bddabs.core.arrays import Bools, Ints
from bddabs.symbolic.bits.words import (
    WHERE_ZERO,
    WORD_VARIABLES,
    TruthTable,
    Words,
    diagram_of,
    packed,
)
from bddabs.symbolic.diagram import Diagram
from bddabs.symbolic.engine import Collector, Engine, Set
from bddabs.symbolic.layout import PAIR, Field, Layout, Role


class Bits:
    """A set. `words` has an axis for each variable that is not inside a word, of length 1 if the
    set does not depend on it. Only the bits of `used` are ever 1."""

    def __init__(self, words: Words, used: np.uint64) -> None:
        self.words = words
        self._used = used

    def _is(self, word: Any) -> bool:
        return self.words.size == 1 and self.words.flat[0] == word

    def __and__(self, other: Bits) -> Bits:
        if self._is(0) or other._is(self._used):
            return self
        if other._is(0) or self._is(self._used):
            return other
        return Bits(self.words & other.words, self._used)

    def __or__(self, other: Bits) -> Bits:
        if self._is(self._used) or other._is(0):
            return self
        if other._is(self._used) or self._is(0):
            return other
        return Bits(self.words | other.words, self._used)

    def __invert__(self) -> Bits:
        return Bits(self.words ^ self._used, self._used)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Bits):
            return NotImplemented
        if other._is(0):
            return not self.words.any()
        return self is other or not (self.words != other.words).any()


class BitEngine(Engine):
    """In memory, the controller's memory comes first, then the inputs, and then the states in the
    order of `axes`. Each is padded to a power of two, and the last lies along the bits of words."""

    name = "bits"

    def __init__(
        self, layout: Layout, axes: Sequence[int], jobs: int, preferred: Ints | None = None
    ) -> None:
        """With all the inputs in a `preferred` order, no set of pairs is ever made."""
        self.preferred = preferred
        self.layout = layout
        self.axes = list(axes)
        self.jobs = jobs
        states = [Field(Role.STATE, k) for k in axes]
        self.fields = [*layout.fields(Role.MEMORY), *layout.fields(Role.INPUT), *states]
        self._levels = [level for field in self.fields for level in layout.levels([field])]
        inside = layout.levels(states[-1:])[::-1][:WORD_VARIABLES]
        self._inner = {level: place for place, level in enumerate(inside)}
        # With one more axis in front, a table is never a scalar.
        self._outer = [-1, *self._levels[: len(self._levels) - len(inside)]]
        self._used = np.uint64(2 ** (1 << len(inside)) - 1)
        self.false = self._bits(np.zeros(self._shape([]), np.uint64))
        self.true = ~self.false
        self.variables = [self._variable(level) for level in range(len(layout.bits))]
        self.ite = lambda condition, then, otherwise: condition & then | ~condition & otherwise

    def _bits(self, words: Any) -> Bits:
        return Bits(words, self._used)

    def _shape(self, levels: Sequence[int]) -> list[int]:
        return [2 if level in levels else 1 for level in self._outer]

    def _variable(self, level: int) -> Any:
        if level in self._inner:
            return self._bits(
                np.full(self._shape([]), ~WHERE_ZERO[self._inner[level]] & self._used)
            )
        if level in self._outer:
            return self._bits(np.array([0, self._used], np.uint64).reshape(self._shape([level])))
        return None

    def _cofactors(self, f: Bits, level: int) -> tuple[Bits, Bits]:
        if level in self._inner:
            place = self._inner[level]
            low, high = f.words & WHERE_ZERO[place], f.words & ~WHERE_ZERO[place]
            return self._bits(low | low << (1 << place)), self._bits(high | high >> (1 << place))
        if f.words.shape[axis := self._outer.index(level)] == 1:
            return f, f
        low, high = np.split(f.words, 2, axis)
        return self._bits(low), self._bits(high)

    def exists(self, levels: Sequence[int], f: Any) -> Set:
        axes = [
            k for k, level in enumerate(self._outer) if level in levels and f.words.shape[k] > 1
        ]
        if len(axes) > 1:  # in one pass
            f = self._bits(np.bitwise_or.reduce(f.words, tuple(axes), keepdims=True))
        for level in (level for level in self._levels if level in levels):
            low, high = self._cofactors(f, level)
            f = f if low is high else low | high
        return f

    def and_exists(self, levels: Sequence[int], f: Any, g: Any) -> Set:
        return self.exists(levels, f & g)

    def substitution(self, functions: Mapping[int, Any]) -> Callable[[Any], Set]:
        def substituted(levels: Sequence[int], f: Any) -> Set:
            if not levels:
                return f
            low, high = self._cofactors(f, levels[0])
            if low is high:
                return substituted(levels[1:], f)
            branches = (substituted(levels[1:], branch) for branch in (high, low))
            return self.ite(functions[levels[0]], *branches)

        return functools.partial(substituted, list(functions))

    def count(self, f: Any, variables: int) -> int:
        tested = f.words.size << len(self._inner)
        return (int(np.bitwise_count(f.words).sum(dtype=np.int64)) << variables) // tested

    def size(self, f: Any) -> int:
        return 0

    def tidy(self) -> None:
        pass

    def collector(self) -> Collector:
        return BitCollector(self) if self.preferred is None else Chooser(self)

    def load(
        self,
        diagram: Diagram,
        variables: Mapping[int, Set] | None = None,
        leaves: Sequence[Set] | None = None,
    ) -> list[Set]:
        if variables or leaves:
            return super().load(diagram, variables, leaves)
        return [self._spread(diagram, root) for root in diagram.roots]

    def _spread(self, diagram: Diagram, root: int) -> Bits:
        """Each node's own word is built from its children's, so no bit is visited alone."""
        tested = sorted(set(diagram.level[diagram.leaves :].tolist()))
        words = np.array([0, self._used], np.uint64)  # a row for each node that is still needed
        wanted = [np.array([root])]
        for level in tested:
            wanted.append(np.unique(np.concatenate(diagram.children(wanted[-1], level))))
        words = words[wanted[-1]][:, None]
        outer: list[int] = []
        for level, nodes, below in zip(tested[::-1], wanted[-2::-1], wanted[::-1]):
            low, high = (words[below.searchsorted(c)] for c in diagram.children(nodes, level))
            if level in self._inner:
                zero = WHERE_ZERO[self._inner[level]]
                words = low & zero | high & ~zero
            else:
                words, outer = np.hstack([low, high]), [level, *outer]
        order = np.argsort([self._outer.index(level) for level in outer])
        words = words.reshape([2] * len(outer)).transpose(order)
        return self._bits(np.ascontiguousarray(words).reshape(self._shape(outer)))

    def dump(self, roots: Sequence[Any]) -> Diagram:
        def table(f: Bits) -> TruthTable:
            outer = [level for level, length in zip(self._outer, f.words.shape) if length > 1]
            return TruthTable(f.words.ravel(), outer, self._inner)

        return diagram_of(list(map(table, roots)), self.jobs)

    # What follows is for predecessors, which work on the words themselves.

    @cached_property
    def threads(self) -> ThreadPoolExecutor:
        """Kept, since a round may take less time than starting them does."""
        return ThreadPoolExecutor(self.jobs)

    def padded(self, field: Field) -> int:
        return 1 << len(self.layout.levels([field]))

    def words_in(self, *roles: Role) -> int:
        return math.prod(self._shape(self.layout.levels_of(*roles)))

    def flat(self, f: Any, *roles: Role) -> Ints:
        """The words of a set over these roles, for a kernel. They may be the set's own."""
        words = np.broadcast_to(f.words, self._shape(self.layout.levels_of(*roles)))
        return np.ascontiguousarray(words).reshape(-1).view(np.int64)

    def of_flat(self, words: Any, *roles: Role) -> Set:
        shape = self._shape(self.layout.levels_of(*roles))
        return self._bits(words.view(np.uint64).reshape(shape))

    def for_each_memory(self, function: Callable[[Set], Set], f: Any) -> Set:
        """`function`, which knows nothing of the memory, applied to each part of `f`."""
        for level in self.layout.levels_of(Role.MEMORY):
            low, high = self._cofactors(f, level)
            if low is not high:
                parts = (self.for_each_memory(function, part) for part in (high, low))
                return self.ite(self.variables[level], *parts)
        return function(f)

    def places(self, indices: Mapping[Field, Ints]) -> Ints:
        """Of cells or pairs, counted in bits from the first word of a flat set."""
        places: Any = 0
        for field in self.fields:
            length = max(self.padded(field), 64) if field == self.fields[-1] else self.padded(field)
            places = places * length + indices.get(field, 0)
        return places

    def tabulated(self, flags: Bools) -> Set:
        """From an array with an axis for each of `fields`, of its size or of length 1."""
        flags = np.broadcast_to(flags, (*flags.shape[:-1], self.layout.size(self.fields[-1])))
        fields = [f for f, length in zip(self.fields, flags.shape) if length == self.layout.size(f)]
        pads = [
            (0, self.padded(f) - length if f in fields else 0)
            for f, length in zip(self.fields, flags.shape)
        ]
        return self._bits(
            packed(np.pad(flags, pads)).reshape(self._shape(self.layout.levels(fields)))
        )


class BitCollector(Collector):
    """A kernel adds pairs to `words` in place."""

    def __init__(self, engine: BitEngine) -> None:
        self._engine = engine
        self._rest: Set = engine.false
        self._words: Ints | None = None

    @property
    def words(self) -> Ints:
        if self._words is None:
            self._words = np.zeros(self._engine.words_in(*PAIR), np.int64)
        return self._words

    def add(self, part: Set) -> None:
        self._rest |= part

    def whole(self) -> Set:
        if self._words is None:
            return self._rest
        return self._rest | self._engine.of_flat(self._words, *PAIR)


class Chooser(BitCollector):
    """A kernel notes the first input that wins in each cell, with a set for each of its bits."""

    @cached_property
    def words(self) -> Ints:
        bits = len(self._engine.layout.levels_of(Role.INPUT))
        return np.zeros((bits, self._engine.words_in(Role.STATE)), np.int64)

    def choice(self) -> Sequence[Set]:
        return [self._engine.of_flat(words, Role.STATE) for words in self.words]
