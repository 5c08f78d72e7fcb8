"""Successors that over-approximate the plant, from its equations alone."""

from __future__ import annotations

from bddabs.abstraction.enclosed.affine import AffineFlowTable, affine_axes
from bddabs.abstraction.enclosed.flows import FlowTable
from bddabs.abstraction.enclosed.maps import MapTable
from bddabs.abstraction.structure import Group, watched_axes
from bddabs.abstraction.tables import Table
from bddabs.language.problem import Equations, Problem

_MOST_SEGMENTS = 4


def sound_tables(
    problem: Problem, plant: Equations, groups: list[Group]
) -> tuple[list[Table], int | None]:
    """And for an ODE, the most steps that one of them takes in a period."""
    if not plant.is_ode:
        return [MapTable(problem, plant, group) for group in groups], None
    tables = [_flow_table(problem, plant, group) for group in groups]
    # One box around a long slanted path would cover much that the path never meets.
    axes = set(watched_axes(problem)) if problem.checks_path else set()
    watched = [table for table, group in zip(tables, groups) if axes.intersection(group.axes)]
    moved = max((table.cells_moved for table in watched), default=0)
    for table in watched:
        if moved > 1:
            table.segments = 2 if moved <= 3 else _MOST_SEGMENTS
    return list(tables), max(table.steps for table in tables)


def _flow_table(problem: Problem, plant: Equations, group: Group) -> FlowTable:
    if affine := affine_axes(problem, plant, group):
        return AffineFlowTable(problem, plant, group, affine)
    return FlowTable(problem, plant, group)
