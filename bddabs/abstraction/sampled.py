"""The sampled abstraction of a problem, as a BDD."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bddabs.abstraction.points import Distribution
from bddabs.abstraction.relation import Abstraction, Factor
from bddabs.abstraction.sampler import Sampler, Samples
from bddabs.abstraction.stopping import stopping_rule
from bddabs.abstraction.tally import HIT_ON_THE_WAY, LEFT_DOMAIN, NOT_FINITE
from bddabs.language.problem import Problem, Sampled
from bddabs.native import Ints
from bddabs.plants.base import Plant
from bddabs.symbolic.diagram import Keys, from_keys
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Role
from bddabs.symbolic.universe import Universe
from bddabs.work import Progress, in_order

_KEYS_AT_ONCE = 2**22
_REASONS = {"left_domain": LEFT_DOMAIN, "hit_on_the_way": HIT_ON_THE_WAY, "not_finite": NOT_FINITE}


def sample(
    problem: Problem,
    plant: Plant,
    universe: Universe,
    needed: Set,
    *,
    seed: np.random.SeedSequence,
    distribution: Distribution | None,
    jobs: int,
    progress: Progress,
) -> Abstraction:
    """Sample every input in the `needed` cells; under the paper's rule, in all cells."""
    settings, layout, engine = problem.abstraction, universe.layout, universe.engine
    assert isinstance(settings, Sampled)
    cells, inputs = problem.grid.size, problem.inputs.size
    rule = stopping_rule(settings, cells, cells * inputs)
    with progress.stage("compile"):
        sampler = Sampler(problem, plant, rule, seed, distribution)
    needed = needed if rule.gives_up else universe.cells
    members = universe.members(needed)
    total = members.count * inputs
    levels = range(len(layout.bits))

    def job(first: int) -> tuple[Samples, Keys]:
        ranks, numbers = np.divmod(np.arange(first, min(first + sampler.chunk, total)), inputs)
        found = sampler.sample(members.select(ranks), numbers)
        columns = {Role.STATE: found.cells, Role.INPUT: found.inputs, Role.NEXT: found.successors}
        return found, layout.keys(layout.split(columns), levels)

    calls = 0
    reasons: Ints = np.zeros(1 + len(_REASONS), np.int64)

    def parts() -> Iterator[Set]:
        nonlocal calls, reasons
        waiting: list[Keys] = []
        chunks = range(0, total, sampler.chunk)
        for found, keys in in_order(job, chunks, jobs if plant.thread_safe else 1):
            calls += found.plant_calls
            reasons += np.bincount(-found.reasons, minlength=len(reasons))
            progress.advance(done := int(reasons.sum()), total)
            waiting.append(keys)
            if done == total or sum(map(len, waiting)) >= _KEYS_AT_ONCE:
                with progress.stage("encode"):
                    engine.tidy()
                    part = engine.load(from_keys(np.concatenate(waiting), levels))[0]
                waiting.clear()
                yield part

    relation = engine.union(parts())
    facts = {
        "kind": "sampled",
        "mu": settings.mu,
        "delta": settings.delta,
        "bound": settings.bound,
        "distribution": "given" if distribution else "uniform",
        "samples_per_pair": None if rule.gives_up else rule.least,
        "examined_pairs": total,
        "forbidden_pairs": {name: int(reasons[-code]) for name, code in _REASONS.items()},
    }
    allowed = engine.exists(universe.next_levels, relation)
    factors = [Factor(relation, universe.next_levels)]
    return Abstraction(factors, allowed, universe.count(relation, *Role), calls, facts)
