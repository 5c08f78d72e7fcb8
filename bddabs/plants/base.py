"""What every plant offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from bddabs.language.problem import Problem
from bddabs.native import Bools, Floats, Ints


class Plant(ABC):
    thread_safe = False

    @abstractmethod
    def step(self, states: Floats, inputs: Ints) -> tuple[Floats, Bools]:
        """The next states, of shape (axes, batch), under the inputs with these numbers.

        `states` has a row for each axis and then one for each disturbance. Also says which paths
        left the domain or were unsafe on the way, if the plant shows that.
        """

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
