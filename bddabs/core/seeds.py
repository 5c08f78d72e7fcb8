"""Independent random streams from one seed."""

from __future__ import annotations

import numpy as np

from bddabs.core.errors import UsageError


def root_seed(seed: int) -> np.random.SeedSequence:
    if seed < 0:
        raise UsageError(f"the seed must be at least 0, not {seed}")
    return np.random.SeedSequence(seed)


def branch(seed: np.random.SeedSequence, *path: int) -> np.random.SeedSequence:
    """An independent seed for each path, whatever the order of asking."""
    return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *path))


def stream(seed: np.random.SeedSequence, *path: int) -> np.random.Generator:
    return np.random.default_rng(branch(seed, *path))
