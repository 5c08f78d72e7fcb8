"""The trials behind a certificate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from bddabs.abstraction.base import Abstraction
from bddabs.abstraction.job import Job
from bddabs.certify.agents import shielded_agents
from bddabs.certify.certificate import (
    HELD,
    SHIELDED,
    UNIFORM,
    Certificate,
    Trial,
    failure_bound,
    runs_needed,
)
from bddabs.certify.closed_loop import ClosedLoop, Driver, HeldDisturbances
from bddabs.certify.guarantee import Evidence
from bddabs.certify.runs import Findings, Keep, run_trial
from bddabs.control.controller import Controller
from bddabs.core.seeds import branch
from bddabs.language.problem import Certify
from bddabs.plants.extremes import at_their_ends, disturbance_ends
from bddabs.plants.starts import Starts


class Certifier:
    """Certifies one controller after another. Each trial has its own share of delta."""

    def __init__(self, job: Job, attempts: int = 1) -> None:
        self._problem = job.problem
        self._seed = job.certificate_seed
        self._resources = job.resources
        self._attempts = attempts
        self.settings = job.problem.certify or Certify()
        self._runs = runs_needed(self.settings)
        with job.progress.stage("compile"):
            self._plant = job.plant.finer()
            self._ends = at_their_ends(self._problem, disturbance_ends(job.plant))
        self._calls = 0
        self.attempt = 0
        self.findings = Findings()  # of the latest attempt

    @property
    def may_try_again(self) -> bool:
        return self.attempt < self._attempts

    def loops(self, driver: Driver) -> dict[str, ClosedLoop]:
        loops = {UNIFORM: ClosedLoop(self._plant, driver)}
        if self._problem.adversarial:
            loops[HELD] = ClosedLoop(self._plant, driver, HeldDisturbances(self._ends, share=1))
        return loops

    def shielded_loop(self, controller: Controller) -> ClosedLoop:
        holding = HeldDisturbances(self._ends, share=0.5) if self._problem.adversarial else None
        return ClosedLoop(self._plant, shielded_agents(controller), holding)

    def certify(
        self,
        evidence: Evidence,
        loops: Mapping[str, ClosedLoop],
        starts: Starts,
        audited: Abstraction | None = None,
    ) -> Evidence:
        """`evidence` with a certificate, and with whatever contradicts the `audited` model.

        Where another attempt may follow, the trials end with the first that fails.
        """
        self.attempt += 1
        delta = self.settings.delta / self._attempts / len(loops)
        keep = Keep.EVERY_STEP if audited else Keep.NOTHING
        if self.may_try_again:
            keep = Keep.FAILED_RUNS
        self.findings, trials = Findings(), []
        for number, (kind, loop) in enumerate(loops.items()):
            seed = branch(self._seed, self.attempt, *([number] if number else []))
            with self._resources.progress.stage("certify"):
                found = run_trial(loop, starts, self._runs, keep, seed, self._resources)
            self.findings += found
            risk = failure_bound(found.failures, self._runs, delta)
            trials.append(Trial(kind, self._runs, found.failures, risk))
            if risk > self.settings.risk and self.may_try_again:
                break
        self._calls += self.findings.plant_calls
        own = [trial for trial in trials if trial.kind != SHIELDED] or trials
        worst = max(own, key=lambda trial: trial.risk)
        certificate = Certificate(
            runs=worst.runs,
            failures=worst.failures,
            risk=worst.risk,
            delta=self.settings.delta,
            steps=next(iter(loops.values())).steps,
            attempts=self.attempt,
            plant_calls=self._calls,
            trials=tuple(trials),
        )
        contradiction = None
        if audited:
            contradiction = audited.contradiction(self.findings.transitions, self.findings.counts)
        return replace(evidence, certificate=certificate, contradiction=contradiction)
