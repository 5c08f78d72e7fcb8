"""The fixed points, one for each acceptance condition."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from bddabs.core.progress import Progress
from bddabs.solvers.base import Strategy
from bddabs.solvers.games.arena import Arena
from bddabs.symbolic.engine import Set, Union

_MOST_BANDS = 31


def attractor(arena: Arena, goal: Set, safe: Set) -> Iterator[tuple[Set, Set]]:
    """Yield the cells from which `goal` can be forced in 1, 2, ... steps, and for those that are
    new, the pairs that get closer."""
    won = goal
    while True:
        closer = arena.controllable_predecessor(won)
        new = arena.sources(closer) & safe & ~won
        if new == arena.universe.engine.false:
            return
        won |= new
        yield won, closer & new


def invariant(arena: Arena, region: Set, refuge: Set, progress: Progress) -> tuple[Set, Set]:
    """nu Y. refuge | (region & Pre Y), and the pairs that keep a run in it."""
    held = region | refuge
    for rounds in itertools.count(1):
        keeping = arena.controllable_predecessor(held)
        held, before = refuge | (held & arena.sources(keeping)), held
        if held == before:
            break
        progress.advance(rounds)
    return held, keeping & held & ~refuge


def reachability(
    arena: Arena, goal: Set, safe: Set, deadline: int | None, progress: Progress
) -> Strategy:
    """mu W. goal | (safe & Pre W), cut off after `deadline` rounds. `goal` lies within `safe`."""
    winning = goal
    moves = Union(arena.universe.engine)
    bands = {0: goal}
    steps, stride = 0, 1
    for won, closer in itertools.islice(attractor(arena, goal, safe), deadline):
        winning, steps = won, steps + 1
        moves.add(closer)
        bands[steps] = won
        if steps >= stride * _MOST_BANDS:
            stride *= 2
        bands = {within: cells for within, cells in bands.items() if within % stride == 0}
        progress.advance(steps, deadline)
    return Strategy(
        winning, goal, moves.whole() & arena.allowed, steps, bands=bands | {steps: winning}
    )


def safety(arena: Arena, safe: Set, progress: Progress) -> Strategy:
    """nu W. safe & Pre W"""
    nothing = arena.universe.engine.false
    winning, keeping = invariant(arena, safe, nothing, progress)
    return Strategy(winning, nothing, keeping & arena.allowed, 0)


def co_buchi(arena: Arena, holding: Arena, region: Set, safe: Set, progress: Progress) -> Strategy:
    """mu Z. nu Y. (region & Pre Y) | (safe & Pre Z). `region` lies within `safe`.

    Steps within the region are those of `holding`, whose paths stay in it too.
    The inner fixed point is dear, so it is computed only when plain steps toward Z add nothing.
    """
    winning = moves = nothing = arena.universe.engine.false
    steps = 0
    while True:
        held, keeping = invariant(holding, region, winning, progress)
        if held == winning:
            return Strategy(winning, nothing, moves, steps)
        approach = reachability(arena, held, safe, None, progress)
        winning, moves = approach.winning, moves | keeping & holding.allowed | approach.moves
        steps += approach.steps


def buchi(arena: Arena, goal: Set, safe: Set, progress: Progress) -> Strategy:
    """nu Z. mu Y. (goal & Pre Z) | (safe & Pre Y). `steps` is the most between two goals."""
    winning = safe
    while True:
        keeping = arena.controllable_predecessor(winning)
        goal &= arena.sources(keeping)
        approach = reachability(arena, goal, winning, None, progress)
        if approach.winning == winning:
            moves = approach.moves | goal & keeping & arena.allowed
            return replace(
                approach, done=arena.universe.engine.false, moves=moves, steps=approach.steps + 1
            )
        winning = approach.winning
