"""Each controller that a solver gives, against the plant. Failed runs teach the abstraction."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from bddabs.abstraction.base import Abstraction
from bddabs.abstraction.job import Job
from bddabs.certify.certificate import ATTEMPTS, SHIELDED
from bddabs.certify.certifier import Certifier
from bddabs.certify.closed_loop import Driver
from bddabs.certify.guarantee import Evidence
from bddabs.control.controller import Controller
from bddabs.plants.starts import starts_of
from bddabs.solvers.base import Solution


class Examiner:
    def __init__(self, job: Job, abstraction: Abstraction) -> None:
        self._job = job
        self._abstraction = abstraction
        self._repairs = 0

    @cached_property
    def _certifier(self) -> Certifier:
        attempts = ATTEMPTS if self._abstraction.can_learn else 1
        return Certifier(self._job, attempts)

    def examined(self, evidence: Evidence, controller: Controller, solution: Solution) -> Evidence:
        problem, certifier, abstraction = self._job.problem, self._certifier, self._abstraction
        loops = certifier.loops(Driver.of(controller))
        # Only a game that was sampled allows inputs that neither a proof nor these runs cover.
        if problem.shields and abstraction.can_learn and controller.inputs.size > 1:
            loops[SHIELDED] = certifier.shielded_loop(controller)
        claimed = solution.universe.members(solution.claimed)
        starts = starts_of(problem, claimed.select, claimed.count)
        return certifier.certify(
            evidence, loops, starts, abstraction if abstraction.needs_audit else None
        )

    def repaired(self, evidence: Evidence) -> bool:
        """Whether a trial failed, and its runs taught the abstraction something."""
        trials = evidence.certificate.trials if evidence.certificate else ()
        if all(trial.risk <= evidence.settings.risk for trial in trials):
            return False
        if not (
            self._certifier.may_try_again
            and self._abstraction.learn(self._certifier.findings.transitions)
        ):
            return False
        self._repairs += 1
        return True

    def after_repairs(self, evidence: Evidence) -> Evidence:
        if not self._repairs:
            return evidence
        when = "once the transitions that failed closed-loop runs showed are added"
        return replace(evidence, shortfall=f"{evidence.shortfall}, {when}")
