"""The sampled abstraction of a problem, as a BDD that grows as pairs get more points."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from bddabs.abstraction.relation import Abstraction, Factor
from bddabs.abstraction.sampled.outcomes import cells_reached, outcomes_of
from bddabs.abstraction.sampled.points import Distribution
from bddabs.abstraction.sampled.records import FINISHED, Records
from bddabs.abstraction.sampled.sampler import Sampler
from bddabs.abstraction.sampled.stopping import rule_of
from bddabs.abstraction.sampled.store import Store
from bddabs.abstraction.sampled.tally import HIT_ON_THE_WAY, LEFT_DOMAIN, NOT_FINITE
from bddabs.core.arrays import Ints
from bddabs.core.resources import Resources
from bddabs.core.threads import in_order
from bddabs.language.problem import Problem, Sampled
from bddabs.plants.base import Plant
from bddabs.plants.black_box.plant import BlackBox
from bddabs.symbolic.diagram import Keys, from_keys
from bddabs.symbolic.engine import Set, Union
from bddabs.symbolic.layout import PAIR, TRANSITION, Role
from bddabs.symbolic.universe import Universe

LAZY_DEPTHS = 8, 50, FINISHED  # the points that a pair has had after each time that it is picked

_KEYS_AT_ONCE = 2**22
_REASONS = {"left_domain": LEFT_DOMAIN, "hit_on_the_way": HIT_ON_THE_WAY, "not_finite": NOT_FINITE}


class Sampling:
    """`reached[k]` are the pairs that have been sampled to `depths[k]` or further."""

    def __init__(
        self,
        problem: Problem,
        plant: Plant,
        universe: Universe,
        resources: Resources,
        *,
        lazy: bool,
        seed: np.random.SeedSequence,
        distribution: Distribution | None,
    ) -> None:
        assert isinstance(problem.abstraction, Sampled)
        self._settings, self._distribution = problem.abstraction, distribution
        self._problem, self._plant, self._universe = problem, plant, universe
        self._resources = resources
        with resources.progress.stage("compile"):
            self._sampler = Sampler(problem, plant, rule_of(problem), seed, distribution)
        self.depths = LAZY_DEPTHS if lazy and self._sampler.rule.fewest_points > 1 else (FINISHED,)
        identity = [
            plant.identity(),
            [asdict(problem.grid), asdict(problem.inputs)],
            [asdict(disturbance) for disturbance in problem.disturbances],
            [self._settings.mu, self._settings.delta, self._settings.bound],
            [self.depths, seed.entropy, seed.spawn_key],
        ]
        # A user's distribution has no fingerprint.
        self._store = Store(
            None if distribution else resources.store, identity, outcomes_of(problem.grid)
        )
        nothing = universe.engine.false
        self.relation, self.reached = nothing, [nothing] * len(self.depths)
        self.forbidden = dict.fromkeys(_REASONS, nothing)
        self._calls = self._all_calls = 0

    def begin(self, needed: Set) -> None:
        """Sample every input in the `needed` cells; under the paper's rule, in all cells."""
        cells = needed if self._sampler.rule.gives_up else self._universe.cells
        self.deepen(cells & self._universe.valid(Role.INPUT), 0)

    def deepen(self, pairs: Set, stage: int) -> None:
        """Take `pairs` from the stage before to this one, and add what they show."""
        progress, added = self._resources.progress, Union(self._universe.engine)
        waiting: list[tuple[Keys, Ints]] = []
        size = 0
        try:
            for keys, refused in self._sampled(pairs, stage):
                waiting.append((keys, refused))
                if (size := size + len(keys) + refused.size) >= _KEYS_AT_ONCE:
                    added.add(self._encoded(waiting))
                    waiting, size = [], 0
        finally:
            with progress.stage("store"):
                self._store.save()
        if waiting:
            added.add(self._encoded(waiting))
        self.relation |= added.whole()
        self.reached[stage] |= pairs

    def _sampled(self, pairs: Set, stage: int) -> Iterator[tuple[Keys, Ints]]:
        layout, inputs = self._universe.layout, self._problem.inputs.size
        members, levels = self._universe.members(pairs, *PAIR), layout.levels_of(*TRANSITION)
        depth, progress = self.depths[stage], self._resources.progress
        stored = self._store.shelf(depth)
        before = self._store.shelf(self.depths[stage - 1]) if stage else None

        def chunks() -> Iterator[Ints]:
            first = 0
            while first < members.count:  # a black box's chunks follow its measured speed
                last = min(first + self._sampler.chunk(depth), members.count)
                yield np.arange(first, last)
                first = last

        def job(ranks: Ints) -> tuple[Records, Records, Keys]:
            known, missing = stored.find(members.select(ranks))
            new = before.find(missing)[0] if before else Records.blank(missing)
            if len(missing):
                new = self._sampler.sample(new, depth)
            found = Records.joined([known, new]) if len(known.pairs) else new
            owners = np.repeat(found.pairs, found.found)
            owners, successors = cells_reached(self._problem.grid, owners, found.outcomes)
            columns = dict(zip(TRANSITION, (*np.divmod(owners, inputs), successors)))
            return found, new, layout.keys(layout.split(columns), levels)

        done = 0
        progress.advance(0, members.count)
        for found, new, keys in in_order(job, chunks(), self._plant.threads(self._resources.jobs)):
            self._store.add(depth, new)
            self._calls += int(new.calls.sum())
            self._all_calls += int(found.calls.sum())
            if not isinstance(self._plant, BlackBox):  # which counts its own as they come
                progress.called(int(new.calls.sum()))
            progress.advance(done := done + len(found.pairs), members.count)
            yield keys, np.array([found.pairs, found.reasons])[:, found.reasons < 0]

    def _encoded(self, waiting: list[tuple[Keys, Ints]]) -> Set:
        universe = self._universe
        with self._resources.progress.stage("encode"):
            universe.engine.tidy()
            keys, (refused, reasons) = map(np.hstack, zip(*waiting))
            for name, code in _REASONS.items():
                self.forbidden[name] |= universe.pairs(refused[reasons == code])
            return universe.engine.load(from_keys(keys, universe.layout.levels_of(*TRANSITION)))[0]

    def abstraction(self) -> Abstraction:
        universe, settings, rule = self._universe, self._settings, self._sampler.rule
        allowed = self.reached[0] & ~universe.engine.union(self.forbidden.values())
        facts = {
            "kind": "sampled",
            "mu": settings.mu,
            "delta": settings.delta,
            "bound": settings.bound,
            "distribution": "given" if self._distribution else "uniform",
            "samples_per_pair": None if rule.gives_up else rule.least,
            "lazy": len(self.depths) > 1,
            "finished_pairs": universe.count(self.reached[-1] & allowed, *PAIR),
            "samples": self._all_calls,
        }
        transitions = universe.count(self.relation & allowed, *TRANSITION)
        factors = [Factor(self.relation, universe.next_levels)]
        return Abstraction(factors, allowed, self.forbidden, transitions, self._calls, facts)
