"""`verify`: where any policy meets the task, a certificate, and a run on which it does not."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bddabs.abstraction.job import Job, open_job
from bddabs.abstraction.markov import MarkovModel
from bddabs.abstraction.mdp import require_fits
from bddabs.abstraction.ordering import plain_universe
from bddabs.certify.certificate import Certificate, runs_needed
from bddabs.certify.certifier import Certifier
from bddabs.certify.closed_loop import BROKEN, ClosedLoop, Decide, Driver
from bddabs.certify.guarantee import Evidence, Guarantee, decide
from bddabs.certify.judges import Ending, Seen
from bddabs.certify.networks import Network
from bddabs.certify.policies import Law, law_of, law_of_controller, load_policy
from bddabs.certify.reporting import report_of, unreachable_avoid
from bddabs.certify.simulation import Trajectory
from bddabs.certify.steered import Steered
from bddabs.control.controller import Controller
from bddabs.control.holding import DONE, NO_INPUT
from bddabs.control.storage import load_controller
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import UsageError
from bddabs.core.resources import Resources
from bddabs.core.seeds import stream
from bddabs.language.problem import Problem
from bddabs.language.reader import load_problem
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Labels
from bddabs.plants.starts import starts_of
from bddabs.solvers.base import Forecast, Odds
from bddabs.solvers.mdp.evaluation import Evaluation
from bddabs.solvers.policy_table import PolicyTable
from bddabs.tasks.labelling import Monitored

_SEARCH_RUNS, _SEARCH_BATCH, _LONG_RUNS = 2**15, 2**11, 2**9
_LONGER = 10  # times the horizon, in the search for a run that fails an endless task
_PARKED = 1e-6  # of a cell, over the second half of a run


@dataclass(frozen=True)
class Verified:
    """`status` is certified, measured, refuted or uncertified. `holds` has the grid's shape."""

    guarantee: Guarantee
    holds: Bools
    counterexample: Trajectory | None
    report: dict[str, Any]

    @property
    def status(self) -> str:
        return self.guarantee.status.value

    @property
    def certificate(self) -> Certificate | None:
        return self.guarantee.certificate


def verify(
    spec: str | os.PathLike[str],
    policy: Callable[..., Any] | Controller | str | os.PathLike[str],
    *,
    batched: bool = False,
    observe: str | None = None,
    actions: str | None = None,
    seed: int = 0,
    **resources: Any,
) -> Verified:
    """`policy` is a function from a state to input values (from a batch, if `batched`), a class of
    such functions with memory, a controller, or the name of one: "file.py:function",
    "network.onnx" or "file.ctl". For a network, `observe` has the expressions that it takes, and
    `actions` what its output means, where that is not plain."""
    is_network = isinstance(policy, str | os.PathLike) and Path(policy).suffix.lower() == ".onnx"
    if (observe or actions) and not is_network:
        raise UsageError("--observe and --actions are for an ONNX network")
    given = Resources.of(**resources)
    with given.memory_limit():
        problem = load_problem(spec, given.progress).with_runs()
        with open_job(problem, given, seed) as job:
            facts = problem.facts() | unreachable_avoid(job)
            if is_network:
                network = Network(Path(str(policy)), job.plant, observe, actions)
                policy, batched, facts["network"] = network, True, network.reading
            found = _Verification(job, _loaded(policy, problem, batched)).verified()
    return replace(found, report=found.report | facts)


def _loaded(policy: Any, problem: Problem, batched: bool) -> Law | Controller:
    if isinstance(policy, str | os.PathLike):
        if Path(policy).suffix.lower() != ".ctl":
            return load_policy(policy, batched)
        policy = load_controller(policy)
    if not isinstance(policy, Controller):
        return law_of(policy, batched)
    if (policy.grid, policy.inputs) == (problem.grid, problem.inputs):
        return policy
    if (policy.grid.names, policy.inputs.names) != (problem.grid.names, problem.inputs.names):
        raise UsageError(
            f"{problem.source.name} and the controller differ in their states or inputs"
        )
    return law_of_controller(policy)


class _Prospect(NamedTuple):
    """What is expected of a policy before it is certified."""

    holds: Bools
    claimed: Ints  # the cells from which runs are tried
    forecast: Forecast
    odds: Odds
    never: Bools  # the cells from which no run of the model succeeds
    failing_run: Trajectory | None = None


class _Verification:
    def __init__(self, job: Job, policy: Law | Controller) -> None:
        size, bound = job.problem.grid.size, job.task.step_bound(job.problem.horizon)
        self._steered: Steered | None = None
        self._table: PolicyTable | None = None  # None if no model can hold the policy's memory
        if isinstance(policy, Controller):
            self._table = _table_of(policy)
            self._driver = Driver.of(policy)._replace(bound=max(policy.steps, bound))
        else:
            self._steered = Steered(job.plant, policy)
            if policy.has_memory and not job.problem.start:
                raise UsageError(
                    "a policy with memory is verified from a start set; add 'start ...'"
                )
            self._steered.probe()
            if not policy.has_memory:
                self._table = PolicyTable(*np.zeros((2, 1, size), np.int64))
            self._driver = _watcher(job, bound)
            job = replace(job, problem=self._steered.problem, plant=self._steered)
        self._job = job
        require_fits(size)
        with job.progress.stage("regions"):
            self._monitored = Monitored.of_cells(
                job.problem, job.task, plain_universe(job.problem.grid)
            )
        self._model = MarkovModel(job)
        self._certifier = Certifier(job)
        self._loops = self._certifier.loops(self._driver)
        self._rng = stream(job.certificate_seed, 0)

    def verified(self) -> Verified:
        job, problem, starts = self._job, self._job.problem, self._monitored.starts
        prospect = self._by_model(self._table) if self._table else self._by_long_runs()
        evidence = Evidence(
            takes_chances=problem.by_chance,
            acceptance=job.task.acceptance,
            forecast=prospect.forecast,
            settings=self._certifier.settings,
        )
        run = prospect.failing_run
        if len(prospect.claimed):
            evidence = self._certified(evidence, prospect.claimed)
        if run is None and evidence.certificate:
            failed = [trial.kind for trial in evidence.certificate.trials if trial.failures]
            run = self._search(failed, prospect.claimed)
        is_claimed = bool(run or problem.start or not len(prospect.claimed))
        if run is None and len(doubtful := starts[~prospect.holds[starts]]):
            run = self._search(self._loops, doubtful, longer=not problem.by_chance)

        if run and is_claimed and not problem.by_chance and self._is_final(run, prospect):
            guarantee = decide(evidence)
            if problem.start or not guarantee.succeeded:
                why = guarantee.reason or "a run from the start set fails"
                evidence = replace(evidence, refutation=why)
        guarantee = decide(evidence)
        report = {
            **guarantee.facts(),
            **report_of(job, self._model, evidence, prospect.odds if problem.by_chance else None),
            "holding_cells": int(prospect.holds.sum()),
            "has_model": self._table is not None,
            "steps": self._driver.bound,
            "counterexample": run and run.as_data(),
        }
        return Verified(guarantee, prospect.holds.reshape(problem.grid.shape), run, report)

    def _by_model(self, table: PolicyTable) -> _Prospect:
        problem, starts = self._job.problem, self._monitored.starts
        evaluation = Evaluation(self._job, self._model, self._monitored, table)
        going = starts[self._monitored.read[0, starts] != WON]
        if problem.by_chance:
            holds, claimed = evaluation.almost_surely, starts
        else:
            holds = evaluation.surely
            is_enough = holds[starts].all() if problem.start else holds[going].any()
            if not (is_enough or problem.endless):  # runs show any stall that chance would hide
                holds = evaluation.almost_surely
            claimed = starts if problem.start or not len(going) else going[holds[going]]
        where = "no cell outside the goal" if holds.any() else "no cell"
        forecast = Forecast(0, f"the model shows that the task holds from {where}")
        if len(claimed):
            forecast = evaluation.forecast(claimed, holds)
        return _Prospect(holds, claimed, forecast, evaluation.odds(), evaluation.never)

    def _by_long_runs(self) -> _Prospect:
        """No model holds a policy's memory, so runs far past the horizon stand in for one."""
        problem, task, starts = self._job.problem, self._job.task, self._monitored.starts
        forecast, run = Forecast(), None
        if not task.acceptance.runs_can_judge and (problem.by_chance or not task.stages):
            forecast = Forecast(
                0, "runs cannot judge this task, and no model holds the policy's memory"
            )
        elif problem.endless and not problem.by_chance:
            run = self._search(self._loops, starts, longer=True)
            if run is not None:
                forecast = Forecast(0, f"a run fails within {_LONGER} times the horizon")
        holds = np.zeros(problem.grid.size, bool)
        holds[starts] = forecast.probability == 1
        odds = Odds(0, 1, 0, len(starts), is_exact=False, is_listed=False)
        return _Prospect(holds, starts, forecast, odds, np.zeros_like(holds), run)

    def _certified(self, evidence: Evidence, claimed: Ints) -> Evidence:
        audited = self._model if self._table and self._model.needs_audit else None
        starts = starts_of(self._job.problem, claimed.take, len(claimed))
        return self._certifier.certify(evidence, self._loops, starts, audited)

    def _search(
        self, kinds: Iterable[str], cells: Ints, *, longer: bool = False
    ) -> Trajectory | None:
        """The shortest failing run of the first batch that has one."""
        problem = self._job.problem
        starts = starts_of(problem, cells.take, len(cells))
        with self._job.progress.stage("search"):
            for kind in kinds:
                loop = copy.copy(self._loops[kind])
                runs = min(_SEARCH_RUNS, runs_needed(self._certifier.settings))
                if longer and problem.endless:
                    loop.steps *= _LONGER
                    runs = min(_LONG_RUNS, runs)
                size = min(runs, _SEARCH_BATCH, loop.plant.runs_at_once)
                for done in range(0, runs, size):
                    self._job.progress.advance(done, runs)
                    if run := self._failing_run(loop, *starts(self._rng, size)):
                        return run
        return None

    def _failing_run(
        self, loop: ClosedLoop, states: Floats, readings: Floats | None
    ) -> Trajectory | None:
        problem, samples = self._job.problem, []
        for sample in loop.run(states, self._rng, readings):
            samples.append(sample)
            if len(failed := sample.runs[sample.endings > Ending.HORIZON]):
                run = Trajectory.of(int(failed[0]), samples, problem.inputs)
                if self._steered and len(run.inputs) and not problem.grid.errors.any():
                    return replace(run, inputs=self._steered.inputs_along(run.states[:-1]))
                return run
        return None

    def _is_final(self, run: Trajectory, prospect: _Prospect) -> bool:
        """A run that is only late refutes nothing, unless it is parked or the model sees no way."""
        grid = self._job.problem.grid
        is_late = run.ending in (Ending.TOO_LATE, Ending.UNSETTLED, Ending.UNVISITED)
        if not is_late or self._job.task.deadline is not None:
            return True
        moved = np.ptp(run.states[len(run.states) // 2 :], axis=0) / grid.pitches
        return bool((moved <= _PARKED).all() or prospect.never[grid.locate(run.states[:1].T)[0]])


def _table_of(controller: Controller) -> PolicyTable:
    shape = controller.memories, controller.grid.size
    require_fits(math.prod(shape))
    memories, cells = np.indices(shape).reshape(2, -1)
    answers, later = controller.policy.at(cells, memories)
    return PolicyTable(answers.reshape(shape), later.reshape(shape))


def _watcher(job: Job, bound: int) -> Driver:
    """A policy does not say when it is done, so a monitor of the true regions does."""
    labels = Labels.all_over([region.text for region in job.problem.requirement.regions])
    monitor = job.task.monitor(labels)

    def begin(count: int, rng: np.random.Generator) -> Decide:
        states = np.zeros(count, np.int64)

        def watch(seen: Seen) -> Ints:
            letters = seen.touched * labels.count
            for k, truth in enumerate(seen.inside):
                letters += truth.astype(np.int64) << k
            states[seen.runs] = now = monitor.following[states[seen.runs], letters]
            return np.select([seen.cells < 0, now == WON, now == LOST], [NO_INPUT, DONE, BROKEN], 0)

        return watch

    return Driver(begin, bound)
