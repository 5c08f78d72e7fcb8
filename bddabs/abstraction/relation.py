"""A transition relation over cells, for each number of periods that an input may be held."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bddabs.abstraction.base import Abstraction, Transitions
from bddabs.abstraction.successors import listed_successors
from bddabs.abstraction.successors.base import Listed, Successors, WithLearned
from bddabs.core.arrays import Bools
from bddabs.space.grid import OUTSIDE
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import PAIR


class Watched(NamedTuple):
    """What the task reads in the cells of the samples that a hold passes."""

    safe: Set
    literals: Mapping[str, Set]
    axes: list[int]  # on which these depend


class Relation(Abstraction):
    """Where each `allowed` pair leads in `periods`. The shortest hold's has the `longer` ones."""

    can_learn = True
    lists_pairs = True  # in its sets, as an explanation needs

    def __init__(self, successors: Successors, path_conditions: int, periods: int = 1) -> None:
        self.universe = successors.universe
        nothing = self.universe.engine.false
        self.periods = periods
        self.longer: list[Relation] = []
        self.successors = self._own = successors
        self.allowed = nothing
        self.forbidden: dict[str, Set] = {}  # the other pairs that were examined, by reason
        self.touching = [nothing] * path_conditions  # the pairs whose path may break each
        self.straying: dict[str, Set] = {}  # and whose samples on the way may break each literal
        self.plant_calls = 0
        self.method: dict[str, Any] = {}  # how it was found, for the report
        self._learned: Listed | None = None  # from closed-loop runs

    @property
    def holds(self) -> list[Relation]:
        return [self, *self.longer]

    def learn(self, failed: Transitions) -> bool:
        return any([relation._learn(failed) for relation in self.holds])  # noqa: C419 (each must)

    def _learn(self, failed: Transitions) -> bool:
        universe, before = self.universe, (self.allowed, self.touching)

        def pairs(which: Bools) -> Set:
            return universe.numbered(dict(zip(PAIR, (column[which] for column in failed))))

        begun, is_fatal = failed.periods <= self.periods, failed.successors == OUTSIDE
        self.allowed &= ~pairs(begun & is_fatal)
        self.touching = [
            s | pairs(begun & (failed.touched >> j & 1 == 1)) for j, s in enumerate(self.touching)
        ]
        shown = np.array(failed[:3])[:, (failed.periods == self.periods) & ~is_fatal]
        shown = shown[:, universe.holds(self.allowed, dict(zip(PAIR, shown)))]
        shown = shown[:, ~self.successors.has(*shown)]
        if shown.size:
            self._learned = self._learned or listed_successors(universe)
            self._learned.add(self._learned.prepared(*shown))
            self.successors = WithLearned(self._own, self._learned)
        return bool(shown.size) or (self.allowed, self.touching) != before

    def facts(self) -> dict[str, Any]:
        universe, holds = self.universe, self.holds
        forbidden = {why: universe.count(pairs, *PAIR) for why, pairs in self.forbidden.items()}
        examined = universe.engine.union([self.allowed, *self.forbidden.values()])
        return {
            "transitions": sum(hold.successors.count(hold.allowed) for hold in holds),
            "bdd_nodes": sum(hold._own.nodes for hold in holds),
            "plant_calls": sum(hold.plant_calls for hold in holds),
            "abstraction": {
                **self.method,
                "examined_pairs": universe.count(examined, *PAIR),
                "forbidden_pairs": forbidden,
            },
        }
