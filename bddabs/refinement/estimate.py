"""The cost of a spec's abstraction, scaled up from a second's work on random pairs or rows."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from bddabs.abstraction.methods import tables_of
from bddabs.abstraction.plan import Plan, plan_of
from bddabs.abstraction.points import root_seed
from bddabs.abstraction.sampler import Sampler
from bddabs.abstraction.stopping import stopping_rule
from bddabs.abstraction.structure import Group
from bddabs.abstraction.tables import Rows, Table
from bddabs.language.problem import Problem, Sampled
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source
from bddabs.native import Floats
from bddabs.plants import open_plant
from bddabs.refinement.certificate import runs_needed
from bddabs.work import Resources

_PROBE_SECONDS = 0.5
# For encoding one listed transition, and one table row of one axis: rough, from `specs/`.
_SECONDS = {"transition": 2e-7, "row": 7e-7}
_BYTES_WHILE_LISTED = {"transition": 50, "row": 80}
_BYTES_AS_NODES = {"transition": 4, "row": 20}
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
    certificate_runs: int


def estimate(spec: str | os.PathLike[str], *, seed: int = 0, jobs: int | None = None) -> Estimate:
    """Time the real plant on a small part of the work. A hopeless spec raises `LimitError`."""
    problem, jobs = read_problem(read_source(Path(spec))), Resources.of("", jobs, None, None).jobs
    plan = plan_of(problem)
    probe, unit = (_tables, "row") if plan.factored else (_pairs, "transition")
    seconds, calls, listed = probe(problem, plan, root_seed(seed), jobs)
    memory = psutil.Process().memory_info().rss + _ENGINE_BYTES + listed * _BYTES_AS_NODES[unit]
    return Estimate(
        cells=problem.grid.size,
        inputs=problem.inputs.size,
        pairs=problem.pairs,
        rows=plan.rows if plan.factored else None,
        plant_calls=round(calls),
        seconds=float(seconds + listed * _SECONDS[unit]),
        memory=round(memory + min(listed, _LISTED_AT_ONCE) * _BYTES_WHILE_LISTED[unit]),
        certificate_runs=runs_needed(problem.certify) if problem.certify else 0,
    )


def _pairs(problem: Problem, plan: Plan, seed: np.random.SeedSequence, jobs: int) -> Floats:
    plant, rng = open_plant(problem), np.random.default_rng(seed)
    assert isinstance(problem.abstraction, Sampled)
    rule = stopping_rule(problem.abstraction, problem.grid.size, problem.pairs)
    sampler = Sampler(problem, plant, rule, seed)

    def work(count: int) -> tuple[int, int]:
        found = sampler.sample(*np.divmod(rng.integers(plan.rows, size=count), problem.inputs.size))
        return found.plant_calls, len(found.successors)

    return _scaled(work, sampler.chunk, plan.rows, jobs if plant.thread_safe else 1)


def _tables(problem: Problem, plan: Plan, seed: np.random.SeedSequence, jobs: int) -> Floats:
    rng = np.random.default_rng(seed)

    def cost(group: Group, table: Table) -> Floats:
        def work(count: int) -> tuple[int, int]:
            ranges, calls = table.fill(Rows(problem, group, rng.integers(group.rows, size=count)))
            return calls, count * sum(map(len, ranges.values()))

        return _scaled(work, table.chunk, group.rows, jobs if table.thread_safe else 1)

    return np.sum(list(map(cost, plan.groups, tables_of(problem, plan, seed)[0])), axis=0)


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
