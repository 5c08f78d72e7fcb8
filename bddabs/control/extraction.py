"""From a strategy to a controller: one input is picked in each cell."""

from __future__ import annotations

import numpy as np

from bddabs.control.controller import Controller
from bddabs.games.fixed_points import Strategy
from bddabs.language.problem import Source
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Role
from bddabs.symbolic.universe import Universe


def extract(universe: Universe, strategy: Strategy, source: Source) -> Controller:
    engine = universe.engine
    chosen = _gentlest(universe, strategy.moves)
    choice = [
        engine.and_exists(universe.input_levels, chosen, engine.variables[level])
        for level in universe.input_levels
    ]
    diagram = engine.dump([strategy.moves, strategy.winning, strategy.done, *choice])
    return Controller(universe.layout, diagram, strategy.steps, source)


def _gentlest(universe: Universe, moves: Set) -> Set:
    """Keep the first input closest to zero, then the second, and so on; in a tie, the lower."""
    engine, layout = universe.engine, universe.layout
    for field, axis in zip(layout.fields(Role.INPUT), layout.inputs.axes):
        by_preference = np.argsort(np.abs(axis.values), kind="stable")
        ranks = np.arange(len(by_preference))
        for position in reversed(range(len(layout.levels([field])))):
            better = universe.listed({field: by_preference[ranks >> position & 1 == 0]})
            moves &= better | ~engine.and_exists(universe.input_levels, moves, better)
    return moves
