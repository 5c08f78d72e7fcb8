"""The fixed points, one for each acceptance condition. Steps and ranks count periods."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from bddabs.core.progress import Progress
from bddabs.solvers.base import Strategy
from bddabs.solvers.games.arena import Arena, Moves
from bddabs.symbolic.engine import Set

_MOST_BANDS = 31
_HUGE, _FEW_BANDS = 2**28, 7  # cells, and bands: they serve only pictures, and are dear there


def attractor(
    arena: Arena, goal: Set, safe: Set, moves: Moves | None, deadline: int | None = None
) -> Iterator[tuple[int, Set]]:
    """Yield each number of steps that adds cells, and the cells from which `goal` can be forced in
    that many. The pairs that get closer go to `moves`."""
    won, nothing = goal, arena.universe.engine.false
    # What was won 1, 2, ... steps ago; None where that was no more than the step before.
    earlier: deque[Set | None] = deque([goal, *[None] * (arena.longest - 1)], arena.longest)
    for steps in itertools.islice(itertools.count(1), deadline):
        targets = [earlier[hold.periods - 1] for hold in arena.holds]
        new = arena.controllable_predecessor(targets, safe & ~won, moves)
        if new == nothing:
            earlier.appendleft(None)
            if all(cells is None for cells in earlier):
                return
        else:
            won |= new
            earlier.appendleft(won)
            yield steps, won


def invariant(arena: Arena, region: Set, refuge: Set, progress: Progress) -> Set:
    """nu Y. refuge | (region & Pre Y)"""
    held = region | refuge
    for rounds in itertools.count(1):
        held, before = refuge | arena.controllable_predecessor(held, held & ~refuge), held
        if held == before:
            break
        progress.advance(rounds)
    return held


def reachability(
    arena: Arena, goal: Set, safe: Set, deadline: int | None, progress: Progress
) -> Strategy:
    """mu W. goal | (safe & Pre W), cut off after `deadline` steps. `goal` lies within `safe`."""
    winning, moves, bands = goal, Moves(arena), {0: goal}
    steps, stride = 0, 1
    most_bands = _MOST_BANDS if arena.universe.layout.grid.size < _HUGE else _FEW_BANDS
    for steps, winning in attractor(arena, goal, safe, moves, deadline):
        bands[steps] = winning
        if steps >= stride * most_bands and arena.longest == 1:  # a hold needs every rank
            stride *= 2
        bands = {within: cells for within, cells in bands.items() if within % stride == 0}
        progress.advance(steps, deadline)
    return moves.strategy(winning, goal, steps, bands | {steps: winning})


def safety(arena: Arena, safe: Set, progress: Progress) -> Strategy:
    """nu W. safe & Pre W"""
    nothing = arena.universe.engine.false
    winning = invariant(arena, safe, nothing, progress)
    return _keeping(arena, winning, winning).strategy(winning, nothing, 0, {})


def co_buchi(arena: Arena, holding: Arena, region: Set, safe: Set, progress: Progress) -> Strategy:
    """mu Z. nu Y. (region & Pre Y) | (safe & Pre Z). `region` lies within `safe`.

    Steps within the region are those of `holding`, whose paths stay in it too.
    The inner fixed point is dear, so it is computed only when plain steps toward Z add nothing.
    """
    winning = nothing = arena.universe.engine.false
    moves = {hold.periods: nothing for hold in arena.holds}
    steps = 0
    bands: dict[int, Set] = {}
    while (held := invariant(holding, region, winning, progress)) != winning:
        keeping = _keeping(holding, held, held & ~winning).by_hold()
        approach = reachability(arena, held, safe, None, progress)
        moves = {h: moves[h] | keeping[h] | approach.held_moves[h] for h in moves}
        if arena.longest > 1:
            bands |= {steps + within: cells for within, cells in approach.bands.items()}
        winning, steps = approach.winning, steps + approach.steps
    return Strategy(winning, nothing, moves, steps, bands=bands)


def buchi(arena: Arena, goal: Set, safe: Set, progress: Progress) -> Strategy:
    """nu Z. mu Y. (goal & Pre Z) | (safe & Pre Y). `steps` is the most between two goals."""
    winning = safe
    while True:
        goal = arena.controllable_predecessor(winning, goal)
        approach = reachability(arena, goal, winning, None, progress)
        if approach.winning == winning:
            keeping = _keeping(arena, winning, goal).by_hold()
            return replace(
                approach,
                done=arena.universe.engine.false,
                held_moves={h: pairs | keeping[h] for h, pairs in approach.held_moves.items()},
                steps=approach.steps + arena.longest,
            )
        winning = approach.winning


def _keeping(arena: Arena, target: Set, among: Set) -> Moves:
    arena.controllable_predecessor(target, among, moves := Moves(arena))
    return moves
