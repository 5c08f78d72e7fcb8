"""The points that sampling uses inside a cell."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import UsageError
from bddabs.core.seeds import stream
from bddabs.kernels.trigonometry import LANES

Distribution = Callable[[np.random.Generator, Floats, Floats], Floats]

WINDOW = 8192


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
