"""When a pair has had enough points. docs/guarantees.md has the statement and its proof."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Ints
from bddabs.language.problem import Problem, Sampled


@dataclass(frozen=True)
class StoppingRule:
    """A pair gets at least `least` points, and `quiet[j]` more after its j-th distinct outcome."""

    least: int
    quiet: Ints
    gives_up: bool  # on a pair that is already forbidden

    @property
    def fewest_points(self) -> int:
        """For a pair that is not forbidden."""
        return self.least + int(self.quiet[1])


def stopping_rule(settings: Sampled, cells: int, pairs: int) -> StoppingRule:
    mu, delta = settings.mu, settings.delta
    limits.require(1 / mu, limits.SAMPLED_POINTS, "points or more for each pair", "Raise mu.")
    if settings.bound == "paper":
        points = math.ceil((cells * math.log(2) + math.log(pairs / delta)) / mu)
        return exactly(points, gives_up=False)
    j = np.maximum(1.0, np.arange(limits.SUCCESSORS + 1))
    return StoppingRule(1, quiet_points(mu, delta, pairs, j).astype(np.int64), gives_up=True)


def quiet_points(mu: float, delta: float, pairs: int, j: Any) -> Any:
    """n_j: after this many points in a row bring nothing new, stage j ends the sampling."""
    return np.ceil(np.log(pairs * j * (j + 1) / delta) / -math.log1p(-mu))


def rule_of(problem: Problem) -> StoppingRule:
    rule = stopping_rule(problem.sampling, problem.grid.size, problem.pairs * len(problem.holds))
    varies = problem.grid.widths.any() or problem.disturbances or problem.random
    if varies or not rule.gives_up:
        return rule
    return exactly(1)  # a cell that is a single point has a single outcome


def exactly(points: int, *, gives_up: bool = True) -> StoppingRule:
    return StoppingRule(points, np.zeros(limits.SUCCESSORS + 1, np.int64), gives_up)


def sampling_method(settings: Sampled) -> dict[str, Any]:
    """What a report says of the one-step bound."""
    return {
        "kind": "sampled",
        "mu": settings.mu,
        "delta": settings.delta,
        "bound": settings.bound,
        "distribution": "uniform",
        "samples_per_pair": None,
    }
