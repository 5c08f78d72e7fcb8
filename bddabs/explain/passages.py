"""Whether free space joins the start to a region, whatever the plant can do."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bddabs.abstraction.ordering import plain_universe
from bddabs.core.progress import Progress
from bddabs.language.problem import Problem
from bddabs.space.expressions import variables_in
from bddabs.space.grid import Grid
from bddabs.space.paving import UniformPoints
from bddabs.space.regions import Region, Rounding
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Role
from bddabs.symbolic.ranges import RangeRelation
from bddabs.symbolic.rounding import cells_of
from bddabs.symbolic.universe import Universe


def refined(problem: Problem, factor: int) -> Grid:
    """The grid with more cells on the axes that obstacles depend on."""
    walled = variables_in(problem.unsafe)
    return Grid(
        tuple(
            replace(a, cells=a.cells * factor) if a.variable in walled and not a.integer else a
            for a in problem.grid.axes
        )
    )


def is_joined(
    problem: Problem, grid: Grid, goal: Region, rounding: Rounding, progress: Progress
) -> bool:
    """Whether chains of touching free cells lead from the start to `goal`.

    If they do not with free space rounded outward, no continuous path does.
    """
    universe, walled = plain_universe(grid), variables_in(problem.unsafe)
    layout, engine = universe.layout, universe.engine
    free = cells_of(universe, ~problem.unsafe, rounding)
    starts = start_cells(problem, universe) & free
    joined = free & cells_of(universe, goal.predicate, Rounding.OUTWARD)
    moves = []
    for field, axis in zip(layout.fields(Role.STATE), grid.axes):
        levels = layout.levels([field])
        if axis.variable not in walled:
            joined = free & engine.exists(levels, joined)
            continue
        ranges = RangeRelation(universe, field.axis, shifted=True)
        beside = engine.union(ranges.between({}, step, step) for step in np.array([[-1], [0], [1]]))
        twins = engine.substitution({level: engine.variables[level + 1] for level in levels})
        moves.append((ranges.levels, beside, twins))
    while starts & ~joined != engine.false:
        wider = joined
        for levels, beside, twins in moves:
            wider = engine.and_exists(levels, beside, twins(wider))
        if wider & free == joined:
            return False
        joined = wider & free
        progress.advance(0)
        engine.tidy()
    return True


def start_cells(problem: Problem, universe: Universe) -> Set:
    """Cells that surely hold a start: those of some of its points."""
    assert problem.start
    grid = universe.layout.grid
    cells = grid.locate(UniformPoints(problem.start, grid).draw(np.random.default_rng(0), 1024))
    return universe.numbered({Role.STATE: cells[cells >= 0]})
