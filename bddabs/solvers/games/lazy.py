"""Solve, sample the pairs that the solution leans on, and solve again, until it leans on none that
is unfinished. A pair's successors only grow, so the result wins what sampling everything would."""

from __future__ import annotations

from dataclasses import replace

from bddabs.abstraction.relation import Factor
from bddabs.abstraction.sampled.relation import Sampling
from bddabs.core.progress import Progress
from bddabs.solvers.extraction import cheapest, gentlest
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.fixed_points import Strategy
from bddabs.solvers.games.objective import Objective
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import PAIR, Role
from bddabs.symbolic.universe import Universe

_FEW = 0.2  # of the cells: with no more open, a round's calls cost less than its solve
_MORE_PICKS = 4


def solve(
    objective: Objective, arena: Arena, sampling: Sampling | None, progress: Progress
) -> tuple[Arena, Strategy]:
    """The strategy allows finished pairs only, unless it falls short of the objective."""
    universe, engine = arena.universe, arena.universe.engine
    while True:
        with progress.stage("solve"):
            strategy = objective.solve(arena, progress)
            if sampling is None or len(sampling.depths) == 1 or objective.shortfall(strategy):
                return arena, strategy
            finished = sampling.reached[-1]
            moves = cheapest(universe, strategy.moves, objective.problem.cost)
            moves &= universe.valid(Role.MEMORY) & ~engine.exists(
                universe.input_levels, moves & finished
            )
            if moves == engine.false:
                return arena, replace(strategy, moves=strategy.moves & finished)
            wanted = _picks(universe, moves, sampling)
            few = universe.count(wanted, *PAIR) < _FEW * objective.problem.grid.size
            if few and objective.problem.cost is None:
                sure = objective.solve(_sampled(arena, sampling, finished), progress)
                if sure.winning == strategy.winning:
                    return arena, sure
            more = wanted
            for _ in range(_MORE_PICKS * few):
                more |= _picks(universe, moves & ~more, sampling)
        with progress.stage("abstract"):
            before = list(sampling.reached)
            for stage in range(1, len(before)):
                due = (more if stage == 1 else wanted) & ~before[stage]
                sampling.deepen(due if few else due & before[stage - 1], stage)
        arena = _sampled(arena, sampling, engine.true)


def _picks(universe: Universe, moves: Set, sampling: Sampling) -> Set:
    """In each cell, one of the pairs that have had the most points."""
    engine = universe.engine
    for reached in reversed(sampling.reached[1:-1]):
        moves &= reached | ~engine.and_exists(universe.input_levels, moves, reached)
    return engine.exists(universe.memory_levels, gentlest(universe, moves))


def _sampled(arena: Arena, sampling: Sampling, pairs: Set) -> Arena:
    """The arena with what is now known of `pairs`, and no others."""
    universe = arena.universe
    allowed = arena.allowed & pairs & ~universe.engine.union(sampling.forbidden.values())
    return replace(
        arena, factors=[Factor(sampling.relation & pairs, universe.next_levels)], allowed=allowed
    )
