"""A transition relation over cells, as BDDs."""

from __future__ import annotations

from typing import Any, NamedTuple

from bddabs.abstraction.base import Abstraction, Transitions
from bddabs.core.arrays import Bools
from bddabs.space.grid import OUTSIDE
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import PAIR, TRANSITION
from bddabs.symbolic.universe import Universe


class Factor(NamedTuple):
    """From a cell and an input to the next indices along some axes, whose bits are `levels`."""

    relation: Set
    levels: list[int]


class Relation(Abstraction):
    """An `allowed` pair has successors: those on which all the `factors` agree, and those that
    were `learned` from closed-loop runs. The conjunction can be far larger than the factors, and
    is never built."""

    can_learn = True

    def __init__(self, universe: Universe, path_conditions: int) -> None:
        nothing = universe.engine.false
        self.universe = universe
        self.factors: list[Factor] = []
        self.allowed = nothing
        self.forbidden: dict[str, Set] = {}  # the other pairs that were examined, by reason
        self.touching = [nothing] * path_conditions  # the pairs whose path may break each
        self.learned = nothing
        self.plant_calls = 0
        self.method: dict[str, Any] = {}  # how it was found, for the report

    def count_transitions(self) -> int:
        (factor,) = self.factors
        return self.universe.count(factor.relation & self.allowed, *TRANSITION)

    def learn(self, failed: Transitions) -> bool:
        universe = self.universe

        def pairs(which: Bools) -> Set:
            return universe.numbered(dict(zip(PAIR, (c[which] for c in failed))))

        fatal = failed.successors == OUTSIDE
        shown = universe.numbered(dict(zip(TRANSITION, (c[~fatal] for c in failed)))) & self.allowed
        known = shown
        for factor in self.factors:  # cheap, since `shown` concerns few pairs
            known &= factor.relation
        before = self.learned, self.allowed, self.touching
        self.learned |= shown & ~known
        self.allowed &= ~pairs(fatal)
        self.touching = [
            s | pairs(failed.touched >> j & 1 == 1) for j, s in enumerate(self.touching)
        ]
        return (self.learned, self.allowed, self.touching) != before

    def facts(self) -> dict[str, Any]:
        universe = self.universe
        examined = universe.engine.union([self.allowed, *self.forbidden.values()])
        return {
            "transitions": self.count_transitions(),
            "bdd_nodes": sum(universe.engine.size(factor.relation) for factor in self.factors),
            "plant_calls": self.plant_calls,
            "abstraction": {
                **self.method,
                "examined_pairs": universe.count(examined, *PAIR),
                "forbidden_pairs": {
                    why: universe.count(pairs, *PAIR) for why, pairs in self.forbidden.items()
                },
            },
        }
