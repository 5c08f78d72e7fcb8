"""The solver for a relation: the controller picks an input, and an opponent its successor."""

from __future__ import annotations

from typing import Any

from bddabs.abstraction.engines import open_universe
from bddabs.abstraction.job import Job
from bddabs.abstraction.methods import relation_of
from bddabs.abstraction.plan import plan_of
from bddabs.abstraction.relation import Relation
from bddabs.abstraction.sampled.relation import SampledRelation
from bddabs.solvers.base import Solution, Solver
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.coverage import coverage
from bddabs.solvers.games.lazy import solve_lazily
from bddabs.solvers.games.objective import Objective, memory_of


class GameSolver(Solver):
    abstraction: Relation

    def __init__(self, job: Job) -> None:
        problem = job.problem
        self.cost = problem.cost
        self._progress = job.progress
        memory = memory_of(problem, job.task)
        plan = plan_of(problem, job.distribution is not None)
        with job.progress.stage("regions"):
            universe = open_universe(job, plan, memory)
            self.objective = Objective.of(problem, job.task, universe)
        with job.progress.stage("abstract"):
            needed, watched = self.objective.needs_input, self.objective.watched
            self.abstraction = relation_of(job, plan, universe, needed, watched)

    def solve(self) -> Solution:
        objective, relation = self.objective, self.abstraction
        if isinstance(relation, SampledRelation) and len(relation.depths) > 1:
            strategy = solve_lazily(objective, relation, self._progress)
        else:
            with self._progress.stage("solve"):
                strategy = objective.solve(Arena.of(relation), self._progress)
        facts: dict[str, Any] = {"engine": objective.universe.engine.name}
        if "too_few_rows" in relation.forbidden:
            facts["coverage"] = coverage(objective, relation, strategy)
        return Solution(objective.universe, strategy, objective.shortfall(strategy), facts=facts)
