"""The factored abstraction that a spec asks for: from a growth bound, sound, or sampled."""

from __future__ import annotations

from typing import Any

import numpy as np

from bddabs.abstraction.enclosed.growth import GrowthTable
from bddabs.abstraction.enclosed.sound import FlowTable, sound_tables
from bddabs.abstraction.factored import Factors
from bddabs.abstraction.plan import Plan
from bddabs.abstraction.relation import Abstraction
from bddabs.abstraction.sampled.hulls import HullTable
from bddabs.abstraction.tables import Table
from bddabs.core.progress import Progress
from bddabs.core.seeds import branch
from bddabs.language.problem import Growth, Ode, Opaque, Problem, Sound
from bddabs.plants import integrator_steps
from bddabs.plants.base import Plant
from bddabs.symbolic.universe import Universe


def tables_of(
    problem: Problem, plan: Plan, seed: np.random.SeedSequence, opened: Plant | None
) -> tuple[list[Table], dict[str, Any]]:
    """A table for each group, and what the summary should say of them."""
    settings, plant, groups = problem.abstraction, problem.plant, plan.groups
    if isinstance(settings, Growth):
        steps = integrator_steps(problem)[1]
        facts = {"kind": "growth", "steps": steps if isinstance(plant, Ode) else None}
        return [GrowthTable(problem, settings, group, steps, opened) for group in groups], facts
    assert not isinstance(plant, Opaque)  # the reader refuses it
    if isinstance(settings, Sound):
        tables = sound_tables(problem, plant, groups)
        counts = [table.steps for table in tables if isinstance(table, FlowTable)]
        return tables, {"kind": "sound", "steps": max(counts, default=None)}
    # By the union bound over the groups, their shares add up to the stated mu and delta.
    mu, delta, steps = (
        settings.mu / len(groups),
        settings.delta / len(groups),
        integrator_steps(problem)[0],
    )
    return [
        HullTable(problem, plant, group, steps=steps, mu=mu, delta=delta, seed=branch(seed, k))
        for k, group in enumerate(groups)
    ], {
        "kind": "sampled",
        "mu": settings.mu,
        "delta": settings.delta,
        "bound": settings.bound,
        "distribution": "uniform",
        "samples_per_pair": None,
    }


def tabulate(
    problem: Problem,
    plan: Plan,
    universe: Universe,
    *,
    seed: np.random.SeedSequence,
    jobs: int,
    progress: Progress,
    plant: Plant | None = None,
) -> Abstraction:
    with progress.stage("compile"):
        tables, facts = tables_of(problem, plan, seed, plant)
    factors = Factors(problem, universe, jobs, progress)
    for group, table in zip(plan.groups, tables):
        factors.add(group, table)
    groups = [[problem.grid.names[k] for k in group.axes] for group in plan.groups]
    with progress.stage("encode"):
        return factors.abstraction({**facts, "groups": groups, "rows": plan.rows})
