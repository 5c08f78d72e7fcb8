"""Solvers that make a table of answers, which the model of the closed loop then judges."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from bddabs.abstraction.job import Job
from bddabs.abstraction.markov import MarkovModel
from bddabs.abstraction.mdp import require_fits
from bddabs.abstraction.ordering import plain_universe
from bddabs.control.holding import DONE, NO_INPUT
from bddabs.core.arrays import Ints
from bddabs.solvers.base import Odds, Solution, Solver
from bddabs.solvers.mdp.deadlines import useful_steps
from bddabs.solvers.mdp.evaluation import OwnEvaluation
from bddabs.solvers.mdp.optimum import Optimum
from bddabs.solvers.policy_table import PolicyTable
from bddabs.tasks.labelling import Monitored

_LONG_DEADLINE = 64


class TabularSolver(Solver):
    abstraction: MarkovModel

    def __init__(self, job: Job) -> None:
        self.job = job
        self.takes_chances = job.problem.by_chance
        require_fits(job.problem.pairs)
        with job.progress.stage("regions"):
            self.monitored = Monitored.of_cells(
                job.problem, job.task, plain_universe(job.problem.grid)
            )
        self.abstraction = MarkovModel(job)

    def solution(
        self, table: PolicyTable, facts: dict[str, Any], odds: Odds | None = None
    ) -> Solution:
        """`odds` are those of the best policy, where they are known."""
        job, problem, starts = self.job, self.job.problem, self.monitored.starts
        with job.progress.stage("policy"):
            table = table.trimmed()
            evaluation = OwnEvaluation(job, self.abstraction, self.monitored, table)
            # Where the task ends, runs show any stall that chance in the model would hide.
            trusts_chance = self.takes_chances or not problem.endless
            holds = evaluation.almost_surely if trusts_chance else evaluation.surely
        first = table.answers[0]
        if not (self.takes_chances or problem.start) and (holds & (first >= 0)).any():
            first[~holds] = NO_INPUT
        done, going = first[starts] == DONE, first[starts] >= 0
        claimed = starts if problem.start or not going.any() else starts[going]
        shortfall = None
        if not going.any() and not (done.any() if problem.start else done.all()):
            shortfall = (
                "no start has a chance"
                if problem.start
                else "no cell outside the goal has a chance"
            )
        odds = odds or evaluation.odds()
        if not problem.start and not done.all():
            odds = replace(odds, done=float(done.mean()), tried=float(going.mean()))
        with job.progress.stage("extract"):
            universe, strategy = table.strategy(problem, job.task.step_bound(problem.horizon))
        return Solution(
            universe, strategy, shortfall, evaluation.forecast(claimed, holds), odds, facts
        )


class MdpSolver(TabularSolver):
    """The policy with the greatest probability in the model."""

    def optimum(self, origins: Ints) -> tuple[Optimum, Odds]:
        model = self.abstraction
        optimum = Optimum(model.whole(), self.monitored, origins, self.job.progress)
        return optimum, optimum.odds(is_exact=model.is_exact, is_listed=model.is_listed)

    def _shorten_the_deadline(self) -> None:
        """A policy for a shorter one meets the task too. An exact model's bounds need all of it."""
        job, model = self.job, self.abstraction
        if job.task.deadline is None or job.task.deadline < _LONG_DEADLINE or model.is_listed:
            return
        mdp = model.whole()
        with job.progress.stage("solve"):
            steps = useful_steps(mdp, self.monitored.read[0], job.task.deadline, job.progress)
        task = replace(job.task, deadline=steps)
        self.monitored = Monitored.of_cells(job.problem, task, plain_universe(job.problem.grid))

    def solve(self) -> Solution:
        self._shorten_the_deadline()
        optimum, odds = self.optimum(np.arange(self.monitored.size))
        with self.job.progress.stage("policy"):
            table = optimum.table()
        return self.solution(table, optimum.facts(), odds)
