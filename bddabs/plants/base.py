"""What every plant offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.language.problem import Problem


class Plant(ABC):
    @abstractmethod
    def step(
        self, states: Floats, inputs: Ints, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Bools]:
        """The next states, of shape (axes, batch), under the inputs with these numbers.

        `states` has a row for each axis and then one for each disturbance. Also says which paths
        left the domain or were unsafe on the way, if the plant shows that. A plant that is
        random on purpose is seeded from `rng`.
        """

    @abstractmethod
    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Bools]:
        """As `step`, for any input values, of shape (input axes, batch)."""

    @abstractmethod
    def identity(self) -> object:
        """All that its answers depend on, as data for JSON."""

    def threads(self, jobs: int) -> int:
        """How many threads should call `step` at once."""
        return jobs

    def close(self) -> None:  # noqa: B027 (most plants hold nothing)
        pass

    def finer(self) -> Plant:
        """The plant that judges a controller: a more exact one, where there is a choice."""
        return self

    def facts(self) -> dict[str, Any]:
        """What a summary should say about how the plant is simulated."""
        return {}


def sources(problem: Problem, cells: Ints) -> tuple[Floats, Floats]:
    """What `step` may be given for readings in `cells`: each box's lowest point, and the size."""
    grid, uncertain = problem.grid, problem.disturbances
    corners = grid.corners(cells) - grid.errors[:, None]
    low = np.vstack([corners, *(np.full(len(cells), d.low) for d in uncertain)])
    return low, np.array([*(grid.widths + 2 * grid.errors), *(d.high - d.low for d in uncertain)])


def random_steps(problem: Problem, count: int) -> tuple[Floats, Ints]:
    """Arguments for `step` from all over the grid, the same each time."""
    rng = np.random.default_rng(0)
    low, widths = sources(problem, rng.integers(problem.grid.size, size=count))
    points = low + widths[:, None] * rng.random(low.shape)
    return points, rng.integers(problem.inputs.size, size=count)


def with_draws(problem: Problem, states: Floats, rng: np.random.Generator) -> Floats:
    """`states`, and a fresh value of each disturbance and noise."""
    draws = [d.draw(rng, states.shape[1]) for d in problem.disturbances]
    return np.vstack([states, *draws]) if draws else states
