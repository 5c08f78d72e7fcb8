"""The sampled relation of a problem, which grows as pairs get more points."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from bddabs.abstraction.job import Job
from bddabs.abstraction.relation import Relation, Watched
from bddabs.abstraction.sampled.held import HeldPlant
from bddabs.abstraction.sampled.outcomes import cells_reached, outcomes_of
from bddabs.abstraction.sampled.records import AT_THE_CORNERS, AT_THE_ENDS, FINISHED, Records
from bddabs.abstraction.sampled.sampler import Sampler, extreme_sampler
from bddabs.abstraction.sampled.stopping import rule_of, sampling_method
from bddabs.abstraction.sampled.store import Shelf, Store
from bddabs.abstraction.sampled.tally import HIT_ON_THE_WAY, LEFT_DOMAIN, NOT_FINITE
from bddabs.abstraction.successors import listed_successors
from bddabs.core.arrays import Ints
from bddabs.core.seeds import branch
from bddabs.core.threads import in_order
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import PAIR, Role
from bddabs.symbolic.universe import Universe

LAZY_DEPTHS = 8, 50, FINISHED  # the points that a pair has had after each time that it is picked

_KEYS_AT_ONCE = 2**22
_REPLAY_SECONDS, _FEWEST_REPLAYED = 0.25, 16
_REASONS = {"left_domain": LEFT_DOMAIN, "hit_on_the_way": HIT_ON_THE_WAY, "not_finite": NOT_FINITE}


class _Found(NamedTuple):
    """What some records show, ready to be encoded."""

    transitions: Any
    refused: Ints  # rows of pairs and of reasons
    touching: Ints  # rows of pairs and of the bits of the path conditions that they broke


class SampledRelation(Relation):
    """`reached[k]` are the pairs that have been sampled to `depths[k]` or further."""

    def __init__(
        self, job: Job, universe: Universe, periods: int, watched: Watched | None, *, lazy: bool
    ) -> None:
        problem, settings = job.problem, job.problem.sampling
        self._listed = listed_successors(universe)
        super().__init__(self._listed, len(job.task.path_conditions), periods)
        if watched and periods > 1:
            job = replace(job, plant=HeldPlant(job.plant, periods, universe, watched))
            self.straying = dict.fromkeys(watched.literals, universe.engine.false)
        self._job = job
        with job.progress.stage("compile"):
            self._sampler = Sampler(job.plant, rule_of(problem), job.seed, job.distribution)
            self._extremes = extreme_sampler(job.plant, branch(job.seed, AT_THE_ENDS))
        rule = self._sampler.rule
        self.depths = LAZY_DEPTHS if lazy and rule.fewest_points > 1 else (FINISHED,)
        # A user's distribution has no fingerprint.
        own = job.plant.identity() if job.resources.store and not job.distribution else None
        identity = [
            own,
            [asdict(problem.grid), asdict(problem.inputs)],
            [asdict(disturbance) for disturbance in problem.disturbances],
            [settings.mu, settings.delta / len(problem.holds), settings.bound],
            [self.depths, job.seed.entropy, job.seed.spawn_key],
        ]
        folder = None if own is None else job.resources.store
        self._store = Store(folder, identity, outcomes_of(job.plant))
        if job.plant.is_dear and not problem.random and not self._replays():
            self._store.clear()
        nothing = universe.engine.false
        self.reached = [nothing] * len(self.depths)
        self.forbidden = dict.fromkeys(_REASONS, nothing)
        self.method = sampling_method(settings) | {
            "distribution": "given" if job.distribution else "uniform",
            "samples_per_pair": None if rule.gives_up else rule.least,
            "extreme_points": self._extremes.rule.least if self._extremes else 0,
            "lazy": len(self.depths) > 1,
            "samples": 0,
        }

    def _replays(self) -> bool:
        """Whether the plant still gives what is stored, for some pairs that differ each time."""
        depth = self.depths[0]
        shelf = self._store.shelf(depth)
        if not len(pairs := shelf.records.pairs):
            return True
        each = min(depth, self._sampler.rule.fewest_points)
        affordable = int(self._job.plant.calls_in(_REPLAY_SECONDS) / each)
        count = min(max(affordable, _FEWEST_REPLAYED), len(pairs))
        chosen = np.unique(np.random.default_rng().choice(pairs, count, replace=False))
        stored, _ = shelf.find(chosen.astype(np.int64))
        fresh = self._sampler.sample(Records.blank(stored.pairs), depth)
        return all(
            np.array_equal(getattr(stored, name), getattr(fresh, name))
            for name in ("reasons", "found", "outcomes")
        )

    def begin(self, needed: Set) -> None:
        """Sample every input in the `needed` cells; under the paper's rule, in all cells."""
        cells = needed if self._sampler.rule.gives_up else self.universe.cells
        self.allowed = cells & self.universe.valid(Role.INPUT)
        self._refine(self.allowed, 0)

    def refine(self, pairs: Set, stage: int) -> None:
        """Take `pairs` from the stage before to this one, and add what they show, for each hold."""
        for hold in self.holds:
            assert isinstance(hold, SampledRelation)
            hold._refine(pairs, stage)

    def _refine(self, pairs: Set, stage: int) -> None:
        before = self._store.shelf(self.depths[stage - 1]) if stage else None
        self._add(self._sampled(self._sampler, pairs & self.allowed, self.depths[stage], before))
        if self._extremes and self.depths[stage] == FINISHED:
            shelf = AT_THE_CORNERS if self._job.problem.endless else AT_THE_ENDS
            self._add(self._sampled(self._extremes, pairs & self.allowed, shelf, None))
        self.reached[stage] |= pairs

    def facts(self) -> dict[str, Any]:
        finished = self.universe.count(self.reached[-1] & self.allowed, *PAIR)
        self.method["finished_pairs"] = finished
        return super().facts()

    def _add(self, parts: Iterator[_Found]) -> None:
        waiting: list[_Found] = []
        size = 0
        try:
            for found in parts:
                waiting.append(found)
                size += sum(column.size for column in found)
                if size >= _KEYS_AT_ONCE:
                    self._encode(waiting)
                    waiting, size = [], 0
        finally:
            with self._job.progress.stage("store"):
                self._store.save()
        if waiting:
            self._encode(waiting)
        self.allowed &= ~self.universe.engine.union(self.forbidden.values())

    def _sampled(
        self, sampler: Sampler, pairs: Set, depth: int, before: Shelf | None
    ) -> Iterator[_Found]:
        plant, progress = self._job.plant, self._job.progress
        members, stored = self.universe.members(pairs, *PAIR), self._store.shelf(depth)

        def chunks() -> Iterator[Ints]:
            first = 0
            while first < members.count:  # a black box's chunks follow its measured speed
                last = min(first + sampler.chunk(depth), members.count)
                yield np.arange(first, last)
                first = last

        def sample(ranks: Ints) -> tuple[Records, Records, _Found]:
            known, missing = stored.find(members.select(ranks))
            new = before.find(missing)[0] if before else Records.blank(missing)
            if len(missing):
                new = sampler.sample(new, depth)
            records = Records.joined([known, new]) if len(known.pairs) else new
            return records, new, self._decoded(records)

        done = 0
        progress.advance(0, members.count)
        threads = plant.threads(self._job.resources.jobs)
        for records, new, found in in_order(sample, chunks(), threads):
            self._store.add(depth, new)
            self.plant_calls += int(new.calls.sum()) * self.periods
            self.method["samples"] += int(records.calls.sum())
            if not plant.is_dear:
                progress.called(int(new.calls.sum()))
            done += len(records.pairs)
            progress.advance(done, members.count)
            yield found

    def _decoded(self, records: Records) -> _Found:
        problem, bits = self._job.problem, self._job.plant.touch_bits
        owners, outcomes = np.repeat(records.pairs, records.found), records.outcomes
        touching = np.zeros((2, 0), np.int64)
        if bits:
            outcomes, touched = np.divmod(outcomes, 1 << bits)
            touching = np.array([owners, touched])[:, touched > 0]
        owners, successors = cells_reached(problem.grid, owners, outcomes)
        cells, inputs = np.divmod(owners, problem.inputs.size)
        keys = self._listed.prepared(cells, inputs, successors)
        refused = np.array([records.pairs, records.reasons])[:, records.reasons < 0]
        return _Found(keys, refused, touching)

    def _encode(self, waiting: list[_Found]) -> None:
        universe = self.universe
        with self._job.progress.stage("encode"):
            universe.engine.tidy()
            keys, (refused, reasons), (touching, bits) = map(np.hstack, zip(*waiting))
            for name, code in _REASONS.items():
                self.forbidden[name] |= universe.pairs(refused[reasons == code])
            self.touching = [
                earlier | universe.pairs(touching[bits >> j & 1 == 1])
                for j, earlier in enumerate(self.touching)
            ]
            for j, name in enumerate(self.straying, len(self.touching)):
                self.straying[name] |= universe.pairs(touching[bits >> j & 1 == 1])
            self._listed.add(keys)
