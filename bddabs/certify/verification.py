"""`verify`: where any policy meets the task, a certificate, and a run on which it does not."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.abstraction.markov import Model, model_of
from bddabs.abstraction.mdp import Mdp, require_fits
from bddabs.certify.certificate import Certificate, Starts, certify_once
from bddabs.certify.closed_loop import BROKEN, ClosedLoop, Decide, Driver
from bddabs.certify.judges import Ending
from bddabs.certify.policies import Act, Steered, as_batched, load_policy, of_controller
from bddabs.certify.simulation import Trajectory
from bddabs.control.controller import Controller
from bddabs.control.policy import DONE, NO_INPUT
from bddabs.control.storage import load_controller
from bddabs.core.arrays import Bools, Ints, offsets
from bddabs.core.errors import UsageError
from bddabs.core.resources import Resources
from bddabs.core.seeds import root_seed
from bddabs.language.problem import Certify, Problem, Sampled
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Labels
from bddabs.plants import open_plant
from bddabs.plants.base import Plant
from bddabs.solvers.mdp.analysis import Optimum
from bddabs.solvers.mdp.graphs import surely_recurring
from bddabs.solvers.tabular import Table, objection, starts_of, step_bound
from bddabs.space.grid import NOTHING
from bddabs.tasks.labelling import Cells, monitor_of

_SAMPLES_OF_A_CELL = 200
_SEARCH_RUNS, _SEARCH_BATCH = 2**15, 2**11


@dataclass(frozen=True)
class Verified:
    """`status` is "certified", "refuted" or "uncertified". `holds` has the grid's shape."""

    status: str
    holds: Bools
    certificate: Certificate | None
    counterexample: Trajectory | None
    report: dict[str, Any]


def verify(
    spec: str | os.PathLike[str],
    policy: Act | Controller | str | os.PathLike[str],
    *,
    batched: bool = False,
    seed: int = 0,
    **resources: Any,
) -> Verified:
    """`policy` is a function from a state to input values (from a batch, if `batched`), a
    controller, or the name of one: "file.py:function", "network.onnx" or "file.ctl"."""
    given = Resources.of(**resources)
    with given.memory_limit():
        problem = read_problem(read_source(Path(spec)))
        if isinstance(policy, str | os.PathLike):
            stored = Path(policy).suffix.lower() == ".ctl"
            policy = load_controller(policy) if stored else load_policy(policy, problem, batched)
        elif not isinstance(policy, Controller):
            policy = as_batched(policy, batched)
        if isinstance(policy, Controller) and (policy.grid, policy.inputs) != (
            problem.grid,
            problem.inputs,
        ):
            if (policy.grid.names, policy.inputs.names) != (
                problem.grid.names,
                problem.inputs.names,
            ):
                raise UsageError(f"{spec} and the controller differ in their states or inputs")
            policy = of_controller(policy)
        with given.progress.stage("compile"):
            plant = open_plant(problem, given)
        with contextlib.closing(plant):
            return _verify(problem, plant, policy, seed, given)


def _verify(
    problem: Problem, plant: Plant, policy: Act | Controller, seed: int, resources: Resources
) -> Verified:
    grid, progress, stated = problem.grid, resources.progress, problem.facts()
    model_seed, certificate_seed, search_seed = root_seed(seed).spawn(3)
    if isinstance(policy, Controller):
        require_fits(grid.size * policy.layout.memory.size)
        memories, places = np.indices((policy.layout.memory.size, grid.size))
        table = Table(
            *(a.reshape(places.shape) for a in policy.policy.at(places.ravel(), memories.ravel()))
        )
        driver = Driver.of(policy)._replace(bound=max(policy.steps, step_bound(problem)))
    else:
        table, driver = Table(*np.zeros((2, 1, grid.size), np.int64)), _watcher(problem)
        plant, problem = Steered(problem, plant, policy), replace(problem, inputs=NOTHING)
    settings = problem.abstraction if isinstance(problem.abstraction, Sampled) else Sampled()
    if not problem.noisy:  # only which successors occur matters
        problem = replace(
            problem, abstraction=replace(settings, samples=settings.samples or _SAMPLES_OF_A_CELL)
        )

    with progress.stage("abstract"):
        cells = Cells(problem)
        (monitor, letters), starts = cells.monitored(), cells.starts()
        pairs = np.arange(grid.size) * problem.inputs.size + table.answers
        used = np.unique(pairs[table.answers >= 0])
        model = model_of(problem, plant, used, model_seed, resources)
    chain = _chain(model, used.searchsorted(pairs), table)
    letters = np.append(np.tile(letters[:-2], len(table.answers)), letters[-2:])
    optimum = Optimum(chain, letters, monitor, np.arange(grid.size), progress)
    product = optimum.product
    holds = (
        optimum.lower == 1
        if problem.noisy
        else surely_recurring(product.mdp, product.accepting)[product.seeds]
    )

    loop, rng = ClosedLoop(problem, plant.finer(), driver), np.random.default_rng(search_seed)
    claimed = (
        starts if problem.start or problem.noisy else np.flatnonzero(holds & (product.seeds != 1))
    )
    claimed = claimed if len(claimed) else np.flatnonzero(holds)
    certificate, run, asked = None, None, problem.certify or Certify()
    reason: str | None = "the task holds from no cell"
    if len(claimed):
        begin, jobs = starts_of(problem, claimed), plant.threads(resources.jobs)
        certificate = certify_once(loop, begin, asked, certificate_seed, jobs, progress)
        reason = objection(
            replace(asked, demanded=asked.demanded or not problem.noisy), certificate
        )
        run = _failing_run(problem, loop, begin, rng) if certificate.failures else None
    with progress.stage("search"):
        if run is None and len(doubtful := starts[~holds[starts]]):
            run = _failing_run(problem, loop, starts_of(problem, doubtful), rng)
    if run and isinstance(plant, Steered) and len(run.inputs) and not grid.errors.any():
        run = replace(run, inputs=plant.inputs_at(run.states[:-1].T).T)
    refuted = run is not None and not problem.noisy and bool(reason or problem.start)
    status = "refuted" if refuted else "uncertified" if reason else "certified"
    report = {
        "status": status,
        "reason": reason or ("a run from the start set fails" if refuted else None),
        **stated,
        **(optimum.figures(starts) if problem.noisy else {}),
        "holding_cells": int(holds.sum()),
        "abstraction": model.facts,
        "transitions": len(model.choices.targets),
        "plant_calls": model.plant_calls,
        "steps": driver.bound,
        "certificate": certificate and asdict(certificate),
        "counterexample": run and run.as_data(),
        "seed": seed,
        "seconds": progress.seconds,
    }
    return Verified(status, holds.reshape(grid.shape), certificate, run, report)


def _watcher(problem: Problem) -> Driver:
    """A policy does not say when it is done, so a monitor of the true regions does."""
    names = [region.text for region in problem.task.regions]
    monitor = monitor_of(problem.task, Labels.all_over(names), may_end=problem.avoid is None)

    def begin(count: int) -> Decide:
        states = np.zeros(count, np.int64)

        def decide(runs: Ints, cells: Ints, inside: Sequence[Bools]) -> Ints:
            letters = sum(truth.astype(np.int64) << k for k, truth in enumerate(inside))
            states[runs] = now = monitor.following[states[runs], letters]
            return np.select([cells < 0, now == WON, now == LOST], [NO_INPUT, DONE, BROKEN], 0)

        return decide

    return Driver(begin, step_bound(problem))


def _chain(model: Model, choices: Ints, table: Table) -> Mdp:
    """A state for each memory and cell, with the one choice of the policy, or else a failure."""
    going, (memories, size) = table.answers.ravel() >= 0, table.answers.shape
    starts, places = model.choices.transitions_of(choices.ravel()[going])
    sizes, cells = np.ones(len(going), np.int64), model.choices.targets[places]
    sizes[going] = np.diff(starts)
    targets, chances = np.full(sizes.sum(), memories * size), np.ones(sizes.sum())
    later = table.later.ravel()[going].repeat(sizes[going])
    targets[going.repeat(sizes)] = np.where(cells < size, later * size + cells, memories * size)
    chances[going.repeat(sizes)] = model.choices.chances[places]
    return Mdp(np.arange(len(going) + 1), offsets(sizes), targets, chances).with_sinks()


def _failing_run(
    problem: Problem, loop: ClosedLoop, starts: Starts, rng: np.random.Generator
) -> Trajectory | None:
    """The shortest failing run of the first batch that has one."""
    for _ in range(_SEARCH_RUNS // _SEARCH_BATCH):
        (states, readings), samples = starts(rng, _SEARCH_BATCH), []
        for sample in loop.run(states, rng, readings):
            samples.append(sample)
            if len(failed := sample.runs[sample.endings > Ending.HORIZON]):
                return Trajectory.of(int(failed[0]), samples, problem.inputs)
    return None
