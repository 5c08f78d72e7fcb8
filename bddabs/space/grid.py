"""The grid of cells with its one quantiser, and the finite set of inputs.

Cells and inputs are numbered with the last axis fastest. Batches of points have shape
(axes, batch) everywhere inside the package.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats, Ints
from bddabs.space.expressions import (
    TRUE,
    ZERO,
    Evaluator,
    Expr,
    all_of,
    floor,
    variable,
    where,
)

OUTSIDE = -1
_POINTS_AT_ONCE = 2**14  # so that the work stays in the cache
_MOST_TURNS = 1e9  # past this many periods, a double no longer says where an angle points


@dataclass(frozen=True)
class Axis:
    """One state. A cell is [edge k, edge k + 1), or one whole number on an integer axis."""

    name: str
    low: float
    high: float
    cells: int
    periodic: bool = False
    integer: bool = False
    error: float = 0.0  # the most by which a reading differs from the true value

    @property
    def variable(self) -> Expr:
        return variable(self.name)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def width(self) -> float:
        """The size of a cell."""
        return 0.0 if self.integer else self.span / self.cells

    @property
    def pitch(self) -> float:
        """The distance from one cell to the next."""
        return 1.0 if self.integer else self.width

    @property
    def tolerance(self) -> float:
        """A value this close to an edge is on that edge."""
        return 4 * math.ulp(max(abs(self.low), abs(self.high)))

    def edge(self, k: Any) -> Any:
        """Where cell `k` begins, for a number, an array or an expression."""
        if self.integer:
            return self.low + k
        return (self.low * (self.cells - k) + self.high * k) / self.cells

    def bounds(self, first: Ints, last: Ints) -> tuple[Floats, Floats]:
        """The closed range of the snapped true values behind readings in `first` to `last`."""
        if self.integer:
            return self.edge(first), self.edge(last)
        high = self.edge(last + 1) - self.tolerance
        if not self.periodic:
            high = np.where(last == self.cells - 1, self.high, high)
        return np.where(first == 0, self.low, self.edge(first)) - self.error, high + self.error

    def contains(self, x: Expr) -> Expr:
        """Whether `x` lies between the axis's ends; never for NaN."""
        if self.periodic:
            return abs(x) <= _MOST_TURNS * self.span + abs(self.low)
        return (x >= self.low - self.tolerance) & (x <= self.high + self.tolerance)

    def is_whole_enough(self, x: Expr) -> Expr:
        return abs(x - floor(x + 0.5)) <= self.tolerance if self.integer else TRUE

    def has_cell(self, x: Expr) -> Expr:
        return self.contains(x) & self.is_whole_enough(x)

    def wrap(self, x: Expr) -> Expr:
        return x - self.span * floor((x - self.low) * (1 / self.span)) if self.periodic else x

    def _nearest_edge(self, x: Expr) -> Expr:
        return floor((x - self.low) * (1 / self.pitch) + 0.5)

    def cell(self, x: Expr) -> Expr:
        """The quantiser: the cell of `x`, where `has_cell` holds."""
        x = self.wrap(x)
        k = self._nearest_edge(x)
        if self.integer:
            return k
        k = where(x < self.edge(k) - self.tolerance, k - 1, k)
        before, after = (self.cells - 1, 0) if self.periodic else (0, self.cells - 1)
        return where(k < 0, before, where(k < self.cells, k, after))

    def snap(self, x: Expr) -> Expr:
        """`x`, moved onto the edge that it counts as being on, if there is one."""
        k = self._nearest_edge(x)
        edge = self.edge(k)
        close = (x >= edge - self.tolerance) & (x <= edge + self.tolerance)
        if not self.integer:
            edge = where(abs(k - self.cells) < 0.5, self.high, where(abs(k) < 0.5, self.low, edge))
        return where(close, edge, x)

    def canonical(self, x: Expr) -> Expr:
        """The value that regions see: wrapped and snapped."""
        x = self.snap(self.wrap(x))
        if self.periodic:
            return where(x >= self.high, self.low, where(x < self.low, x + self.span, x))
        return x


@dataclass(frozen=True)
class Grid:
    axes: tuple[Axis, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.cells for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    @property
    def variables(self) -> list[Expr]:
        return [axis.variable for axis in self.axes]

    @property
    def widths(self) -> Floats:
        return np.array([axis.width for axis in self.axes])

    @property
    def pitches(self) -> Floats:
        return np.array([axis.pitch for axis in self.axes])

    @property
    def errors(self) -> Floats:
        return np.array([axis.error for axis in self.axes])

    @property
    def exact(self) -> Grid:
        """The same cells, read without error."""
        return Grid(tuple(replace(axis, error=0.0) for axis in self.axes))

    @property
    def precision(self) -> float:
        """Half a cell's diagonal."""
        return math.hypot(*self.widths) / 2

    @cached_property
    def cell_number(self) -> Expr:
        """The number of the cell that holds the state, or `OUTSIDE`."""
        number = ZERO
        for axis in self.axes:
            number = number * axis.cells + axis.cell(axis.variable)
        return where(all_of(axis.has_cell(axis.variable) for axis in self.axes), number, OUTSIDE)

    @cached_property
    def _locate(self) -> Evaluator:
        return Evaluator(self.variables, [self.cell_number])

    def locate(self, points: Floats) -> Ints:
        """The number of each point's cell, or `OUTSIDE`."""
        blocks = range(0, max(points.shape[1], 1), _POINTS_AT_ONCE)
        return np.concatenate([self._cells_of(points[:, k : k + _POINTS_AT_ONCE]) for k in blocks])

    def _cells_of(self, points: Floats) -> Ints:
        """Division places a point that is well inside a cell. The quantiser decides the others."""
        numbers, plain = np.zeros(points.shape[1]), np.ones(points.shape[1], bool)
        with np.errstate(all="ignore"):
            for axis, x in zip(self.axes, points):
                place = (x - axis.low) * (1 / axis.pitch)
                index = np.floor(place)
                plain &= (index >= 0) & (index < axis.cells)
                place -= index
                margin = 8 * axis.tolerance / axis.pitch
                plain &= place == 0 if axis.integer else (place > margin) & (place < 1 - margin)
                numbers *= axis.cells
                numbers += index
        if not plain.all():
            rest = np.flatnonzero(~plain)
            numbers[rest] = self._locate(*points[:, rest])[0]
        return numbers.astype(np.int64)

    @cached_property
    def _canonical(self) -> Evaluator:
        return Evaluator(self.variables, [axis.canonical(axis.variable) for axis in self.axes])

    def canonical(self, points: Floats) -> Floats:
        return np.array(self._canonical(*points))

    @cached_property
    def _wrapped(self) -> Evaluator:
        return Evaluator(self.variables, [axis.wrap(axis.variable) for axis in self.axes])

    def wrapped(self, points: Floats) -> Floats:
        """With each periodic state brought into its range."""
        if not any(axis.periodic for axis in self.axes):
            return points
        return np.array(self._wrapped(*points))

    @property
    def blurs_a_seam(self) -> bool:
        """Whether the true state behind a reading may lie across the seam of a periodic axis."""
        return any(axis.periodic and axis.error for axis in self.axes)

    def blurred(self, points: Floats, rng: np.random.Generator) -> Floats:
        """`points`, each moved by a uniform sensor error."""
        if not self.errors.any():
            return points
        return points + self.errors[:, None] * rng.uniform(-1, 1, points.shape)

    def indices(self, cells: Ints) -> tuple[Ints, ...]:
        return np.unravel_index(cells, self.shape)

    def corners(self, cells: Ints) -> Floats:
        """The lowest point of each cell."""
        return np.array([axis.edge(k) for axis, k in zip(self.axes, self.indices(cells))])

    def uniform(self, cells: Ints, rng: np.random.Generator) -> Floats:
        """A uniform point in each cell."""
        corners = self.corners(cells)
        return corners + self.widths[:, None] * rng.random(corners.shape)

    def centres(self, cells: Ints) -> Floats:
        return self.corners(cells) + self.widths[:, None] / 2


@dataclass(frozen=True)
class InputAxis:
    name: str
    values: tuple[float, ...]  # ascending

    @property
    def variable(self) -> Expr:
        return variable(self.name)


@dataclass(frozen=True)
class Inputs:
    """Every combination of the input axes' values. With no axes there is one, empty, input."""

    axes: tuple[InputAxis, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.values) for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    @property
    def variables(self) -> list[Expr]:
        return [axis.variable for axis in self.axes]

    def indices(self, inputs: Ints) -> tuple[Ints, ...]:
        return np.unravel_index(inputs, self.shape) if self.axes else ()

    @cached_property
    def table(self) -> Floats:
        """The values of every input: shape (axes, size)."""
        indices = self.indices(np.arange(self.size))
        rows = [np.array(axis.values)[k] for axis, k in zip(self.axes, indices)]
        return np.array(rows).reshape(len(self.axes), self.size)

    @cached_property
    def _ranges(self) -> Floats:
        return np.array([np.ptp(axis.values) or 1 for axis in self.axes])

    def distances(self, values: Floats, wanted: Floats) -> Floats:
        """From rows of `values` to `wanted`, squared, with each axis in units of its range."""
        return (((values - wanted) / self._ranges) ** 2).sum(axis=-1)

    @property
    def neutral(self) -> int:
        """The number of the one whose values are closest to zero."""
        nearest = [int(np.abs(axis.values).argmin()) for axis in self.axes]
        return sum(k * math.prod(self.shape[n + 1 :]) for n, k in enumerate(nearest))


NOTHING = Inputs(())


def describe(names: tuple[str, ...], values: Any, digits: int = 12) -> str:
    """A state or an input, for a message."""
    parts = (f"{name} = {value:.{digits}g}" for name, value in zip(names, values))
    return f"({', '.join(parts)})"
