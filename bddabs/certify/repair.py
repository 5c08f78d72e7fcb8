"""Solve, certify, and teach the abstraction what failed runs showed, until a certificate holds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bddabs.abstraction.sampled.relation import Sampling
from bddabs.certify.certificate import (
    ATTEMPTS,
    Certificate,
    Starts,
    failure_bound,
    in_cells,
    in_start_set,
    run_trial,
    runs_needed,
)
from bddabs.certify.closed_loop import ClosedLoop, Driver
from bddabs.control.controller import Controller
from bddabs.core.arrays import Ints
from bddabs.core.progress import Progress
from bddabs.core.seeds import branch
from bddabs.language.problem import Problem
from bddabs.plants.base import Plant
from bddabs.solvers.extraction import extract
from bddabs.solvers.games import lazy
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.fixed_points import Strategy
from bddabs.solvers.games.objective import Objective
from bddabs.symbolic.layout import PAIR, TRANSITION


@dataclass(frozen=True)
class Outcome:
    status: str
    reason: str | None  # why the status is not a success
    arena: Arena
    strategy: Strategy
    controller: Controller | None
    certificate: Certificate | None


def solve_and_certify(
    problem: Problem,
    plant: Plant | None,
    objective: Objective,
    arena: Arena,
    sampling: Sampling | None,
    *,
    seed: np.random.SeedSequence,
    jobs: int,
    progress: Progress,
) -> Outcome:
    """A log has no `plant`, and a proof needs none unless the spec asks for a certificate."""
    settings = problem.certify
    runs = runs_needed(settings) if settings else 0
    attempt = calls = 0
    while True:
        arena, strategy = lazy.solve(objective, arena, sampling, progress)
        if reason := objective.shortfall(strategy):
            if attempt:
                reason += ", once the transitions that failed closed-loop runs showed are added"
            return Outcome("unrealizable", reason, arena, strategy, None, None)
        with progress.stage("extract"):
            controller = extract(arena.universe, strategy, problem.source, problem.cost)
        if settings is None or plant is None:
            status = "proved" if problem.proves else "empirical"
            return Outcome(status, None, arena, strategy, controller, None)

        attempt += 1
        with progress.stage("certify"):
            loop = ClosedLoop(problem, plant.finer(), Driver.of(controller))
            trial = run_trial(
                loop,
                _starts(problem, objective, strategy),
                runs,
                seed=branch(seed, attempt),
                jobs=plant.threads(jobs),
                progress=progress,
            )
            risk = failure_bound(trial.failures, runs, settings.delta / ATTEMPTS)
        calls += trial.plant_calls
        certificate = Certificate(
            runs, trial.failures, risk, settings.delta, loop.steps, attempt, calls
        )
        failed = f"{trial.failures:,} of {runs:,} closed-loop runs failed"
        if problem.proves:
            if not trial.failures:
                return Outcome("proved", None, arena, strategy, controller, certificate)
            reason = f"{failed}, so an assumption of the proof is false"
            return Outcome("uncertified", reason, arena, strategy, controller, certificate)
        if risk <= settings.risk:
            return Outcome("certified", None, arena, strategy, controller, certificate)

        repaired = _repaired(arena, trial.evidence)
        stuck = repaired == arena
        if stuck or attempt == ATTEMPTS:
            reason = f"{failed}, " + (
                "and they showed no new transition" if stuck else f"after {attempt - 1} repairs"
            )
            return Outcome("uncertified", reason, arena, strategy, controller, certificate)
        arena = repaired


def _starts(problem: Problem, objective: Objective, strategy: Strategy) -> Starts:
    """Uniform on the start set, or else on the winning cells outside the goal."""
    grid, universe = problem.grid, objective.universe
    if problem.start:
        return in_start_set(problem.start, grid)
    winning = objective.at_first(strategy.winning)
    cells = winning & ~objective.at_first(objective.goal)
    members = universe.members(winning if cells == universe.engine.false else cells)
    return in_cells(grid, members.select, members.count)


def _repaired(arena: Arena, evidence: Ints) -> Arena:
    fatal = evidence[:, 2] < 0
    added = arena.universe.numbered(dict(zip(TRANSITION, evidence[~fatal].T)))
    forbidden = arena.universe.numbered(dict(zip(PAIR, evidence[fatal].T)))
    return arena.amended(added, forbidden)
