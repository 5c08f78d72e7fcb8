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
from bddabs.symbolic.layout import TRANSITION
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
    levels = layout.levels_of(*TRANSITION)

    def job(first: int) -> tuple[Samples, Keys, Ints]:
        ranks, numbers = np.divmod(np.arange(first, min(first + sampler.chunk, total)), inputs)
        pairs = np.array([members.select(ranks), numbers])
        found = sampler.sample(*pairs)
        columns = dict(zip(TRANSITION, (found.cells, found.inputs, found.successors)))
        refused = np.vstack([pairs, found.reasons])[:, found.reasons < 0]
        return found, layout.keys(layout.split(columns), levels), refused

    calls = 0
    forbidden = dict.fromkeys(_REASONS, engine.false)

    def parts() -> Iterator[Set]:
        nonlocal calls
        waiting: list[tuple[Keys, Ints]] = []
        chunks, done = range(0, total, sampler.chunk), 0
        for found, keys, refused in in_order(job, chunks, jobs if plant.thread_safe else 1):
            calls += found.plant_calls
            progress.advance(done := done + len(found.reasons), total)
            waiting.append((keys, refused))
            if done == total or sum(len(k) + r.size for k, r in waiting) >= _KEYS_AT_ONCE:
                with progress.stage("encode"):
                    engine.tidy()
                    keys, refused = map(np.hstack, zip(*waiting))
                    part = engine.load(from_keys(keys, levels))[0]
                    for name, code in _REASONS.items():
                        pairs = refused[:2, refused[2] == code]
                        forbidden[name] |= universe.numbered(dict(zip(TRANSITION, pairs)))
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
    }
    allowed = engine.exists(universe.next_levels, relation)
    factors = [Factor(relation, universe.next_levels)]
    return Abstraction(
        factors, allowed, forbidden, universe.count(relation, *TRANSITION), calls, facts
    )
