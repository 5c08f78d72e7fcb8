"""How much of the task a log covers, and which pairs to record next."""

from __future__ import annotations

from typing import Any

import numpy as np

from bddabs.abstraction.relation import Relation
from bddabs.solvers.base import Strategy
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.objective import Objective
from bddabs.space.grid import describe
from bddabs.symbolic.layout import PAIR, Role

_LISTED = 20


def coverage(objective: Objective, relation: Relation, strategy: Strategy) -> dict[str, Any]:
    """First to record are thin pairs whose rows so far all win; then any in the losing cells."""
    universe, engine, problem = objective.universe, objective.universe.engine, objective.problem
    needed = objective.needs_input & universe.valid(Role.INPUT)
    lacking = needed & ~relation.allowed & ~relation.forbidden["left_domain"]
    won = strategy.winning
    losing = objective.safe & ~won
    winners = losing & objective.product(Arena.of(relation)).holds[0].within(won)
    promising = engine.and_exists(
        universe.memory_levels, winners, relation.forbidden["too_few_rows"]
    )
    listed: list[int] = []
    for pairs in (promising, engine.exists(universe.memory_levels, losing) & ~promising):
        members = universe.members(pairs & lacking, *PAIR)
        ranks = np.linspace(0, members.count - 1, min(members.count, _LISTED - len(listed)))
        listed += members.select(ranks.astype(np.int64)).tolist()
    cells, inputs = np.divmod(np.array(listed, np.int64), problem.inputs.size)
    centres = problem.grid.centres(cells).T
    return {
        "needed_pairs": universe.count(needed, *PAIR),
        "lacking_pairs": universe.count(lacking, *PAIR),
        "record_next": [
            f"{describe(problem.grid.names, x, 6)} under {describe(problem.inputs.names, u, 6)}"
            for x, u in zip(centres, problem.inputs.table.T[inputs])
        ],
    }
