"""The cost of a spec's abstraction, scaled up from a second's work on random pairs or rows."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import psutil

from bddabs.abstraction.job import Job, open_job
from bddabs.abstraction.markov import MarkovModel
from bddabs.abstraction.mdp import require_fits
from bddabs.abstraction.methods import tables_of
from bddabs.abstraction.plan import Plan, plan_of
from bddabs.abstraction.sampled.points import ExtremePoints
from bddabs.abstraction.sampled.records import Records
from bddabs.abstraction.sampled.relation import LAZY_DEPTHS
from bddabs.abstraction.sampled.sampler import Sampler
from bddabs.abstraction.sampled.stopping import rule_of
from bddabs.abstraction.structure import Group
from bddabs.abstraction.tables import Rows, Table
from bddabs.certify.certificate import runs_needed
from bddabs.core.arrays import Floats
from bddabs.core.resources import Resources
from bddabs.language.problem import Problem, Sampled
from bddabs.language.reader import load_problem
from bddabs.plants.base import random_steps
from bddabs.plants.logs.steps import Steps

_PROBE_SECONDS = 0.5
# For encoding one listed transition, and one table row of one axis: rough, from `specs/`.
_SECONDS = {"transition": 2e-7, "row": 7e-7}
_BYTES_WHILE_LISTED = {"transition": 50, "row": 80}
_BYTES_AS_NODES = {"transition": 4, "row": 20}
# Where pairs are not tried: typical figures, from `specs/`.
_SUCCESSORS, _STAGES_OF_A_PAIR, _FINISHED_IN_A_CELL = 5, 1.4, 1.5
_LISTED_AT_ONCE = 2**22
_ENGINE_BYTES = 5 * 10**7


@dataclass(frozen=True)
class Estimate:
    """`seconds` and `memory` (in bytes) are for the abstraction. The fixed point comes on top."""

    cells: int
    inputs: int
    pairs: int
    rows: int | None  # of the tables, if the abstraction is factored
    plant_calls: int
    seconds: float
    memory: int
    seconds_per_call: float | None  # of a black box
    certificate_runs: int


def estimate(spec: str | os.PathLike[str], *, seed: int = 0, **resources: Any) -> Estimate:
    """Time the real plant on a small part of the work. A hopeless spec raises `LimitError`."""
    problem = load_problem(spec)
    with open_job(problem, Resources.of(**resources), seed) as job:
        if problem.noisy or job.task.stages is None:
            require_fits(problem.pairs)
            plan, probe, unit = Plan([], False, problem.pairs, False), _counts, "transition"
        else:
            plan = plan_of(problem)
            probe, unit = (_tables, "row") if plan.factored else (_pairs, "transition")
        runs = runs_needed(problem.certify) if problem.certify else 0
        log = job.plant.recorded()
        seconds, calls, listed = _log(problem, log) if log else probe(job, plan)
    memory = psutil.Process().memory_info().rss + _ENGINE_BYTES + listed * _BYTES_AS_NODES[unit]
    return Estimate(
        cells=problem.grid.size,
        inputs=problem.inputs.size,
        pairs=problem.pairs,
        rows=plan.rows if plan.factored else None,
        plant_calls=round(calls),
        seconds=float(seconds + listed * _SECONDS[unit]),
        memory=round(memory + min(listed, _LISTED_AT_ONCE) * _BYTES_WHILE_LISTED[unit]),
        seconds_per_call=job.plant.seconds_per_call,
        certificate_runs=runs,
    )


def _log(problem: Problem, log: Steps) -> Floats:
    """Its length is not known before it is read, so it is read."""
    began = time.perf_counter()
    steps = sum(len(pairs) for pairs, _ in log)
    return np.array([time.perf_counter() - began, 0, min(steps, _SUCCESSORS * problem.pairs)])


def _pairs(job: Job, plan: Plan) -> Floats:
    problem, plant = job.problem, job.plant
    rule, rng = rule_of(problem), np.random.default_rng(job.seed)
    extremes = ExtremePoints(plant, job.seed).count
    calls = plan.rows * (rule.fewest_points * _STAGES_OF_A_PAIR + extremes)
    if plan.lazy:
        finished = _FINISHED_IN_A_CELL * problem.grid.size
        calls = min(calls, plan.rows * LAZY_DEPTHS[0] + finished * calls / plan.rows)
    if plant.is_dear:  # too dear to finish pairs for a guess
        count = 8
        while count < min(plant.calls_in(_PROBE_SECONDS / 4), 2**16):
            count *= 4
            plant.step(*random_steps(problem, count), rng)
        return np.array([calls / plant.calls_in(1), calls, _SUCCESSORS * plan.rows])
    sampler = Sampler(plant, rule, job.seed)

    def work(count: int) -> tuple[int, int]:
        found = sampler.sample(Records.blank(rng.integers(plan.rows, size=count)))
        allowed = int(np.count_nonzero(found.found))
        return int(found.calls.sum()) + extremes * allowed, len(found.outcomes)

    eager = _scaled(work, sampler.chunk(), plan.rows, job.resources.jobs)
    return eager * [calls / eager[1], calls / eager[1], 1] if plan.lazy else eager


def _counts(job: Job, plan: Plan) -> Floats:
    points = MarkovModel(job).points_for(plan.rows, compares=True)
    fixed = replace(job, problem=replace(job.problem, abstraction=Sampled(samples=points)))
    rng = np.random.default_rng(job.seed)

    def work(count: int) -> tuple[int, int]:
        model = MarkovModel(fixed)
        choices = model.choices(np.sort(rng.choice(plan.rows, count, replace=False)))
        return model.plant_calls, len(choices.targets)

    return _scaled(work, 2**14, plan.rows, 1)


def _tables(job: Job, plan: Plan) -> Floats:
    problem, jobs, rng = job.problem, job.resources.jobs, np.random.default_rng(job.seed)

    def cost(group: Group, table: Table) -> Floats:
        def work(count: int) -> tuple[int, int]:
            periods, calls = table.fill(Rows(problem, group, rng.integers(group.rows, size=count)))
            parts = (len(ends) + len(path) for ranges in periods for ends, path in ranges.values())
            return calls, count * sum(parts)

        began = time.perf_counter()
        table.prepare(jobs)
        shared = np.array([time.perf_counter() - began, 0, 0])
        return shared + _scaled(work, table.chunk, group.rows, jobs if table.thread_safe else 1)

    return np.sum(list(map(cost, plan.groups, tables_of(job.plant, plan, job.seed)[0])), axis=0)


def _scaled(work: Callable[[int], tuple[int, int]], chunk: int, total: int, jobs: int) -> Floats:
    """Seconds, plant calls and listed items for `total`, from batches that grow to a `chunk`."""
    count = 1
    while True:
        began = time.perf_counter()
        calls, listed = work(count)
        seconds = time.perf_counter() - began
        if seconds > _PROBE_SECONDS or count >= min(chunk, total):
            threads = min(jobs, -(-total // chunk))
            return np.array([seconds / threads, calls, listed]) * total / count
        count = min(3 * count, chunk, total)
