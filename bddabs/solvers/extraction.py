"""From a strategy to a controller: one input is picked in each cell."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bddabs.control.controller import Controller
from bddabs.core.arrays import Floats, Ints
from bddabs.language.problem import Source, last
from bddabs.solvers.base import Strategy
from bddabs.space.expressions import Evaluator, Expr, variables_in
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.universe import Universe

_WORTH_SHRINKING = 10**8  # cells; past this, it takes longer than the fixed point
_TIE = 1e-12  # costs this close, relative to the largest, are equal


def extract(
    universe: Universe, strategy: Strategy, source: Source, cost: Expr | None = None
) -> Controller:
    engine, layout = universe.engine, universe.layout
    valid = universe.valid(Role.MEMORY)
    moves = strategy.moves & valid
    chosen = gentlest(universe, _widest(universe, cheapest(universe, moves, cost)))
    choice = {
        level: engine.and_exists(universe.input_levels, chosen, engine.variables[level])
        for level in universe.input_levels
    }
    going = strategy.winning & ~strategy.done & valid
    update = []
    for bit in strategy.update:
        if engine.exists(universe.input_levels, bit) == bit:
            update.append(going & bit)
        else:  # the memory follows the chosen input, so only inputs that agree can be allowed
            update.append(engine.and_exists(universe.input_levels, chosen, bit))
            moves &= engine.ite(update[-1], bit, ~bit)
    for field, axis in zip(layout.fields(Role.INPUT), layout.inputs.axes):
        if last(axis.name) in layout.memory.variables:
            update += [choice[level] for level in layout.levels([field])]
    roots = [moves, strategy.winning & valid, strategy.done & valid, *choice.values(), *update]
    roots += _band_bits(universe, strategy)
    return Controller(layout, engine.dump(roots), strategy.steps, tuple(strategy.bands), source)


def _widest(universe: Universe, moves: Set) -> Set:
    """Keep the inputs that serve the largest block of cells in the variable order. A block with one
    input needs no nodes, and no cell gains or loses its input."""
    engine = universe.engine
    if universe.layout.grid.size > _WORTH_SHRINKING:
        return moves
    serving = [moves | ~engine.exists(universe.input_levels, moves)]
    for level in reversed(universe.state_levels):
        serving.append(~engine.exists([level], ~serving[-1]))
    for block in reversed(serving[1:]):
        moves &= block | ~engine.and_exists(universe.input_levels, moves, block)
        engine.tidy()
    return moves


def _band_bits(universe: Universe, strategy: Strategy) -> list[Set]:
    """For each cell, the number of the first of the strategy's bands that holds it."""
    engine, sets = universe.engine, list(strategy.bands.values())
    rings = [outer & ~inner for inner, outer in zip([engine.false, *sets], sets)]
    return [
        engine.union(ring for number, ring in enumerate(rings) if number >> position & 1)
        for position in range(max(len(sets) - 1, 0).bit_length())
    ]


def gentlest(universe: Universe, moves: Set) -> Set:
    """Keep the first input closest to zero, then the second, and so on; in a tie, the lower."""
    layout = universe.layout
    for field, axis in zip(layout.fields(Role.INPUT), layout.inputs.axes):
        ranks = np.argsort(np.argsort(np.abs(axis.values), kind="stable"))
        moves = _least(universe, moves, {field: np.arange(len(ranks))}, ranks)
    return moves


def cheapest(universe: Universe, moves: Set, cost: Expr | None) -> Set:
    if cost is None:
        return moves
    layout, mentioned = universe.layout, variables_in(cost)
    axes = {
        field: axis
        for role, space in ((Role.INPUT, layout.inputs), (Role.MEMORY, layout.memory))
        for field, axis in zip(layout.fields(role), space.axes)
        if axis.variable in mentioned
    }
    if not axes:
        return moves
    rows = np.indices([len(axis.values) for axis in axes.values()]).reshape(len(axes), -1)
    values = (np.array(axis.values)[index] for axis, index in zip(axes.values(), rows))
    costs: Floats = Evaluator([axis.variable for axis in axes.values()], [cost])(*values)[0]
    order = np.argsort(costs)
    ranks = np.empty_like(order)
    ranks[order] = np.cumsum(np.diff(costs[order], prepend=costs.min()) > _TIE * abs(costs).max())
    return _least(universe, moves, dict(zip(axes, rows)), ranks)


def _least(universe: Universe, moves: Set, rows: Mapping[Field, Ints], ranks: Ints) -> Set:
    """In each cell, the moves whose row has the lowest rank."""
    for position in reversed(range(int(ranks.max()).bit_length())):
        lower = ranks >> position & 1 == 0
        better = universe.listed({field: index[lower] for field, index in rows.items()})
        moves &= better | ~universe.engine.and_exists(universe.input_levels, moves, better)
    return moves
