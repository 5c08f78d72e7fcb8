"""The variable order."""

from __future__ import annotations

from bddabs.space.grid import Grid, Inputs
from bddabs.symbolic.layout import Field, Layout, Role


def default_layout(grid: Grid, inputs: Inputs) -> Layout:
    states = [Field(Role.STATE, axis) for axis in range(len(grid.axes))]
    controls = [[Field(Role.INPUT, axis)] for axis in range(len(inputs.axes))]
    return Layout.of(grid, inputs, [states, *controls])
