"""A proof that no controller exists, on any grid: the task is lost even with luck on its side.

Successors are enclosed from the equations, regions are rounded outward, the sensor is exact, and
the controller picks the successor. Every true run that meets the task is a win in that game.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bddabs.abstraction.methods import tabulate
from bddabs.abstraction.ordering import open_universe
from bddabs.abstraction.plan import plan_of
from bddabs.core.errors import Place
from bddabs.core.resources import Resources
from bddabs.language.problem import Opaque, Problem, Sound
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.objective import Objective, start_cells
from bddabs.space.expressions import all_of
from bddabs.space.grid import Axis, Grid
from bddabs.space.regions import Region, Rounding
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Role


class _Lucky(Arena):
    def confined_to(self, target: Set) -> Set:
        """A pair whose successors are unknown may go anywhere."""
        return self.leading_to(self.universe.as_next(target)) | ~self.allowed

    def sources(self, pairs: Set) -> Set:
        universe = self.universe
        return universe.engine.and_exists(universe.input_levels, universe.valid(Role.INPUT), pairs)


def is_impossible(problem: Problem, pushes: Sequence[float], resources: Resources) -> bool:
    """With each disturbance held at its value in `pushes`: whether some start must fail; without
    a start set, whether every state does that is clear of the goal's cells."""
    if isinstance(problem.plant, Opaque):
        return False
    grid = problem.grid
    inside = all_of(axis.contains(axis.variable) for axis in grid.axes if not axis.periodic)
    obstacles = problem.avoid or Region(~inside, "", Place("", 1, 1, ""))
    lucky = replace(
        problem,
        grid=Grid(tuple(map(_padded, grid.exact.axes))),
        disturbances=tuple(replace(d, low=v, high=v) for d, v in zip(problem.disturbances, pushes)),
        avoid=replace(obstacles, predicate=obstacles.predicate | ~inside),
        abstraction=Sound(),
        at_samples=True,
        cost=None,
    )
    plan = plan_of(lucky)
    universe = open_universe(lucky, plan.groups, resources)
    objective = Objective.of(lucky, universe, Rounding.OUTWARD)
    seed, progress = np.random.SeedSequence(0), resources.progress
    abstraction = tabulate(lucky, plan, universe, seed=seed, jobs=resources.jobs, progress=progress)
    strategy = objective.solve(_Lucky.of(universe, abstraction), progress)
    winning = objective.at_first(strategy.winning)
    if problem.start:
        own = replace(problem.start, predicate=problem.start.predicate & inside)
        return start_cells(replace(lucky, start=own), universe) & ~winning != universe.engine.false
    done, safe = objective.at_first(objective.goal), objective.at_first(objective.safe)
    return winning == done and (safe != done or done == universe.engine.false)


def _padded(axis: Axis) -> Axis:
    """With room outside the domain, so that a step that leaves it still has successors."""
    if axis.periodic:
        return axis
    more = (axis.cells + 1) // 2
    room = more * axis.pitch
    return replace(axis, low=axis.low - room, high=axis.high + room, cells=axis.cells + 2 * more)
