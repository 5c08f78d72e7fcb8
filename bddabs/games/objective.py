"""A problem's task, rounded to cells."""

from __future__ import annotations

from dataclasses import dataclass

from bddabs.errors import SpecError
from bddabs.games import fixed_points
from bddabs.games.arena import Arena
from bddabs.games.fixed_points import Strategy
from bddabs.language.problem import Problem, Reach, Settle
from bddabs.space.paving import cells_that_would_do
from bddabs.space.regions import Region, Rounding
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Role
from bddabs.symbolic.rounding import cells_of
from bddabs.symbolic.universe import Universe
from bddabs.work import Progress


@dataclass(frozen=True)
class Objective:
    universe: Universe
    problem: Problem
    safe: Set
    target: Set  # the safe cells inside the task's region
    start: Set | None

    @classmethod
    def of(cls, problem: Problem, universe: Universe) -> Objective:
        region, nothing = problem.task.region, universe.engine.false
        safe = cells_of(universe, ~problem.unsafe, Rounding.INWARD)
        target = safe & cells_of(universe, region.predicate, Rounding.INWARD)
        if target == nothing:
            raise _holds_no_cell(problem, region)
        start = None
        if problem.start:
            start = cells_of(universe, problem.start.predicate, Rounding.OUTWARD)
            if start == nothing:
                message = "the start set is empty: no state in the domain satisfies it"
                raise SpecError(message, problem.start.place)
        return cls(universe, problem, safe, target, start)

    @property
    def goal(self) -> Set:
        """Where the task is complete."""
        return self.target if isinstance(self.problem.task, Reach) else self.universe.engine.false

    @property
    def needs_input(self) -> Set:
        """The cells in which a run may need an input."""
        return self.safe & ~self.goal

    def solve(self, arena: Arena, progress: Progress) -> Strategy:
        match self.problem.task:
            case Reach(deadline=deadline):
                return fixed_points.reach(arena, self.target, self.safe, deadline, progress)
            case Settle():
                return fixed_points.settle(arena, self.target, self.safe, progress)
        return fixed_points.stay(arena, self.safe, progress)

    def shortfall(self, strategy: Strategy) -> str | None:
        """Why `strategy` does not solve the problem, if it does not."""
        universe, nothing = self.universe, self.universe.engine.false
        if self.start is not None:
            if (lost := self.start & ~strategy.winning) == nothing:
                return self._unreadable_start()
            counts = (universe.count(cells, Role.STATE) for cells in (lost, self.start))
            return "{:,} of the {:,} cells that the start set touches do not win".format(*counts)
        if strategy.moves != nothing or self.needs_input == nothing:
            return None
        return "no cell wins" if self.goal == nothing else "no cell outside the goal wins"

    def _unreadable_start(self) -> str | None:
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


def _holds_no_cell(problem: Problem, region: Region) -> SpecError:
    finer = cells_that_would_do(region.predicate & ~problem.unsafe, problem.grid)
    clear = f" clear of '{problem.avoid.text}'" if problem.avoid else ""
    advice = " and ".join(f"{axis.name} needs at least {axis.cells:,} cells" for axis in finer)
    return SpecError(
        f"'{region.text}' holds no whole cell{clear}: "
        f"{advice or 'it is empty, lies outside the domain, or has no width'}",
        region.place,
    )
