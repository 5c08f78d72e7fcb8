"""The relation that a spec asks for: from a log, sampled pair by pair, or from tables."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from bddabs.abstraction.enclosed.growth import GrowthTable
from bddabs.abstraction.enclosed.sound import sound_tables
from bddabs.abstraction.factored import Factoring
from bddabs.abstraction.job import Job
from bddabs.abstraction.logged import from_log
from bddabs.abstraction.plan import Plan
from bddabs.abstraction.relation import Relation, Watched
from bddabs.abstraction.sampled.hulls import HullTable
from bddabs.abstraction.sampled.relation import SampledRelation
from bddabs.abstraction.sampled.stopping import sampling_method
from bddabs.abstraction.tables import Table
from bddabs.core.seeds import branch
from bddabs.plants.base import Plant
from bddabs.symbolic.engine import Set
from bddabs.symbolic.universe import Universe


def relation_of(
    job: Job, plan: Plan, universe: Universe, needed: Set, watched: Watched | None = None
) -> Relation:
    """It covers at least the `needed` cells. `watched` is for holds."""
    problem, progress = job.problem, job.resources.progress
    if steps := job.plant.recorded():
        return from_log(problem, steps, universe, progress)
    if not plan.factored:
        sampled, *longer = (
            SampledRelation(job, universe, periods, watched, lazy=plan.lazy)
            for periods in problem.holds
        )
        sampled.longer = list(longer)
        for hold in (sampled, *longer):
            hold.begin(needed)
        return sampled
    with progress.stage("compile"):
        tables, method = tables_of(job.plant, plan, job.seed)
    factoring = Factoring(problem, universe, job.resources)
    for group, table in zip(plan.groups, tables):
        factoring.add(group, table)
    with progress.stage("encode"):
        relation = factoring.relation(watched)
    groups = [[problem.grid.names[k] for k in group.axes] for group in plan.groups]
    relation.method = {**method, "groups": groups, "rows": plan.rows}
    return relation


def tables_of(
    plant: Plant, plan: Plan, seed: np.random.SeedSequence
) -> tuple[list[Table], dict[str, Any]]:
    """A table for each group, and what the summary should say of them."""
    problem, groups = plant.problem, plan.groups
    if growth := problem.growth:
        is_ode = problem.equations and problem.equations.is_ode
        method = {"kind": "growth", "steps": plant.exact_steps if is_ode else None}
        return [GrowthTable(plant, growth, group) for group in groups], method
    assert problem.equations  # the reader refuses the rest
    if problem.proves:
        tables, steps = sound_tables(problem, problem.equations, groups)
        return tables, {"kind": "sound", "steps": steps}
    # By the union bound over the groups, their shares add up to the stated mu and delta.
    whole = problem.sampling
    share = replace(whole, mu=whole.mu / len(groups), delta=whole.delta / len(groups))
    return [
        HullTable(plant, problem.equations, group, share, branch(seed, k))
        for k, group in enumerate(groups)
    ], sampling_method(whole)
