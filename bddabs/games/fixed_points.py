"""Reachability and safety."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from bddabs.games.arena import Arena
from bddabs.symbolic.engine import Set
from bddabs.work import Progress


@dataclass(frozen=True)
class Strategy:
    winning: Set
    done: Set  # the winning cells where the task is complete
    moves: Set  # in every other winning cell, each input that makes progress
    steps: int  # the most that any run needs to get to `done`


def attractor(arena: Arena, goal: Set, safe: Set) -> Iterator[tuple[Set, Set]]:
    """Yield the cells from which `goal` can be forced in 1, 2, ... steps, and the moves of those
    that are new."""
    won = goal
    while True:
        moves = arena.moves_into(won)
        new = arena.sources(moves) & safe & ~won
        if new == arena.universe.engine.false:
            return
        won |= new
        yield won, moves & new


def reach(arena: Arena, goal: Set, safe: Set, deadline: int | None, progress: Progress) -> Strategy:
    """mu W. goal | (safe & Pre W), cut off after `deadline` rounds. `goal` lies within `safe`."""
    winning, steps = goal, 0

    def layers() -> Iterator[Set]:
        nonlocal winning, steps
        for won, moves in itertools.islice(attractor(arena, goal, safe), deadline):
            winning, steps = won, steps + 1
            progress.advance(steps, deadline)
            yield moves

    moves = arena.universe.engine.union(layers())
    return Strategy(winning, goal, moves, steps)


def stay(arena: Arena, safe: Set, progress: Progress) -> Strategy:
    """nu W. safe & Pre W"""
    winning = safe
    for rounds in itertools.count(1):
        moves = arena.moves_into(winning)
        winning, before = winning & arena.sources(moves), winning
        if winning == before:
            break
        progress.advance(rounds)
    return Strategy(winning, arena.universe.engine.false, moves & winning, 0)
