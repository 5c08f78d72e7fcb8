"""The cost of a spec's abstraction, scaled up from a second's work on random pairs or rows."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from bddabs.abstraction.markov import model_of, sampling_facts
from bddabs.abstraction.mdp import require_fits
from bddabs.abstraction.methods import tables_of
from bddabs.abstraction.plan import Plan, plan_of
from bddabs.abstraction.sampled.records import Records
from bddabs.abstraction.sampled.relation import LAZY_DEPTHS
from bddabs.abstraction.sampled.sampler import Sampler
from bddabs.abstraction.sampled.stopping import rule_of
from bddabs.abstraction.structure import Group
from bddabs.abstraction.tables import Rows, Table
from bddabs.certify.certificate import runs_needed
from bddabs.core.arrays import Floats
from bddabs.core.resources import Resources
from bddabs.core.seeds import root_seed
from bddabs.language.problem import Log, Problem, Sampled
from bddabs.language.reader import read_problem
from bddabs.language.requirements import Ltl, Rewards
from bddabs.language.syntax import read_source
from bddabs.plants import open_plant
from bddabs.plants.base import Plant, random_steps
from bddabs.plants.black_box.plant import BlackBox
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
    problem, given = read_problem(read_source(Path(spec))), Resources.of(**resources)
    if problem.noisy or isinstance(problem.task, Ltl | Rewards):
        require_fits(problem.pairs)
        plan, probe, unit = Plan([], False, problem.pairs, False), _counts, "transition"
    else:
        plan = plan_of(problem)
        probe, unit = (_tables, "row") if plan.factored else (_pairs, "transition")
    runs, each = runs_needed(problem.certify) if problem.certify else 0, None
    if isinstance(problem.plant, Log):
        seconds, calls, listed = _log(problem, problem.plant)
    else:
        with contextlib.closing(open_plant(problem, given)) as plant:
            seconds, calls, listed = probe(problem, plan, plant, root_seed(seed), given.jobs)
        each = plant.seconds_per_call if isinstance(plant, BlackBox) else None
    memory = psutil.Process().memory_info().rss + _ENGINE_BYTES + listed * _BYTES_AS_NODES[unit]
    return Estimate(
        cells=problem.grid.size,
        inputs=problem.inputs.size,
        pairs=problem.pairs,
        rows=plan.rows if plan.factored else None,
        plant_calls=round(calls),
        seconds=float(seconds + listed * _SECONDS[unit]),
        memory=round(memory + min(listed, _LISTED_AT_ONCE) * _BYTES_WHILE_LISTED[unit]),
        seconds_per_call=each,
        certificate_runs=runs,
    )


def _log(problem: Problem, log: Log) -> Floats:
    """Its length is not known before it is read, so it is read."""
    began = time.perf_counter()
    steps = sum(len(pairs) for pairs, _ in Steps(problem, log))
    return np.array([time.perf_counter() - began, 0, min(steps, _SUCCESSORS * problem.pairs)])


def _pairs(
    problem: Problem, plan: Plan, plant: Plant, seed: np.random.SeedSequence, jobs: int
) -> Floats:
    rule, rng = rule_of(problem), np.random.default_rng(seed)
    calls = plan.rows * rule.fewest_points * _STAGES_OF_A_PAIR
    if plan.lazy:
        finished = _FINISHED_IN_A_CELL * problem.grid.size
        calls = min(calls, plan.rows * LAZY_DEPTHS[0] + finished * calls / plan.rows)
    if isinstance(plant, BlackBox):  # too dear to finish pairs for a guess
        count = 8
        while count * plant.seconds_per_call < _PROBE_SECONDS / 4 and count < 2**16:
            plant.step(*random_steps(problem, count := 4 * count), rng)
        return np.array(
            [calls * plant.seconds_per_call / plant.width, calls, _SUCCESSORS * plan.rows]
        )
    sampler = Sampler(problem, plant, rule, seed)

    def work(count: int) -> tuple[int, int]:
        found = sampler.sample(Records.blank(rng.integers(plan.rows, size=count)))
        return int(found.calls.sum()), len(found.outcomes)

    eager = _scaled(work, sampler.chunk(), plan.rows, jobs)
    return eager * [calls / eager[1], calls / eager[1], 1] if plan.lazy else eager


def _counts(
    problem: Problem, plan: Plan, plant: Plant, seed: np.random.SeedSequence, jobs: int
) -> Floats:
    points = sampling_facts(problem, plant, plan.rows)["samples_per_pair"]
    fixed, rng = replace(problem, abstraction=Sampled(samples=points)), np.random.default_rng(seed)

    def work(count: int) -> tuple[int, int]:
        pairs = np.sort(rng.choice(plan.rows, count, replace=False))
        model = model_of(fixed, plant, pairs, seed, Resources.of(jobs=jobs))
        return model.plant_calls, len(model.choices.targets)

    return _scaled(work, 2**14, plan.rows, 1)


def _tables(
    problem: Problem, plan: Plan, plant: Plant, seed: np.random.SeedSequence, jobs: int
) -> Floats:
    rng = np.random.default_rng(seed)

    def cost(group: Group, table: Table) -> Floats:
        def work(count: int) -> tuple[int, int]:
            ranges, calls = table.fill(Rows(problem, group, rng.integers(group.rows, size=count)))
            return calls, count * sum(map(len, ranges.values()))

        return _scaled(work, table.chunk, group.rows, jobs if table.thread_safe else 1)

    return np.sum(list(map(cost, plan.groups, tables_of(problem, plan, seed, plant)[0])), axis=0)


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
