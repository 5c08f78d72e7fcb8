"""A problem's task, rounded to cells."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bddabs.core.errors import SpecError
from bddabs.core.progress import Progress
from bddabs.language.problem import Problem
from bddabs.language.requirements import Mission, Patrol, Reach, Settle, Stay
from bddabs.solvers.games import fixed_points, stages
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.fixed_points import Strategy
from bddabs.space.paving import UniformPoints, cells_that_would_do
from bddabs.space.regions import Region, Rounding
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Role
from bddabs.symbolic.rounding import cells_of
from bddabs.symbolic.universe import Universe


@dataclass(frozen=True)
class Objective:
    universe: Universe
    problem: Problem
    safe: Set
    target: Set  # the safe cells that the task aims at
    update: Sequence[Set]  # each bit of the task's next stage
    start: Set | None

    @classmethod
    def of(
        cls, problem: Problem, universe: Universe, rounding: Rounding = Rounding.INWARD
    ) -> Objective:
        """Rounded inward, whatever meets the objective meets the task; outward, the reverse."""
        task, nothing = problem.task, universe.engine.false
        safe = cells_of(universe, ~problem.unsafe, rounding)
        if isinstance(task, Mission):
            predicates = (task.literals[atom] for atom in task.automaton.atoms)
            atoms = [cells_of(universe, predicate, rounding) for predicate in predicates]
            live, target, update = stages.of_automaton(universe, task.automaton, atoms)
        else:
            regions = [safe & cells_of(universe, r.predicate, rounding) for r in task.regions]
            if nothing in regions and rounding is Rounding.INWARD:
                empty = task.regions[regions.index(nothing)]
                raise SpecError(holds_no_cell(problem, empty), empty.place)
            live, target, update = stages.of_patrol(universe, regions)
        start = None
        if problem.start:
            start = cells_of(universe, problem.start.predicate, Rounding.OUTWARD)
            if start == nothing:
                message = "the start set is empty: no state in the domain satisfies it"
                raise SpecError(message, problem.start.place)
        return cls(universe, problem, safe & live, safe & target, update, start)

    @property
    def goal(self) -> Set:
        """Where the task is complete."""
        return self.universe.engine.false if self.problem.endless else self.target

    @property
    def needs_input(self) -> Set:
        """The cells in which a run may need an input."""
        return self.universe.engine.exists(self.universe.memory_levels, self.safe & ~self.goal)

    def at_first(self, members: Set) -> Set:
        """What a set holds when a run begins."""
        return self.universe.remembering(self.universe.layout.memory.neutral, members)

    def product(self, arena: Arena) -> Arena:
        """The arena in which the task's stage moves along with the plant."""
        update = dict(zip(self.universe.memory_levels, self.update))
        return replace(arena, recall=self.universe.engine.substitution(update))

    def solve(self, arena: Arena, progress: Progress) -> Strategy:
        arena, task, target, safe = self.product(arena), self.problem.task, self.target, self.safe
        match task:
            case Stay():
                strategy = fixed_points.stay(arena, safe, progress)
            case Settle():
                strategy = fixed_points.settle(arena, target, safe, progress)
            case Patrol():
                strategy = fixed_points.recur(arena, target, safe, progress)
                strategy = replace(strategy, steps=strategy.steps * task.stages)
            case _:
                deadline = task.deadline if isinstance(task, Reach) else None
                strategy = fixed_points.reach(arena, target, safe, deadline, progress)
        return replace(strategy, update=self.update)

    def shortfall(self, strategy: Strategy) -> str | None:
        """Why `strategy` does not solve the problem, if it does not."""
        universe, nothing = self.universe, self.universe.engine.false
        winning = self.at_first(strategy.winning)
        if self.start is not None:
            if (lost := self.start & ~winning) == nothing:
                return self.unreadable_start()
            counts = (universe.count(cells, Role.STATE) for cells in (lost, self.start))
            return "{:,} of the {:,} cells that the start set touches do not win".format(*counts)
        if winning == nothing:
            return "no cell wins"
        if self.at_first(strategy.moves) == nothing != self.at_first(self.safe & ~self.goal):
            return "no cell outside the goal wins"
        return None

    def unreadable_start(self) -> str | None:
        grid, start = self.problem.grid, self.problem.start
        for axis in grid.axes:
            if start and axis.error and not axis.periodic:
                x = axis.variable
                near = start.predicate & (
                    (x < axis.low + axis.error) | (x > axis.high - axis.error)
                )
                if (
                    cells_of(self.universe, near, Rounding.OUTWARD, grid.exact)
                    != self.universe.engine.false
                ):
                    return (
                        f"the start set comes within the sensor error of an end of {axis.name}, "
                        "where a reading may fall outside the domain"
                    )
        return None


def start_cells(problem: Problem, universe: Universe) -> Set:
    """Cells that surely hold a start: those of some of its points."""
    assert problem.start
    grid = universe.layout.grid
    cells = grid.locate(UniformPoints(problem.start, grid).draw(np.random.default_rng(0), 1024))
    return universe.numbered({Role.STATE: cells[cells >= 0]})


def holds_no_cell(problem: Problem, region: Region) -> str:
    finer = cells_that_would_do(region.predicate & ~problem.unsafe, problem.grid)
    clear = f" clear of '{problem.avoid.text}'" if problem.avoid else ""
    advice = " and ".join(f"{axis.name} needs at least {axis.cells:,} cells" for axis in finer)
    return (
        f"'{region.text}' holds no whole cell{clear}: "
        f"{advice or 'it is empty, lies outside the domain, or has no width'}"
    )
