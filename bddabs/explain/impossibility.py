"""A proof that no controller exists, on any grid: the task is lost even with luck on its side.

Successors are enclosed from the equations, regions are rounded outward, the sensor is exact, and
the controller picks the successor. Every true run that meets the task is a win in that game.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from bddabs.abstraction.engines import open_universe
from bddabs.abstraction.job import open_job
from bddabs.abstraction.methods import relation_of
from bddabs.abstraction.plan import plan_of
from bddabs.abstraction.successors.base import forced
from bddabs.core.errors import Place
from bddabs.core.resources import Resources
from bddabs.explain.passages import start_cells
from bddabs.language.problem import Problem, Sound
from bddabs.solvers.games.arena import Arena, Hold
from bddabs.solvers.games.objective import Objective, memory_of
from bddabs.space.expressions import all_of
from bddabs.space.grid import Axis, Grid
from bddabs.space.regions import Region, Rounding
from bddabs.symbolic.engine import Collector, Set
from bddabs.symbolic.layout import Role


class _Lucky(Hold):
    """The controller picks the successor. A pair whose successors are unknown may go anywhere."""

    def within(self, target: Set) -> Set:
        return ~super().within(~target) | ~self.allowed

    def force(self, target: Set, among: Set, moves: Collector | None) -> Set:
        universe = self.successors.universe
        return forced(universe, self.within(target), among, universe.valid(Role.INPUT), None)


def is_impossible(problem: Problem, pushes: Sequence[float], resources: Resources) -> bool:
    """With each disturbance held at its value in `pushes`: whether some start must fail; without
    a start set, whether every state does that is outside the goal."""
    if problem.equations is None:
        return False
    grid = problem.grid
    inside = all_of(axis.contains(axis.variable) for axis in grid.axes if not axis.periodic)
    obstacles = problem.avoid or Region(~inside, "", Place("", 1, 1, ""))
    lucky = replace(
        problem,
        grid=Grid(tuple(map(_padded, grid.exact.axes))),
        disturbances=tuple(replace(d, low=v, high=v) for d, v in zip(problem.disturbances, pushes)),
        requirement=replace(problem.requirement, between_samples=False),
        avoid=replace(obstacles, predicate=obstacles.predicate | ~inside),
        abstraction=Sound(),
        cost=None,
        stated_holds=(),
    )
    plan = plan_of(lucky)
    with open_job(lucky, resources, seed=0) as job:
        universe = open_universe(job, plan, memory_of(lucky, job.task))
        relation = relation_of(job, plan, universe, universe.cells)
    arena = Arena(universe, [_Lucky(1, relation.successors, relation.allowed, relation.touching)])
    objective = Objective.of(lucky, job.task, universe, Rounding.OUTWARD)
    winning, nothing = objective.solve(arena, job.progress).winning, universe.engine.false
    if problem.start:
        own = replace(problem.start, predicate=problem.start.predicate & inside)
        return (
            start_cells(replace(lucky, start=own), universe) & ~universe.at_first(winning)
            != nothing
        )
    if problem.endless:
        return universe.at_first(winning) == nothing

    # A cell on the goal's border counts as won, and yet holds states that have a way to go.
    strict = Objective.of(lucky, replace(job.task, needs_every_goal=False), universe)
    unfinished = universe.at_first(objective.safe & ~strict.goal)
    onward = objective.product(arena).controllable_predecessor(winning, universe.cells)
    if unfinished == nothing:
        return universe.at_first(objective.safe) == nothing
    return unfinished & universe.at_first(onward) == nothing


def _padded(axis: Axis) -> Axis:
    """With room outside the domain, so that a step that leaves it still has successors."""
    if axis.periodic:
        return axis
    more = (axis.cells + 1) // 2
    room = more * axis.pitch
    return replace(axis, low=axis.low - room, high=axis.high + room, cells=axis.cells + 2 * more)
