"""The fixed points: reach, stay, settle and patrol."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bddabs.core.progress import Progress
from bddabs.solvers.games.arena import Arena
from bddabs.symbolic.engine import Set, Union

_MOST_BANDS = 31


@dataclass(frozen=True)
class Strategy:
    winning: Set
    done: Set  # the winning cells where the task is complete
    moves: Set  # in every other winning cell, each input that makes progress
    steps: int  # the most samples that a run spends short of its goal
    update: Sequence[Set] = ()  # each bit of the task's next stage
    # For pictures: the cells within some numbers of steps of the goal.
    bands: Mapping[int, Set] = field(default_factory=dict)


def attractor(arena: Arena, goal: Set, safe: Set) -> Iterator[tuple[Set, Set]]:
    """Yield the cells from which `goal` can be forced in 1, 2, ... steps, and for those that are
    new, the pairs that get closer."""
    won = goal
    while True:
        closer = arena.confined_to(won)
        new = arena.sources(closer) & safe & ~won
        if new == arena.universe.engine.false:
            return
        won |= new
        yield won, closer & new


def invariant(arena: Arena, region: Set, refuge: Set, progress: Progress) -> tuple[Set, Set]:
    """nu Y. refuge | (region & Pre Y), and the pairs that keep a run in it."""
    held = region | refuge
    for rounds in itertools.count(1):
        keeping = arena.confined_to(held)
        held, before = refuge | (held & arena.sources(keeping)), held
        if held == before:
            break
        progress.advance(rounds)
    return held, keeping & held & ~refuge


def reach(arena: Arena, goal: Set, safe: Set, deadline: int | None, progress: Progress) -> Strategy:
    """mu W. goal | (safe & Pre W), cut off after `deadline` rounds. `goal` lies within `safe`."""
    winning, moves, steps = goal, Union(arena.universe.engine), 0
    bands, stride = {0: goal}, 1
    for won, closer in itertools.islice(attractor(arena, goal, safe), deadline):
        winning, steps = won, steps + 1
        moves.add(closer)
        bands[steps] = won
        stride *= 2 if steps >= stride * _MOST_BANDS else 1
        bands = {within: cells for within, cells in bands.items() if within % stride == 0}
        progress.advance(steps, deadline)
    return Strategy(
        winning, goal, moves.whole() & arena.allowed, steps, bands=bands | {steps: winning}
    )


def stay(arena: Arena, safe: Set, progress: Progress) -> Strategy:
    """nu W. safe & Pre W"""
    nothing = arena.universe.engine.false
    winning, keeping = invariant(arena, safe, nothing, progress)
    return Strategy(winning, nothing, keeping & arena.allowed, 0)


def settle(arena: Arena, region: Set, safe: Set, progress: Progress) -> Strategy:
    """mu Z. nu Y. (region & Pre Y) | (safe & Pre Z). `region` lies within `safe`.

    The inner fixed point is dear, so it is computed only when plain steps toward Z add nothing.
    """
    winning = moves = nothing = arena.universe.engine.false
    steps = 0
    while True:
        held, keeping = invariant(arena, region, winning, progress)
        if held == winning:
            return Strategy(winning, nothing, moves & arena.allowed, steps)
        approach = reach(arena, held, safe, None, progress)
        winning, moves = approach.winning, moves | keeping | approach.moves
        steps += approach.steps


def recur(arena: Arena, goal: Set, safe: Set, progress: Progress) -> Strategy:
    """nu Z. mu Y. (goal & Pre Z) | (safe & Pre Y). `steps` is the most between two goals."""
    winning = safe
    while True:
        keeping = arena.confined_to(winning)
        goal &= arena.sources(keeping)
        approach = reach(arena, goal, winning, None, progress)
        if approach.winning == winning:
            moves = approach.moves | goal & keeping & arena.allowed
            return replace(
                approach, done=arena.universe.engine.false, moves=moves, steps=approach.steps + 1
            )
        winning = approach.winning
