"""The whole flow: spec, transitions, fixed point, controller, certificate."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from bddabs.abstraction.methods import tabulate
from bddabs.abstraction.ordering import open_universe
from bddabs.abstraction.plan import plan_of
from bddabs.abstraction.points import Distribution, root_seed
from bddabs.abstraction.sampled import sample
from bddabs.games.arena import Arena
from bddabs.games.diagnosis import Diagnosis
from bddabs.games.objective import Objective
from bddabs.language.problem import Problem
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source
from bddabs.plants import open_plant
from bddabs.refinement.explanation import Explainer, Explanation
from bddabs.refinement.repair import solve_and_certify
from bddabs.refinement.trials import Trials
from bddabs.result import Result
from bddabs.symbolic.engine import ENGINES
from bddabs.work import Progress, Resources


def synthesize(
    spec: str | os.PathLike[str],
    *,
    seed: int = 0,
    engine: str = ENGINES[0],
    jobs: int | None = None,
    memory: float | None = None,
    sampler: Distribution | None = None,
    progress: Progress | None = None,
) -> Result:
    """Build and certify a controller for the spec file. It does not depend on `engine` or `jobs`.

    `memory` is a limit in GB. `sampler(rng, low, high)` replaces the uniform distribution inside
    a cell: given corners of shape (batch, n), it returns one independent point for each row.
    """
    resources = Resources.of(engine, jobs, memory, progress)
    with resources.memory_limit():
        with resources.progress.stage("read"):
            problem = read_problem(read_source(Path(spec)))
        return _synthesize(problem, seed, sampler, resources)


def _synthesize(
    problem: Problem, seed: int, sampler: Distribution | None, resources: Resources
) -> Result:
    jobs, progress = resources.jobs, resources.progress
    sampling_seed, certificate_seed = root_seed(seed).spawn(2)
    plan = plan_of(problem, sampler is not None)
    with progress.stage("regions"):
        universe = open_universe(problem, plan.groups, resources)
        objective = Objective.of(problem, universe)
    with progress.stage("compile"):
        plant = open_plant(problem) if problem.certify else None
    with progress.stage("abstract"):
        if plan.factored or plant is None:
            abstraction = tabulate(
                problem, plan, universe, seed=sampling_seed, jobs=jobs, progress=progress
            )
        else:
            abstraction = sample(
                problem, plant, universe, objective.needs_input,
                seed=sampling_seed, distribution=sampler, jobs=jobs, progress=progress,
            )  # fmt: skip
    arena = Arena.of(universe, abstraction)
    outcome = solve_and_certify(
        problem, plant, objective, arena, seed=certificate_seed, jobs=jobs, progress=progress
    )
    run = {"integrator": plant.facts() if plant else {}, "seed": seed, "seconds": progress.seconds}
    result = Result.of(problem, abstraction, outcome, run)

    def solves(variant: Problem, limited: Resources) -> bool:
        return _synthesize(variant, seed, sampler, limited).succeeded

    def explain(seconds: float) -> Explanation:
        diagnosis = Diagnosis(objective, outcome.arena, abstraction.forbidden, outcome.strategy)
        with resources.memory_limit():
            return Explainer(
                objective, diagnosis, Trials(problem, solves, resources, seconds)
            ).explanation()

    return replace(result, _explain=explain) if result.status == "unrealizable" else result
