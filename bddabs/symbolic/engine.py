"""The few operations on sets that the rest needs, over any engine."""

from __future__ import annotations

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

from bddabs.core.errors import UsageError, did_you_mean
from bddabs.core.memory import address_space_left
from bddabs.symbolic.diagram import Diagram, tidied

ENGINES = ("oxidd", "dd", "bits")


class Set(Protocol):
    """An engine's own set. Compare with `==`: `bool` and `<=` mean something else."""

    def __and__(self, other: Self, /) -> Self: ...
    def __or__(self, other: Self, /) -> Self: ...
    def __invert__(self) -> Self: ...


class Engine(ABC):
    """Sets over a fixed order of variables. Variables go by their level, from 0."""

    name: ClassVar[str]
    true: Set
    false: Set
    variables: Sequence[Set]
    ite: Callable[[Any, Any, Any], Set]

    @abstractmethod
    def exists(self, levels: Sequence[int], f: Any) -> Set: ...

    @abstractmethod
    def and_exists(self, levels: Sequence[int], f: Any, g: Any) -> Set: ...

    @abstractmethod
    def substitution(self, functions: Mapping[int, Any]) -> Callable[[Any], Set]:
        """Puts each function in the place of its level's variable, all at once."""

    @abstractmethod
    def count(self, f: Any, variables: int) -> int:
        """The members of `f`, a set over that many variables."""

    @abstractmethod
    def size(self, f: Any) -> int:
        """The number of nodes."""

    @abstractmethod
    def tidy(self) -> None:
        """Free dead nodes if it is worth it. Long loops call this once a round."""

    @abstractmethod
    def dump(self, roots: Sequence[Any]) -> Diagram:
        """The same arrays for the same functions, whichever engine holds them."""

    def collector(self) -> Collector:
        return Union(self)

    def union(self, sets: Iterable[Set]) -> Set:
        joined = Union(self)
        for part in sets:
            joined.add(part)
        return joined.whole()

    def intersection(self, sets: Iterable[Set]) -> Set:
        return ~self.union(~part for part in sets)

    def load(
        self,
        diagram: Diagram,
        variables: Mapping[int, Set] | None = None,
        leaves: Sequence[Set] | None = None,
    ) -> list[Set]:
        """The roots of a diagram, whose level k stands for `variables[k]`."""
        tests, ite = variables or self.variables, self.ite
        nodes = list(leaves or (self.false, self.true))
        columns = [c[len(nodes) :].tolist() for c in (diagram.level, diagram.low, diagram.high)]
        for level, low, high in zip(*columns):
            nodes.append(ite(tests[level], nodes[high], nodes[low]))
        return [nodes[root] for root in diagram.roots]


class BddEngine(Engine):
    @abstractmethod
    def branches(self, f: Any) -> tuple[int, Set, Set]:
        """The level, low child and high child of a node that is not constant."""

    @abstractmethod
    def nodes(self, roots: Sequence[Any]) -> Diagram:
        """At least the nodes under `roots`, in any order after the two leaves."""

    def dump(self, roots: Sequence[Any]) -> Diagram:
        return tidied(self.nodes(roots))


class Collector(ABC):
    """A union that grows."""

    @abstractmethod
    def add(self, part: Set) -> None: ...

    @abstractmethod
    def whole(self) -> Set: ...

    def choice(self) -> Sequence[Set] | None:
        """If only one pair of each cell was kept: for each level of the input, where it is 1."""
        return None


class Union(Collector):
    """Joins sets of like size first, so that many small ones cost no more than they must."""

    def __init__(self, engine: Engine) -> None:
        self._stack = [engine.false]
        self._count = 0

    def add(self, part: Set) -> None:
        self._count = count = self._count + 1
        while count % 2 == 0:
            part, count = self._stack.pop() | part, count // 2
        self._stack.append(part)

    def whole(self) -> Set:
        return functools.reduce(operator.or_, reversed(self._stack))


def open_engine(
    name: str, variables: Sequence[str], work: int, jobs: int = 1, memory: int = 2**32
) -> BddEngine:
    """A fresh engine of at most `memory` bytes. `work`, about the number of pairs, sizes it."""
    # Either engine ends the whole process if the system refuses it memory.
    memory = int(min(memory, address_space_left() / 3))
    if name == "oxidd":
        from bddabs.symbolic.oxidd_engine import OxiddEngine

        return OxiddEngine(len(variables), work, jobs, memory)
    if name == "dd":
        from bddabs.symbolic.dd_engine import DdEngine

        return DdEngine(variables, memory=memory)
    raise UsageError(f"the engine is oxidd, dd or bits, not '{name}'{did_you_mean(name, ENGINES)}")
