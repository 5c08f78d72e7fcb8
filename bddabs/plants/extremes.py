"""The ends of the disturbances' ranges, which uniform draws all but never meet together."""

from __future__ import annotations

import numpy as np

from bddabs.core.arrays import Floats, Ints
from bddabs.language.problem import Problem
from bddabs.plants.base import Plant, random_steps

_MOST_ENDS = 32
_PROBES = 8


def corners_of_the_cube(dimensions: int, most: int) -> Floats:
    """Columns of 0 and 1, each followed by its opposite: all, or else `most` random ones."""
    if not dimensions:
        return np.zeros((0, 1))
    if 2**dimensions <= most:
        half = np.indices((1, *[2] * (dimensions - 1))).reshape(dimensions, -1)
    else:
        half = np.random.default_rng(0).integers(2, size=(dimensions, most // 2))
    return _with_opposites(half)


def _with_opposites(corners: Ints) -> Floats:
    return np.stack([corners, 1 - corners], axis=2).reshape(len(corners), -1).astype(float)


def disturbance_ends(plant: Plant) -> Floats:
    """Columns with 0 or 1 for the low or high end of each adversarial disturbance.

    Where the combinations are too many, the first are those that push each state furthest.
    """
    count = len(plant.problem.adversarial)
    ends = corners_of_the_cube(count, _MOST_ENDS)
    if ends.shape[1] == 2**count:
        return ends
    furthest = _with_opposites(np.unique(_pushes_up(plant), axis=1))
    return np.hstack([furthest, ends])[:, :_MOST_ENDS]


def _pushes_up(plant: Plant) -> Ints:
    """For each adversarial disturbance and state, whether its high end raises that state."""
    problem, rng = plant.problem, np.random.default_rng(0)
    points, inputs = random_steps(problem, _PROBES)
    effects = []
    for k in problem.adversarial:
        d, reached = problem.disturbances[k], []
        for end in (d.low, d.high):
            pushed = points.copy()
            pushed[len(problem.grid.axes) + k] = end
            reached.append(np.nan_to_num(plant.step(pushed, inputs, rng).states))
        effects.append(np.median(reached[1] - reached[0], axis=1))
    return (np.array(effects) > 0).astype(np.int64)


def at_their_ends(problem: Problem, ends: Floats) -> Floats:
    """The values of the adversarial disturbances, for columns of 0 and 1."""
    chosen = [problem.disturbances[k] for k in problem.adversarial]
    return np.array([np.where(row, d.high, d.low) for d, row in zip(chosen, ends)])
