"""Solve, sample the pairs that the solution leans on, and solve again, until it leans on none that
is unfinished. A pair's successors only grow, so the result wins what sampling everything would."""

from __future__ import annotations

from dataclasses import replace

from bddabs.abstraction.sampled.relation import SampledRelation
from bddabs.core.progress import Progress
from bddabs.solvers.base import Strategy
from bddabs.solvers.extraction import cheapest, gentlest
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.objective import Objective
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import PAIR, Role

_FEW = 0.2  # of the cells: with no more open, a round's calls cost less than its solve
_MORE_PICKS = 4


def solve_lazily(objective: Objective, relation: SampledRelation, progress: Progress) -> Strategy:
    """The strategy allows finished pairs only, unless it falls short of the objective."""
    universe, problem = objective.universe, objective.problem
    while True:
        with progress.stage("solve"):
            strategy = objective.solve(Arena.of(relation), progress)
            if objective.shortfall(strategy):
                return strategy
            finished = relation.reached[-1]
            if problem.shields:  # so that an agent has every safe input, and not just one
                moves, served = strategy.moves, finished
            else:
                moves = cheapest(universe, strategy.moves, problem.cost)
                served = universe.engine.and_exists(universe.input_levels, moves, finished)
            moves &= universe.valid(Role.MEMORY) & ~served
            if moves == universe.engine.false:
                sure_moves = {h: pairs & finished for h, pairs in strategy.held_moves.items()}
                return replace(strategy, held_moves=sure_moves)
            if problem.shields:
                wanted, few = universe.engine.exists(universe.memory_levels, moves), False
            else:
                wanted = _picks(moves, relation)
                few = universe.count(wanted, *PAIR) < _FEW * problem.grid.size
            if few and problem.cost is None:
                sure = objective.solve(
                    Arena.of(relation).only(lambda _: relation.reached[-1]), progress
                )
                if sure.winning == strategy.winning:
                    return sure
            more = wanted
            for _ in range(_MORE_PICKS if few else 0):
                more |= _picks(moves & ~more, relation)
        with progress.stage("abstract"):
            before = list(relation.reached)
            allowed = universe.engine.union(hold.allowed for hold in relation.holds)
            for stage in range(1, len(before)):
                due = (more if stage == 1 else wanted) & ~before[stage] & allowed
                relation.refine(due if few else due & before[stage - 1], stage)


def _picks(moves: Set, relation: SampledRelation) -> Set:
    """In each cell, one of the pairs that have had the most points."""
    universe, engine = relation.universe, relation.universe.engine
    for reached in reversed(relation.reached[1:-1]):
        moves &= reached | ~engine.and_exists(universe.input_levels, moves, reached)
    return engine.exists(universe.memory_levels, gentlest(universe, moves))
