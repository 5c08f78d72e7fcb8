"""A plant that can only be called. Batches are cut into pieces, which workers answer."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import PlantError
from bddabs.core.resources import INLINE, Resources
from bddabs.language.problem import Opaque, Problem
from bddabs.plants.base import Moved, Plant, random_steps
from bddabs.plants.black_box import requests
from bddabs.plants.black_box.cluster import Cluster
from bddabs.plants.black_box.simulator import Recipe
from bddabs.plants.black_box.workers import Died, Processes, Workers

_PROBES = 8
_SHORTEST_PIECE, _LONGEST_PIECE = 0.002, 0.25  # seconds
_RANDOM_PIECE = 1024  # rows with one seed; fixed, so that the answers do not depend on timing


class BlackBox(Plant):
    is_dear = True

    def __init__(self, problem: Problem, target: Opaque, resources: Resources) -> None:
        super().__init__(problem)
        self._resources = resources
        uncertain = tuple(d.name for d in problem.disturbances)
        is_integer = not problem.grid.widths.any()
        self._recipe = Recipe(target, problem.grid.names, problem.inputs, uncertain, is_integer)
        self._parcel = requests.Parcel(os.urandom(16).hex(), self._recipe)
        self._pool: ThreadPoolExecutor | None = None
        self._calls, self._seconds = 0, 0.0
        self._local = Workers() if resources.scheduler == INLINE else Processes(resources.jobs)
        self._workers = self._local
        try:
            self._examine()
            if resources.scheduler not in (None, INLINE):
                address = str(resources.scheduler)
                self._workers = Cluster(address, resources.patience, takes_turns=problem.random)
        except BaseException:
            self.close()
            raise
        if resources.scheduler != INLINE:
            self._pool = ThreadPoolExecutor(self._workers.width)

    def _examine(self) -> None:
        """The probe runs on this machine, where it shows which files the plant needs."""
        states, inputs = random_steps(self.problem, _PROBES)
        rows = self._rows(states, self.problem.inputs.table[:, inputs])
        pitches = self.problem.grid.pitches
        with self._watched(rows):
            answers, self._files, episodes, self.action_counts = self._workers.run(
                self._resources.patience, requests.examine, self._parcel, rows, pitches
            )
        self._has_episodes = episodes > 0
        self.runs_at_once = episodes or self.runs_at_once
        self._answers = self._rounded(answers)
        self._piece(rows, 0)  # timed, now that the plant is warm

    @property
    def seconds_per_call(self) -> float:
        return max(self._seconds / max(self._calls, 1), 1e-9)

    def calls_in(self, seconds: float) -> float:
        return seconds * self._workers.width / self.seconds_per_call

    def threads(self, jobs: int) -> int:
        return 3 if self._pool else 1  # enough that the workers never wait for a batch

    def files(self) -> list[Path]:
        return list(self._files)

    def identity(self) -> object:
        """Its answers reveal most changes that its files do not, as in the environment."""
        answers = self._seeded_answers() if self.problem.random else self._answers
        if answers is None:
            return None
        target = asdict(self._recipe.target)
        left_out = ("path", "place") if target.get("arguments") else ("path", "place", "arguments")
        settings = {key: value for key, value in target.items() if key not in left_out}
        return self._recipe.label, settings, sorted(self._files.values()), answers

    def _seeded_answers(self) -> list[list[float]] | None:
        """A random plant's pairs cannot be replayed one by one, so these stand in for them. None if
        a seed does not repeat them."""
        states, inputs = random_steps(self.problem, min(self.problem.pairs, _RANDOM_PIECE))
        rows = self._rows(states, self.problem.inputs.table[:, inputs])
        few = self._piece(rows[:_PROBES], 0)
        if not np.array_equal(few, self._piece(rows[:_PROBES], 0), equal_nan=True):
            return None
        return self._rounded(self._piece(rows, 0))

    def _rounded(self, answers: Floats) -> list[list[float]]:
        with np.errstate(all="ignore"):
            return np.round(answers / self.problem.grid.pitches, 3).tolist()

    def known_chances(self) -> Floats | None:
        """Rows of state, input, next state and probability, if the plant lists them."""
        return self._run(self._resources.patience, requests.chances)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._workers.close()
        self._local.close()

    @contextmanager
    def episodes(self, count: int, rng: np.random.Generator) -> Iterator[Plant]:
        """A simulator that holds state gets one instance for each run, all in one local worker."""
        if not self._has_episodes:
            yield self
            return
        with self._local.reserved() as worker:

            def advance(
                states: Floats, values: Floats, episodes: Ints, seeds: Ints | None
            ) -> Floats:
                rows = self._rows(states, values)
                with self._watched(rows):
                    request = requests.advance, self._parcel, rows, episodes, seeds
                    after: Floats = worker.run(self._limit(rows), *request)
                self._resources.progress.called(len(rows))
                return after.T.copy()

            yield _Episodes(self.problem, advance, rng.integers(2**63, size=count))

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        rows, each = self._rows(states, values), self.seconds_per_call
        share = max(len(rows) / self._workers.width, _SHORTEST_PIECE / each)
        size = math.ceil(min(share, _LONGEST_PIECE / each, 16 * self._calls))
        size = _RANDOM_PIECE if self.problem.random else size
        pieces = [rows[first : first + size] for first in range(0, len(rows), size)]
        seeds = [0] * len(pieces)
        if rng and self.problem.random:
            seeds = rng.integers(2**63, size=len(pieces)).tolist()
        answers = (self._pool.map if self._pool else map)(self._piece, pieces, seeds)
        return Moved.without_paths(np.vstack(list(answers)).T.copy())

    def _rows(self, states: Floats, values: Floats) -> Floats:
        x, d = np.vsplit(states, [len(self.problem.grid.axes)])
        if self.problem.grid.blurs_a_seam:
            x = self.problem.grid.wrapped(x)
        return np.vstack([x, values, d]).T.copy()

    def _limit(self, rows: Floats) -> float:
        """The seconds after which a request counts as hung."""
        return self._resources.patience + 10 * len(rows) * self.seconds_per_call

    def _piece(self, rows: Floats, seed: int, tries: int = 2) -> Floats:
        """A worker's death costs this piece. If it dies again, halving finds the row to blame."""
        with self._watched(rows):
            try:
                after, seconds = self._run(self._limit(rows), requests.step, rows, seed)
            except Died:
                if tries > 1:
                    return self._piece(rows, seed, tries - 1)
                if len(rows) == 1 or isinstance(self._workers, Cluster):
                    raise
                halves = enumerate(np.array_split(rows, 2))
                return np.vstack([self._piece(half, 2 * seed + k, 1) for k, half in halves])
        self._calls, self._seconds = self._calls + len(rows), self._seconds + seconds
        self._resources.progress.called(len(rows))
        return after

    def _run(self, limit: float, task: Callable[..., Any], *arguments: Any) -> Any:
        parcel = replace(self._parcel, shipped=isinstance(self._workers, Cluster))
        try:
            return self._workers.run(limit, task, parcel, *arguments)
        except requests.NotLoaded:
            parcel = replace(parcel, files=self._shipment())
            return self._workers.run(limit, task, parcel, *arguments)

    def _shipment(self) -> dict[str, bytes]:
        folder = Path(os.path.abspath(self._recipe.folder))
        paths = [path for path in self._files if path.is_relative_to(folder)]
        size = sum(path.stat().st_size for path in paths)
        advice = "Put its data where every worker can read it, outside the plant's folder."
        limits.require(size, limits.SHIPPED_BYTES, "bytes in the plant's files", advice)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    @contextmanager
    def _watched(self, rows: Floats) -> Iterator[None]:
        label, patience = self._recipe.label, self._resources.patience
        try:
            yield
        except Died as death:
            raise PlantError(
                f"{label} crashed its process ({death}) {self._recipe.at(rows)}"
            ) from None
        except TimeoutError:
            raise PlantError(
                f"{label} hangs: it is over {patience:g} s late {self._recipe.at(rows)}. "
                "If it is only slow, raise --patience"
            ) from None


class _Episodes(Plant):
    """Only the first step sets the states."""

    def __init__(self, problem: Problem, advance: Callable[..., Floats], seeds: Ints) -> None:
        super().__init__(problem)
        self._advance = advance
        self._going = np.arange(len(seeds))
        self._seeds = seeds
        self._begun = False

    def keep(self, going: Ints) -> None:
        self._going = self._going[going]

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        seeds = None if self._begun else self._seeds
        self._begun = True
        return Moved.without_paths(self._advance(states, values, self._going, seeds))
