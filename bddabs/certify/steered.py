"""A plant with a user's policy closed round it."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from bddabs.certify.policies import Law
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import UsageError
from bddabs.plants.base import Moved, Plant
from bddabs.plants.starts import starts_of
from bddabs.space.grid import NOTHING, describe

_PROBES = 64


class Steered(Plant):
    """The policy sees the sensor's readings. The loop has no input of its own."""

    def __init__(self, plant: Plant, law: Law, runs: int | None = None) -> None:
        """With `runs`, it is for a batch of that many whole runs."""
        super().__init__(replace(plant.problem, inputs=NOTHING))
        self.is_dear = plant.is_dear
        self.runs_at_once = plant.runs_at_once
        self._plant = plant
        self._inputs = plant.problem.inputs
        self._law = law
        self._runs = np.arange(runs or 0)
        try:
            self._act = law.begin(runs or 0)
        except (Exception, SystemExit) as error:
            raise UsageError(f"cannot start the policy: {type(error).__name__}: {error}") from error

    @contextmanager
    def episodes(self, count: int, rng: np.random.Generator) -> Iterator[Plant]:
        with self._plant.episodes(count, rng) as plant:
            yield Steered(plant, self._law, count)

    def keep(self, going: Ints) -> None:
        self._runs = self._runs[going]
        self._plant.keep(going)

    def _asked(self, readings: Floats) -> Floats:
        """The policy's own values, of shape (batch, input axes)."""
        count, names = readings.shape[1], self._inputs.names
        try:
            values = np.array(self._act(readings.T.copy(), self._runs), np.float64)
        except (Exception, SystemExit) as error:
            where = "on a batch that begins with" if count > 1 else "at"
            if count > 1 and not self._law.has_memory:  # narrow it down to one state
                self._asked(readings[:, : count // 2])
                self._asked(readings[:, count // 2 :])
            state = describe(self.problem.grid.names, readings[:, 0])
            why = f"{type(error).__name__}: {error}"
            raise UsageError(f"the policy failed {where} the state {state}: {why}") from error
        if values.size != count * len(names) or len(np.atleast_1d(values)) != count:
            raise UsageError(
                f"for {count} states the policy gave shape {values.shape}, but each needs a value "
                f"for {', '.join(names)}"
            )
        return values.reshape(count, -1)

    def _cut(self, values: Floats) -> Floats:
        """To each input's range, as an actuator would."""
        low, high = (np.array([axis.values[end] for axis in self._inputs.axes]) for end in (0, -1))
        return values.clip(low, high)

    def inputs_along(self, states: Floats) -> Floats:
        """What the policy does on one run with these readings, of shape (steps, n)."""
        alone = Steered(self._plant, self._law, 1)
        return np.vstack([self._cut(alone._asked(x[:, None])) for x in states])

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        grid = self.problem.grid
        readings = grid.blurred(states[: len(grid.axes)], rng or np.random.default_rng(0))
        values = self._cut(self._asked(grid.wrapped(readings) if grid.blurs_a_seam else readings)).T
        refused = np.isnan(values).any(axis=0)
        neutral = self._inputs.table[:, [self._inputs.neutral]]
        moved = self._plant.apply(states, np.where(refused, neutral, values), rng)
        return moved._replace(states=np.where(refused, np.nan, moved.states))

    def probe(self) -> None:
        """Runs are interleaved, so a policy must answer alike whatever other runs have asked."""
        grid, rng = self.problem.grid, np.random.default_rng(0)
        draw = starts_of(self.problem, lambda ranks: ranks, grid.size)
        anywhere = grid.uniform(rng.integers(grid.size, size=_PROBES), rng)
        readings = np.hstack([draw(rng, _PROBES)[0], anywhere])

        def answers(points: Floats) -> Floats:
            with _same_random_numbers():
                fresh = Steered(self._plant, self._law, points.shape[1])
                return np.hstack([fresh._asked(points) for _ in range(2)])

        first = answers(readings)
        answers(rng.permuted(readings, axis=1)[:, : _PROBES + 1])
        same = np.isclose(first, answers(readings), 1e-5, 1e-9, equal_nan=True).all(axis=1)
        if not same.all():
            state = describe(grid.names, readings[:, same.argmin()])
            raise UsageError(
                f"the policy does not repeat itself at the state {state}, so it keeps memory that "
                "all runs would share. Write it as a class, whose __init__ sets the memory and "
                "whose __call__ takes the state: each run then gets its own. If it is random on "
                "purpose, draw from 'random' or 'numpy.random'"
            )
        if not self._law.has_memory:
            self.is_random |= not np.array_equal(self._asked(readings), self._asked(readings), True)

    def threads(self, jobs: int) -> int:
        return 1

    def finer(self) -> Steered:
        return Steered(self._plant.finer(), self._law)

    def facts(self) -> dict[str, Any]:
        return self._plant.facts()


@contextmanager
def _same_random_numbers() -> Iterator[None]:
    before = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
