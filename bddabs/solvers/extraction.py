"""From a strategy to a controller: one input is picked in each cell."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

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
    sets = list(strategy.bands.values())
    rings = (outer & ~inner for inner, outer in zip([engine.false, *sets], sets))
    if strategy.choice is None:
        roots = _with_every_move(universe, strategy, cost)
    else:
        roots = [engine.false, strategy.winning, strategy.done, *strategy.choice]
    diagram = engine.dump([*roots, *_binary(universe, rings)])
    bands, holds = tuple(strategy.bands), tuple(strategy.held_moves)
    is_permissive = strategy.choice is None
    return Controller(layout, diagram, strategy.steps, bands, source, holds, is_permissive)


def _with_every_move(universe: Universe, strategy: Strategy, cost: Expr | None) -> list[Set]:
    """The controller's `Roots`, up to those of the bands."""
    engine, layout = universe.engine, universe.layout
    valid, holds = universe.valid(Role.MEMORY), tuple(strategy.held_moves)
    moves = strategy.moves & valid
    hold_bits = _binary(universe, [pairs for _, pairs in strategy.by_shortest_hold()])
    chosen = _without(universe, cheapest(universe, moves, cost), reversed(hold_bits))
    chosen = gentlest(universe, _widest(universe, chosen))

    def of_the_choice(pairs: Set) -> Set:
        return engine.and_exists(universe.input_levels, chosen, pairs)

    choice = {level: of_the_choice(engine.variables[level]) for level in universe.input_levels}
    # A hold passes through cells that do not win, and the stage moves on there too.
    going = valid & (strategy.winning & ~strategy.done if holds == (1,) else universe.cells)
    update = []
    for bit in strategy.update:
        if engine.exists(universe.input_levels, bit) == bit:
            update.append(going & bit)
        else:  # the memory follows the chosen input, so only inputs that agree can be allowed
            update.append(of_the_choice(bit))
            moves &= engine.ite(update[-1], bit, ~bit)
    for field, axis in zip(layout.fields(Role.INPUT), layout.inputs.axes):
        if last(axis.name) in layout.memory.variables:
            update += [choice[level] for level in layout.levels([field])]
    roots = [moves, strategy.winning & valid, strategy.done & valid, *choice.values(), *update]
    return [*roots, *map(of_the_choice, hold_bits), *(moves & bit for bit in hold_bits)]


def _widest(universe: Universe, moves: Set) -> Set:
    """Keep the inputs that serve the largest block of cells in the variable order. A block with one
    input needs no nodes, and no cell gains or loses its input."""
    engine, inputs = universe.engine, universe.input_levels
    if universe.layout.grid.size > _WORTH_SHRINKING:
        return moves
    spoiling = [~moves & engine.exists(inputs, moves)]
    for level in reversed(universe.state_levels):
        spoiling.append(engine.exists([level], spoiling[-1]))
    serving = engine.false
    for block in reversed(spoiling):
        serving |= ~(block | engine.exists(inputs, serving))
        engine.tidy()
    return moves & serving


def _binary(universe: Universe, parts: Iterable[Set]) -> list[Set]:
    """For each member of disjoint sets, the bits of its set's number, the lowest first."""
    bits: list[Set] = []
    for number, part in enumerate(parts):
        if number.bit_length() > len(bits):
            bits.append(universe.engine.false)
        for position in range(len(bits)):
            if number >> position & 1:
                bits[position] |= part
    return bits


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
    positions = reversed(range(int(ranks.max()).bit_length()))
    ones = (ranks >> position & 1 == 1 for position in positions)
    bits = (universe.listed({field: index[one] for field, index in rows.items()}) for one in ones)
    return _without(universe, moves, bits)


def _without(universe: Universe, moves: Set, worse: Iterable[Set]) -> Set:
    """Drop each set of pairs in turn, in the cells that have another move."""
    for pairs in worse:
        better = ~pairs
        moves &= better | ~universe.engine.and_exists(universe.input_levels, moves, better)
    return moves
