"""Where runs begin."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from bddabs.core.arrays import Floats, Ints
from bddabs.language.problem import Problem
from bddabs.space.grid import Grid
from bddabs.space.paving import UniformPoints

Starts = Callable[[np.random.Generator, int], tuple[Floats, Floats | None]]  # states, readings


def starts_of(problem: Problem, select: Callable[[Ints], Ints], cells: int) -> Starts:
    """Uniform on the spec's start set, or else `in_cells`."""
    if problem.start is None:
        return in_cells(problem.grid, select, cells)
    points = UniformPoints(problem.start, problem.grid)
    return lambda rng, count: (points.draw(rng, count), None)


def in_cells(grid: Grid, select: Callable[[Ints], Ints], cells: int) -> Starts:
    """Uniform readings in some cells, which `select` gives by rank, and true states behind them."""
    ends = [(-math.inf, math.inf) if a.periodic else (a.low, a.high) for a in grid.axes]

    def draw(rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        readings = grid.uniform(select(rng.integers(cells, size=count)), rng)
        return grid.blurred(readings, rng).clip(*np.array(ends).T[..., None]), readings

    return draw
