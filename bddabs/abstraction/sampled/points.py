"""The points that sampling uses inside a cell."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import UsageError
from bddabs.core.seeds import stream
from bddabs.kernels.assembly import LANES
from bddabs.language.problem import Problem
from bddabs.plants.base import Plant, sources
from bddabs.plants.extremes import corners_of_the_cube, disturbance_ends

Distribution = Callable[[np.random.Generator, Floats, Floats], Floats]

WINDOW = 8192

_MOST_EXTREMES = 64
_WITH_RANDOM_STATES = 32
_INSET = 1e-9  # of a range: less than any drift that matters, and more than rounding


class UnitPoints:
    """One endless sequence of uniform points in the unit cube.

    All pairs share it, but each shifts it round the cube by its own amount. A pair's points are
    then still independent and uniform, and pairs do not all miss the same rare successor.
    """

    def __init__(self, axes: int, seed: np.random.SeedSequence) -> None:
        self._axes = axes
        self._seed = seed
        self._strides = stream(seed).integers(2**64, size=(2, axes, 1), dtype=np.uint64)
        self.window = functools.lru_cache(maxsize=16)(self._window)

    def _window(self, number: int) -> Floats:
        """The points from `number * WINDOW` on, with a block of padding."""
        return stream(self._seed, number).random((self._axes, WINDOW + LANES))

    def shifts(self, cells: Ints, inputs: Ints) -> Floats:
        turns = self._strides[0] * cells.view(np.uint64) + self._strides[1] * inputs.view(np.uint64)
        return (turns >> 11) * 2.0**-53


class ExtremePoints(UnitPoints):
    """The few points that a pair gets beside its random ones: each disturbance is at an end of its
    range and, for an endless task, each state at a corner of its cell. A drift that is too slow
    for random points to see, or a steady push, shows there."""

    def __init__(self, plant: Plant, seed: np.random.SeedSequence) -> None:
        problem, axes = plant.problem, len(plant.problem.grid.axes)
        super().__init__(axes + len(problem.disturbances), seed)
        wide = np.flatnonzero(problem.grid.widths).tolist()
        cornered = wide if problem.endless else []
        ends = disturbance_ends(plant)
        corners = corners_of_the_cube(len(cornered), _MOST_EXTREMES)
        self.fixed = [*cornered, *(axes + k for k in problem.adversarial)]
        self.count = min(ends.shape[1] * corners.shape[1], _MOST_EXTREMES) if self.fixed else 0
        if self.count and wide != cornered:
            self.count = max(self.count, _WITH_RANDOM_STATES)

        # Each end meets every corner if there is room, and else some pairs of opposite ones.
        laps, end = np.divmod(np.arange(self.count), ends.shape[1])
        corner = (laps + end * -(-self.count // ends.shape[1])) % corners.shape[1]
        pattern = np.vstack([corners[:, corner], ends[:, end]])
        insets = np.full((len(self.fixed), 1), _INSET)
        for row, k in enumerate(cornered):  # so that the quantiser puts the point in its cell
            insets[row] += 2 * problem.grid.axes[k].tolerance / problem.grid.axes[k].width
        self.window(0)[self.fixed, : self.count] = np.abs(pattern - insets)
        self.window(0)[self.fixed, self.count :] = 0.5

    def shifts(self, cells: Ints, inputs: Ints) -> Floats:
        shifts = super().shifts(cells, inputs)
        shifts[self.fixed] = 0
        return shifts

    def in_cells(self, problem: Problem, cells: Ints, inputs: Ints) -> Floats:
        """Arguments for `Plant.step`: `count` for each pair."""
        low, widths = sources(problem, cells)
        unit, shifts = self.window(0)[:, None, : self.count], self.shifts(cells, inputs)
        points: Floats = in_cell(low[..., None], widths[:, None, None], unit, shifts[..., None])
        return points.reshape(len(widths), -1)


def in_cell(corner: Any, width: Any, unit: Any, shift: Any) -> Any:
    """For numbers in a kernel, and for arrays."""
    return corner + width * (unit + shift - np.floor(unit + shift))


def drawn_by_user(
    distribution: Distribution, rng: np.random.Generator, low: Floats, high: Floats
) -> Floats:
    points = np.asarray(distribution(rng, low.T.copy(), high.T.copy()), np.float64).T
    if points.shape != low.shape:
        raise UsageError(f"the sampler returned shape {points.T.shape}, not {low.T.shape}")
    if not (inside := ((low <= points) & (points <= high)).all(axis=0)).all():
        k = inside.argmin()
        raise UsageError(
            f"the sampler returned {points[:, k]}, outside the cell {low[:, k]} to {high[:, k]}"
        )
    return points
