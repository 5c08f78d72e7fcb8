"""A plant whose one step is a whole hold."""

from __future__ import annotations

import hashlib

import numpy as np

from bddabs.abstraction.relation import Watched
from bddabs.core import limits
from bddabs.core.arrays import Floats
from bddabs.plants.base import Moved, Plant
from bddabs.symbolic.universe import Universe


class HeldPlant(Plant):
    """The disturbances are held too. After the path conditions, `touched` has a bit for each
    watched literal that a sample on the way broke."""

    def __init__(self, plant: Plant, periods: int, universe: Universe, watched: Watched) -> None:
        super().__init__(plant.problem)
        self.is_dear = plant.is_dear
        self.touch_bits = plant.touch_bits + len(watched.literals)
        what, advice = "regions to watch during a hold", "Write 'hold 1', or use equations."
        limits.require(self.touch_bits, limits.PATH_CONDITIONS, what, advice)
        self._plant = plant
        self._periods = periods
        # A last entry stands for `OUTSIDE`.
        sets = watched.safe, *watched.literals.values()
        self._safe, *self._literals = (np.append(universe.flags(cells), False) for cells in sets)

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        grid, axes = self.problem.grid, len(self.problem.grid.axes)
        moved, going = Moved.without_paths(states[:axes].copy()), np.arange(states.shape[1])
        for period in range(self._periods):
            now = moved.states[:, going]
            begun = np.vstack([grid.wrapped(now) if period else now, states[axes:, going]])
            step = self._plant.apply(begun, values[:, going], rng)
            moved.states[:, going] = step.states
            moved.unsafe[going] = step.unsafe
            moved.touched[going] |= step.touched
            if period + 1 == self._periods:
                break
            for side in (-1, 1) if grid.errors.any() else (0,):
                cells = grid.locate(step.states + side * grid.errors[:, None])
                moved.unsafe[going] |= ~self._safe[cells]
                for bit, holds in enumerate(self._literals, self._plant.touch_bits):
                    moved.touched[going[~holds[cells]]] |= 1 << bit
            if not len(going := going[~moved.unsafe[going]]):
                break
        return moved

    def identity(self) -> object:
        if (own := self._plant.identity()) is None:
            return None
        watched = np.packbits([self._safe, *self._literals]).tobytes()
        return own, self._periods, hashlib.sha256(watched).hexdigest()

    def threads(self, jobs: int) -> int:
        return self._plant.threads(jobs)

    def calls_in(self, seconds: float) -> float:
        return self._plant.calls_in(seconds) / self._periods
