"""What every solver gives."""

from __future__ import annotations

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bddabs.abstraction.base import Abstraction
from bddabs.space.expressions import Expr
from bddabs.symbolic.engine import Set
from bddabs.symbolic.universe import Universe


@dataclass(frozen=True)
class Strategy:
    winning: Set
    done: Set  # the winning cells where the task is complete
    # In every other winning cell, each input that makes progress, by the periods that it is held.
    held_moves: Mapping[int, Set]
    steps: int  # the most samples that a run spends short of its goal
    # Each bit of the task's next memory, which may depend on the input.
    update: Sequence[Set] = ()
    # The cells within some numbers of steps of the goal: for pictures, and with holds each number.
    bands: Mapping[int, Set] = field(default_factory=dict)
    # In place of moves that are too many to keep: for each level of the input, where it is 1.
    choice: Sequence[Set] | None = None

    @cached_property
    def moves(self) -> Set:
        return functools.reduce(operator.or_, self.held_moves.values())

    def by_shortest_hold(self) -> Iterator[tuple[int, Set]]:
        """Each move once."""
        shorter: Set | None = None
        for periods, moves in self.held_moves.items():
            yield periods, moves if shorter is None else moves & ~shorter
            shorter = moves if shorter is None else shorter | moves


@dataclass(frozen=True)
class Forecast:
    """What the model says of the whole task, from the starts that are claimed.

    For safety, the probability is over the horizon. Without chance it is the share of those starts
    from which the task holds.
    """

    probability: float = 1.0
    doubt: str | None = None  # in words, if it is not 1


@dataclass(frozen=True)
class Odds:
    """A model's probability of the task, as a mean over the starts."""

    lower: float
    upper: float
    least: float
    starts: int
    is_exact: bool  # so that the bounds hold for the plant
    is_listed: bool  # and not estimated from counts
    # The shares of the starts at which the task is done at once, and from which runs are tried.
    done: float = 0.0
    tried: float = 1.0


@dataclass(frozen=True)
class Solution:
    universe: Universe
    strategy: Strategy
    shortfall: str | None  # why the strategy does not solve the problem, if it does not
    forecast: Forecast = field(default_factory=Forecast)
    odds: Odds | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)  # for the report

    @property
    def winning(self) -> Set:
        """The cells in which a run may begin."""
        return self.universe.at_first(self.strategy.winning)

    @property
    def claimed(self) -> Set:
        """Where runs are tried, if the spec has no start: the winning cells outside the goal."""
        going = self.winning & ~self.universe.at_first(self.strategy.done)
        return self.winning if going == self.universe.engine.false else going


class Solver(ABC):
    """From an abstraction and a task to a strategy."""

    abstraction: Abstraction
    cost: Expr | None = None  # by which one of the strategy's inputs is picked
    takes_chances = False  # it seeks the best odds, and does not rule failure out

    @abstractmethod
    def solve(self) -> Solution:
        """On the abstraction as it now is."""
