"""What every plant offers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.kernels.blocks import Mover
from bddabs.language.problem import Problem
from bddabs.plants.logs.steps import Steps


class Moved(NamedTuple):
    """Where a batch is after one period, and what its paths did, if the plant shows them."""

    states: Floats  # (axes, batch)
    unsafe: Bools  # it left the domain, or was unsafe on the way
    touched: Ints  # bit j: it broke the task's path condition j

    @classmethod
    def without_paths(cls, states: Floats) -> Moved:
        return cls(states, np.zeros(states.shape[1], bool), np.zeros(states.shape[1], np.int64))


class Plant(ABC):
    """Steps a batch, and says what it can do."""

    is_dear = False  # a call costs far more than the work around it, and it counts its own
    runs_at_once = 8192  # of a closed loop
    action_counts: tuple[int, ...] | None = None  # for each input, if it is an action's number

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.is_random = problem.random
        self.touch_bits = len(problem.requirement.path_conditions)  # that `Moved.touched` has

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def step(self, states: Floats, inputs: Ints, rng: np.random.Generator | None = None) -> Moved:
        """One period, under the inputs with these numbers.

        `states` has a row for each axis and then one for each disturbance. A plant that is random
        on purpose is seeded from `rng`.
        """
        return self.apply(states, self.problem.inputs.table[:, inputs], rng)

    @abstractmethod
    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        """As `step`, for any input values, of shape (input axes, batch)."""

    @contextmanager
    def episodes(self, count: int, rng: np.random.Generator) -> Iterator[Plant]:
        """The plant for one batch of whole runs, whose every step goes on from the last."""
        yield self

    def keep(self, going: Ints) -> None:  # noqa: B027 (most plants hold nothing for a run)
        """Of a batch of episodes, only those at these places go on."""

    def files(self) -> list[Path]:
        """Those of the user's that it was seen to read."""
        return []

    def identity(self) -> object:
        """All that its answers depend on, as data for JSON; None if that cannot be told."""
        return None

    def threads(self, jobs: int) -> int:
        """How many threads should call `step` at once."""
        return jobs

    @property
    def seconds_per_call(self) -> float | None:
        """As measured so far, if calls are dear."""
        return None

    def calls_in(self, seconds: float) -> float:
        """How many calls it can answer in this time, if they are dear."""
        return math.inf

    @property
    def steps(self) -> int:
        """Of its integrator in a period, for sampling."""
        return 1

    @property
    def exact_steps(self) -> int:
        """Of its integrator in a period, where the flow is taken as exact."""
        return 1

    def compiled(self) -> Mover | None:
        """For one thread's kernels to step, if it has equations."""
        return None

    def known_chances(self) -> Floats | None:
        """Rows of state, input, next state and probability, if the plant lists them."""
        return None

    def recorded(self) -> Steps | None:
        """For a plant that cannot be stepped, the steps that were seen."""
        return None

    def finer(self) -> Plant:
        """The plant that judges a controller: a more exact one, where there is a choice."""
        return self

    def facts(self) -> dict[str, Any]:
        """What a summary should say about how the plant is simulated."""
        return {}

    def close(self) -> None:  # noqa: B027 (most plants hold nothing)
        pass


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
