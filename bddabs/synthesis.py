"""The whole flow: spec, transitions, fixed point, controller, certificate."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from bddabs.abstraction.points import Distribution
from bddabs.abstraction.sampled import require_feasible, sample
from bddabs.errors import UsageError
from bddabs.games.arena import Arena
from bddabs.games.objective import Objective
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source
from bddabs.plants import open_plant
from bddabs.refinement.repair import solve_and_certify
from bddabs.result import Result
from bddabs.symbolic.engine import ENGINES, open_engine
from bddabs.symbolic.ordering import default_layout
from bddabs.symbolic.universe import Universe
from bddabs.work import Progress, available_cores


def synthesize(
    spec: str | os.PathLike[str],
    *,
    seed: int = 0,
    engine: str = ENGINES[0],
    jobs: int | None = None,
    sampler: Distribution | None = None,
    progress: Progress | None = None,
) -> Result:
    """Build and certify a controller for the spec file. It does not depend on `engine` or `jobs`.

    `sampler(rng, low, high)` replaces the uniform distribution inside a cell: given corners of
    shape (batch, n), it returns one independent point for each row.
    """
    jobs = available_cores() if jobs is None else jobs
    if seed < 0 or jobs < 1:
        raise UsageError(f"the seed must be at least 0 and jobs at least 1, not {seed} and {jobs}")
    progress = progress or Progress()
    sampling_seed, certificate_seed = np.random.SeedSequence(seed).spawn(2)

    with progress.stage("read"):
        problem = read_problem(read_source(Path(spec)))
        require_feasible(problem)
    with progress.stage("regions"):
        layout = default_layout(problem.grid, problem.inputs)
        pairs = problem.grid.size * problem.inputs.size
        universe = Universe(layout, open_engine(engine, layout.names, pairs))
        objective = Objective.of(problem, universe)
    with progress.stage("compile"):
        plant = open_plant(problem)
    with progress.stage("sample"):
        abstraction = sample(
            problem, plant, universe, objective.needs_input,
            seed=sampling_seed, distribution=sampler, jobs=jobs, progress=progress,
        )  # fmt: skip
        arena = Arena(universe, abstraction.relation)
    outcome = solve_and_certify(
        problem, plant, objective, arena, seed=certificate_seed, jobs=jobs, progress=progress
    )
    run = {"integrator": plant.facts(), "seed": seed, "seconds": progress.seconds}
    return Result.of(problem, abstraction, outcome, run)
