"""The one pipeline: abstract, solve, certify, and refine until the certificate holds.

Most runs need neither learning, MDPs nor an explanation, so those are imported on use.
"""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace
from typing import Any

from bddabs.abstraction.job import Job, open_job
from bddabs.abstraction.plan import with_holds
from bddabs.abstraction.sampled.points import Distribution
from bddabs.certify.examiner import Examiner
from bddabs.certify.guarantee import Evidence
from bddabs.core.errors import LimitError
from bddabs.core.resources import Resources
from bddabs.language.problem import Certify, Problem
from bddabs.language.reader import load_problem
from bddabs.result import Result
from bddabs.solvers.base import Solver
from bddabs.solvers.extraction import extract
from bddabs.solvers.games.solver import GameSolver


def synthesize(
    spec: str | os.PathLike[str],
    *,
    seed: int = 0,
    sampler: Distribution | None = None,
    **resources: Any,
) -> Result:
    """Build and certify a controller for the spec file.

    `sampler(rng, low, high)` replaces the uniform distribution inside a cell: given corners of
    shape (batch, n), it returns one independent point for each row. The controller does not depend
    on the `resources`: `engine`, `jobs`, `memory` (in GB), `scheduler`, `patience`, `store` (a
    folder for samples) and `progress`.
    """
    given = Resources.of(**resources)
    with given.memory_limit():
        return _synthesized(load_problem(spec, given.progress), given, seed, sampler)


def learn(
    spec: str | os.PathLike[str],
    *,
    method: str | None = None,
    shaping: bool = False,
    steps: int | None = None,
    discount: float | None = None,
    exploration: float = 0.1,
    seed: int = 0,
    **resources: Any,
) -> Result:
    """Learn a controller by stepping the plant, and certify it. `report["curve"]` has its progress.

    `method` is "q" (Q-learning on the product), "crm" (with each step replayed from every state of
    the task) or "hrm" (options); by default "crm" for a machine, and else "q".
    `resources` are as for `synthesize`.
    """
    from bddabs.solvers.learning.training import LearningSolver, Lesson

    lesson = Lesson(method, shaping, steps, discount, exploration)
    given = Resources.of(**resources)
    with given.memory_limit():
        problem = load_problem(spec, given.progress).with_runs()
        with open_job(problem, given, seed) as job:
            return solve_and_certify(job, LearningSolver(job, lesson))


def _synthesized(
    problem: Problem, resources: Resources, seed: int, sampler: Distribution | None
) -> Result:
    result, solver = _attempt(problem, resources, seed, sampler)
    if not (result.solution.shortfall and isinstance(solver, GameSolver)):
        return result
    # Holds cure a region that stalls, not one that still grows at the deadline.
    stalled = result.report["steps"] != problem.requirement.deadline
    if stalled and (held := with_holds(problem, sampler is not None)):
        with contextlib.suppress(LimitError):
            if (better := _attempt(held, resources, seed, sampler)[0]).succeeded:
                return better
            result.report["holds_tried"] = list(held.holds)

    from bddabs.explain.explanation import TOO_LARGE, explainer

    if not solver.abstraction.lists_pairs:
        return replace(result, explainer=lambda seconds: TOO_LARGE)

    def solves(variant: Problem, rest: Resources) -> bool:
        return _attempt(variant, rest, seed, sampler)[0].succeeded

    return replace(result, explainer=explainer(solver, result.solution.strategy, resources, solves))


def _attempt(
    problem: Problem, resources: Resources, seed: int, sampler: Distribution | None
) -> tuple[Result, Solver]:
    with open_job(problem, resources, seed, sampler) as job:
        solver: Solver
        if problem.noisy:
            from bddabs.solvers.tabular import MdpSolver

            solver = MdpSolver(job)
        else:
            solver = GameSolver(job)
        return solve_and_certify(job, solver), solver


def solve_and_certify(job: Job, solver: Solver) -> Result:
    """For games, MDPs and learners alike."""
    problem, abstraction = job.problem, solver.abstraction
    known = Evidence(
        proves=abstraction.proves,
        from_log=job.plant.recorded() is not None,
        takes_chances=solver.takes_chances,
        acceptance=job.task.acceptance,
        settings=problem.certify or Certify(),
    )
    examiner = Examiner(job, abstraction)
    while True:
        solution = solver.solve()
        evidence = replace(known, shortfall=solution.shortfall, forecast=solution.forecast)
        if solution.shortfall:
            return Result.of(job, abstraction, solution, None, examiner.after_repairs(evidence))
        with job.progress.stage("extract"):
            controller = extract(solution.universe, solution.strategy, problem.source, solver.cost)
        if problem.certify:
            evidence = examiner.examined(evidence, controller, solution)
        if not examiner.repaired(evidence):
            return Result.of(job, abstraction, solution, controller, evidence)
