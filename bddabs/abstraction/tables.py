"""Rows of a group's table, and the ranges of cells that they lead to."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bddabs.abstraction.structure import Group
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.kernels.recurrence import Columns
from bddabs.language.problem import Problem
from bddabs.symbolic.layout import Field, Role


class Range(NamedTuple):
    """Cells `first` to `last` along one axis; for a shifted axis, counted from the source cell.

    A row that is not `finite`, or not `inside` the domain, has no range.
    """

    first: Ints
    last: Ints
    finite: Bools
    inside: Bools

    def hull(self, other: Range) -> Range:
        return Range(
            np.minimum(self.first, other.first),
            np.maximum(self.last, other.last),
            self.finite & other.finite,
            self.inside & other.inside,
        )


class AxisRanges(NamedTuple):
    """Along one axis, in one period."""

    ends: list[Range]  # the next reading is in one of these
    path: list[Range]  # of each segment in turn


Ranges = dict[int, AxisRanges]  # for each axis of a group


def combined(
    fillings: Sequence[list[Ranges]], combine: Callable[[Sequence[Range]], Range]
) -> list[Ranges]:
    """Each range is made of those in the same place in each filling."""

    def of_axis(parts: Iterable[AxisRanges]) -> AxisRanges:
        return AxisRanges(*(list(map(combine, zip(*lists))) for lists in zip(*parts)))

    return [{k: of_axis(r[k] for r in same) for k in same[0]} for same in zip(*fillings)]


class Rows:
    """Some rows of a group's table. A shifted axis is put in a cell that begins at 0."""

    def __init__(self, problem: Problem, group: Group, numbers: Ints) -> None:
        self.numbers = numbers
        self._problem = problem
        self._grid = problem.grid
        self._group = group
        self._shifted = group.shifted

    @cached_property
    def indices(self) -> dict[Field, Ints]:
        shape = self._group.shape
        return dict(zip(self._group.fields, np.unravel_index(self.numbers, shape) if shape else ()))

    @cached_property
    def corners(self) -> dict[int, Floats]:
        corners = dict.fromkeys(self._group.involved, np.zeros(len(self.numbers)))
        for k in self._group.states:
            axis, index = self._grid.axes[k], self.indices[Field(Role.STATE, k)]
            is_short = axis.cells < len(index)
            corners[k] = (
                axis.edge(np.arange(axis.cells)).take(index) if is_short else axis.edge(index)
            )
        return corners

    @cached_property
    def inputs(self) -> Columns:
        axes = {k: self._problem.inputs.axes[k] for k in self._group.inputs}
        return {
            axis.variable: np.array(axis.values)[self.indices[Field(Role.INPUT, k)]]
            for k, axis in axes.items()
        }

    def chosen(self, which: Bools | Ints) -> dict[Field, Ints]:
        return {field: index[which] for field, index in self.indices.items()}

    def is_shifted(self, number: int) -> bool:
        return number in self._shifted

    def own_cell(self, number: int) -> Any:
        """The source cell along an axis, as a `Range` counts it."""
        return self.indices.get(Field(Role.STATE, number), 0)

    def cells(self, number: int, low: Floats, high: Floats, *, whole: Any = False) -> Range:
        """The cells that meet [low, high] or lie within the quantiser's tolerance of it.

        On an integer axis, `whole` says that only whole numbers in that range can occur.
        """
        axis, shifted = self._grid.axes[number], number in self._shifted
        finite = np.isfinite(low) & np.isfinite(high)
        far = 2.0**30 * axis.pitch
        origin, slack = 0.0 if shifted else axis.low, 3 * axis.tolerance
        below, above = ((end - origin).clip(-far, far) for end in (low, high))
        if not finite.all():
            below, above = np.where(finite, below, 0), np.where(finite, above, 0)
        inside = (below > -far) & (above < far)
        if axis.integer:
            first, last = np.rint(below), np.rint(above)
            inside &= whole | (np.maximum(above - first, first - below) <= axis.tolerance)
        else:
            first = np.floor((below - slack) / axis.width)
            last = np.floor((above + slack) / axis.width)
        if not (shifted or axis.periodic):
            inside &= (low >= axis.low - axis.tolerance) & (high <= axis.high + axis.tolerance)
            first, last = first.clip(0, axis.cells - 1), last.clip(0, axis.cells - 1)
        return Range(first.astype(np.int64), last.astype(np.int64), finite, inside)


class Table(ABC):
    """One way to fill in a group's table."""

    chunk = 2**14  # rows at a time
    thread_safe = True

    def prepare(self, jobs: int) -> None:  # noqa: B027 (most tables need nothing)
        """Work that all rows share, before any is filled."""

    @abstractmethod
    def fill(self, rows: Rows) -> tuple[list[Ranges], int]:
        """The ranges of these rows in each period up to the longest hold, and the number of plant
        calls spent on them."""
