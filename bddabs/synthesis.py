"""The whole flow: spec, transitions, fixed point, controller, certificate."""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from bddabs.abstraction.logged import from_log
from bddabs.abstraction.methods import tabulate
from bddabs.abstraction.ordering import open_universe
from bddabs.abstraction.plan import plan_of
from bddabs.abstraction.sampled.points import Distribution
from bddabs.abstraction.sampled.relation import Sampling
from bddabs.certify.repair import solve_and_certify
from bddabs.core.resources import Resources
from bddabs.core.seeds import root_seed
from bddabs.explain.explanation import explainer
from bddabs.language.problem import Log, Opaque, Problem
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source
from bddabs.plants import open_plant
from bddabs.result import Result
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.objective import Objective
from bddabs.solvers.mdp.analysis import Analysis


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
        with given.progress.stage("read"):
            problem = read_problem(read_source(Path(spec)))
        return solve(problem, given, seed, sampler)


def solve(
    problem: Problem, resources: Resources, seed: int, sampler: Distribution | None
) -> Result:
    if problem.noisy:
        with Analysis(problem, seed, resources, everywhere=True) as analysis:
            return Result.of_table(analysis.certified())
    jobs, progress = resources.jobs, resources.progress
    sampling_seed, certificate_seed = root_seed(seed).spawn(2)
    plan = plan_of(problem, sampler is not None)
    with progress.stage("regions"):
        universe = open_universe(problem, plan.groups, resources)
        objective = Objective.of(problem, universe)
    plant = sampling = None
    if not isinstance(problem.plant, Log) and (
        problem.certify or isinstance(problem.plant, Opaque)
    ):
        with progress.stage("compile"):
            plant = open_plant(problem, resources)
    with contextlib.closing(plant) if plant else contextlib.nullcontext():
        with progress.stage("abstract"):
            if isinstance(problem.plant, Log):
                abstraction = from_log(problem, problem.plant, universe, progress)
            elif plan.factored or plant is None:
                abstraction = tabulate(
                    problem,
                    plan,
                    universe,
                    seed=sampling_seed,
                    jobs=jobs,
                    progress=progress,
                    plant=plant,
                )
            else:
                sampling = Sampling(
                    problem, plant, universe, resources,
                    lazy=plan.lazy, seed=sampling_seed, distribution=sampler,
                )  # fmt: skip
                sampling.begin(objective.needs_input)
                abstraction = sampling.abstraction()
        outcome = solve_and_certify(
            problem, plant, objective, Arena.of(universe, abstraction), sampling,
            seed=certificate_seed, jobs=jobs, progress=progress,
        )  # fmt: skip
    if sampling and plan.lazy:
        abstraction = sampling.abstraction()
    run = {"integrator": plant.facts() if plant else {}, "seed": seed, "seconds": progress.seconds}
    result = Result.of(objective, abstraction, outcome, run)
    if result.status != "unrealizable":
        return result
    explain = explainer(
        objective,
        abstraction,
        outcome,
        resources,
        lambda variant, rest: solve(variant, rest, seed, sampler).succeeded,
    )
    return replace(result, _explain=explain)
