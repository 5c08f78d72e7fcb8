"""Relations of the form first <= next index <= last, built from the two ends alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from bddabs.core.arrays import Ints
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.universe import Universe


def by_value(rows: Mapping[Field, Ints], values: Ints) -> Iterator[tuple[int, dict[Field, Ints]]]:
    """Each value that occurs, with the rows that have it."""
    order = np.argsort(values, kind="stable")
    found, starts = np.unique(values[order], return_index=True)
    for value, same in zip(found.tolist(), np.split(order, starts[1:])):
        yield value, {field: index[same] for field, index in rows.items()}


class RangeRelation:
    """For one axis. If it is `shifted`, the ends count from the current index."""

    def __init__(self, universe: Universe, axis: int, shifted: bool) -> None:
        self._universe = universe
        self._axis = universe.layout.grid.axes[axis]
        self._now, self._next = Field(Role.STATE, axis), Field(Role.NEXT, axis)
        self._shifted = shifted
        self._shifts: dict[int, Set] = {}
        self.levels = universe.layout.levels([self._next])

    def between(self, rows: Mapping[Field, Ints], first: Ints, last: Ints) -> Set:
        """Each row's range. Periodic ones wrap; another that leaves the axis is dropped whole."""
        engine, cells = self._universe.engine, self._axis.cells
        if self._axis.periodic:
            first, last = first % cells, np.minimum(last, first + cells - 1) % cells
        onward = self._spread(self._graph(rows, first), upward=True)
        until = self._spread(self._graph(rows, last), upward=False)
        within = onward & until
        if not self._axis.periodic:
            return within
        around = (onward | until) & self._universe.at_most(self._next, cells - 1)
        return engine.ite(engine.exists(self.levels, within), within, around)

    def _graph(self, rows: Mapping[Field, Ints], ends: Ints) -> Set:
        """The next index equal to each row's end."""
        universe, engine = self._universe, self._universe.engine
        if not self._shifted:
            return universe.listed({**rows, self._next: ends})
        return engine.union(
            universe.listed(same) & self._shift(by)
            for by, same in by_value(rows, ends)
            if abs(by) < self._axis.cells
        )

    def _shift(self, by: int) -> Set:
        if by not in self._shifts:
            cells = self._axis.cells
            now = (
                np.arange(cells)
                if self._axis.periodic
                else np.arange(max(0, -by), cells - max(0, by))
            )
            self._shifts[by] = self._universe.listed(
                {self._now: now, self._next: (now + by) % cells}
            )
        return self._shifts[by]

    def _spread(self, graph: Set, *, upward: bool) -> Set:
        """Add every larger next index, or every smaller: they agree down to a bit that differs."""
        engine, spread = self._universe.engine, graph
        for level in reversed(self.levels):
            beyond = engine.variables[level] if upward else ~engine.variables[level]
            spread |= beyond & engine.and_exists([level], graph, ~beyond)
            graph = engine.exists([level], graph)
        return spread
