"""Tasks with memory, as sets over the stage before a cell is read and that cell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bddabs.core.arrays import Bools
from bddabs.logic.automaton import Automaton
from bddabs.symbolic.diagram import tidied
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.universe import Universe

STAGE = Field(Role.MEMORY, 0)


class Stages(NamedTuple):
    live: Set  # the task can still be met
    target: Set  # it is met, or for a patrol, the next region is visited
    update: list[Set]  # each bit of the next stage, the most significant first


def of_automaton(universe: Universe, automaton: Automaton, atoms: Sequence[Set]) -> Stages:
    """`atoms` are the cells in which each of the automaton's atoms is true."""
    engine, states = universe.engine, np.arange(automaton.states)

    def leading_to(chosen: Bools) -> Set:
        guards = tidied(automaton.guards, chosen.astype(np.int64))
        leaves = (engine.false, engine.true)[: guards.leaves]
        return _by_stage(universe, engine.load(guards, dict(enumerate(atoms)), leaves))

    update = [leading_to(states >> position & 1 == 1) for position in _positions(len(states))]
    return Stages(leading_to(~automaton.hopeless), leading_to(automaton.accepting), update)


def of_patrol(universe: Universe, regions: Sequence[Set]) -> Stages:
    """Stage k waits for region k."""
    engine, count = universe.engine, len(regions)
    truth = engine.false, engine.true

    def bit(position: int) -> list[Set]:
        return [
            engine.ite(region, truth[(k + 1) % count >> position & 1], truth[k >> position & 1])
            for k, region in enumerate(regions)
        ]

    update = [_by_stage(universe, bit(position)) for position in _positions(count)]
    return Stages(_by_stage(universe, [engine.true] * count), _by_stage(universe, regions), update)


def _positions(stages: int) -> range:
    return range((stages - 1).bit_length())[::-1]


def _by_stage(universe: Universe, sets: Sequence[Set]) -> Set:
    return universe.by_index(STAGE, sets) if len(sets) > 1 else sets[0]
