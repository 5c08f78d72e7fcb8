"""What a game asks of the successors of pairs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

from bddabs.abstraction.tables import Range, Rows
from bddabs.core.arrays import Bools, Ints
from bddabs.symbolic.engine import Collector, Set
from bddabs.symbolic.universe import Universe


class Successors(ABC):
    """Its answers are arbitrary for a pair that is not allowed."""

    def __init__(self, universe: Universe) -> None:
        self.universe = universe

    @abstractmethod
    def within(self, target: Set) -> Set:
        """The pairs with no successor outside `target`."""

    def force(self, target: Set, among: Set, allowed: Set, moves: Collector | None) -> Set:
        """The controllable predecessor: those `among` the cells that have an allowed pair within
        `target`. Such pairs are added to `moves`, with some that are not allowed."""
        return forced(self.universe, self.within(target), among, allowed, moves)

    @abstractmethod
    def has(self, cells: Ints, inputs: Ints, successors: Ints) -> Bools:
        """Which of these transitions it has."""

    @abstractmethod
    def along(self, axis: int) -> tuple[Set, Set]:
        """The pairs that may keep their index along an axis, and those that may change it."""

    @abstractmethod
    def count(self, allowed: Set) -> int:
        """The transitions of the allowed pairs."""

    @property
    def nodes(self) -> int:
        """Of its BDDs."""
        return 0


def forced(
    universe: Universe, pairs: Set, among: Set, allowed: Set, moves: Collector | None
) -> Set:
    cells = universe.engine.and_exists(universe.input_levels, allowed, pairs) & among
    if moves:
        moves.add(pairs & cells)
    return cells


class Listed(Successors):
    """Transitions that were seen one by one."""

    @abstractmethod
    def prepared(self, cells: Ints, inputs: Ints, successors: Ints) -> Any:
        """An array for `add`, with a column for each transition. Any thread may make one."""

    @abstractmethod
    def add(self, prepared: Any) -> None: ...


class AxisTable(ABC):
    """A range of cells along one axis, for each row of a group's table."""

    @abstractmethod
    def add(self, rows: Rows, cells: Range) -> None:
        """For consecutive rows."""

    @property
    @abstractmethod
    def not_finite(self) -> Set: ...


class Boxes(Successors):
    @abstractmethod
    def keeping(self, cells: Set, axes: Collection[int]) -> Set:
        """Exactly the pairs whose box lies in the domain and in `cells`, which depend only on
        `axes`."""


class WithLearned(Successors):
    """An abstraction's own successors, and those that closed-loop runs showed."""

    def __init__(self, own: Successors, learned: Listed) -> None:
        super().__init__(own.universe)
        self.own, self.learned = own, learned

    def within(self, target: Set) -> Set:
        return self.own.within(target) & self.learned.within(target)

    def has(self, cells: Ints, inputs: Ints, successors: Ints) -> Bools:
        return self.own.has(cells, inputs, successors) | self.learned.has(cells, inputs, successors)

    def along(self, axis: int) -> tuple[Set, Set]:
        (stays, moves), (also_stays, also_moves) = self.own.along(axis), self.learned.along(axis)
        return stays | also_stays, moves | also_moves

    def count(self, allowed: Set) -> int:
        return self.own.count(allowed)
