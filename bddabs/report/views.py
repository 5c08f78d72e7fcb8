"""A controller's winning cells and a spec's regions, seen along one or two axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bddabs.control.controller import Controller
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import UsageError, did_you_mean
from bddabs.space.expressions import Evaluator, Expr
from bddabs.space.grid import Axis, Grid
from bddabs.space.intervals import Interval
from bddabs.space.regions import verdict
from bddabs.symbolic.diagram import tidied
from bddabs.symbolic.engine import open_engine
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.universe import Universe

LOSES = -1

_MOST_PIXELS = 1024  # along an axis


def number_of(grid: Grid, name: str) -> int:
    if name not in grid.names:
        hint = did_you_mean(name, grid.names) or f"; the states are {', '.join(grid.names)}"
        raise UsageError(f"there is no state '{name}'{hint}")
    return grid.names.index(name)


def extent(axis: Axis) -> tuple[float, float]:
    return (axis.low - 0.5, axis.high + 0.5) if axis.integer else (axis.low, axis.high)


class Views:
    """Axes that are neither shown nor fixed are projected: the best cell along them counts."""

    def __init__(self, controller: Controller, shown: Sequence[int], memory: int | None) -> None:
        layout, diagram = controller.layout, controller.diagram
        self.grid, self.shown = controller.grid, list(shown)
        engine = open_engine("oxidd", layout.names, len(diagram.level), memory=2**35)
        self._universe = universe = Universe(layout, engine)
        roots = (controller.roots.winning, *controller.roots.band)
        recalled = int(controller.as_memory(memory)[0]) % layout.memory.size
        loaded = engine.load(tidied(replace(diagram, roots=roots)))
        self._winning, *self._bits = (universe.remembering(recalled, f) for f in loaded)

    def bands(self, fixed: Mapping[int, float]) -> Ints:
        """For each pixel, the least band of a winning cell behind it, or `LOSES`."""
        universe, engine, layout = self._universe, self._universe.engine, self._universe.layout
        cells = self._winning
        for k, value in fixed.items():
            if (index := Grid((self.grid.axes[k],)).locate(np.array([[value]])))[0] < 0:
                raise UsageError(f"{self.grid.names[k]} = {value:g} is outside the domain")
            cells &= universe.listed({Field(Role.STATE, k): index})
        hidden = layout.levels(f for f in layout.fields(Role.STATE) if f.axis not in self.shown)
        bits = [engine.exists(hidden, cells)]
        for bit in reversed(self._bits):  # the least number has a 0 wherever it can
            zero = engine.and_exists(hidden, cells, ~bit)
            cells &= ~(bit & zero)
            bits.append(~zero)
        samples = [self._samples(self.grid.axes[k]) for k in self.shown]
        indices = dict(
            zip((Field(Role.STATE, k) for k in self.shown), np.meshgrid(*samples, indexing="ij"))
        )
        diagram, shape = engine.dump(bits), tuple(map(len, samples))
        wins, *digits = (
            layout.descend(diagram, np.full(shape, root), indices) for root in diagram.roots
        )
        return np.where(wins, sum(digit << k for k, digit in enumerate(reversed(digits))), LOSES)

    @staticmethod
    def _samples(axis: Axis) -> Ints:
        count = min(axis.cells, _MOST_PIXELS)
        return (2 * np.arange(count) + 1) * axis.cells // (2 * count)

    def region(
        self, predicate: Expr, fixed: Mapping[int, float], pixels: int
    ) -> tuple[Bools, Bools]:
        """For each pixel: whether all that lies behind it is in the region, and whether any is."""
        ends: list[tuple[Floats | float, Floats | float]] = [
            (a.low, a.high) for a in self.grid.axes
        ]
        for k, value in fixed.items():
            ends[k] = (float(Grid((self.grid.axes[k],)).canonical(np.array([[value]]))[0, 0]),) * 2
        lines = [np.linspace(*extent(self.grid.axes[k]), 2 * pixels + 1)[1::2] for k in self.shown]
        for k, centres in zip(self.shown, np.meshgrid(*lines, indexing="ij")):
            axis = self.grid.axes[k]
            half = 0 if axis.integer else axis.span / pixels / 2
            centres = np.rint(centres) if axis.integer else centres
            ends[k] = centres - half, centres + half
        box = {axis.variable: Interval.named(axis.name) for axis in self.grid.axes}
        judge = Evaluator(
            [end for pair in box.values() for end in pair], verdict(predicate, box, [])
        )
        holds, fails = judge(*(end for pair in ends for end in pair))
        return holds, ~fails
