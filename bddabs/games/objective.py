"""A problem's task, rounded to cells."""

from __future__ import annotations

from dataclasses import dataclass

from bddabs.errors import SpecError
from bddabs.games import fixed_points
from bddabs.games.arena import Arena
from bddabs.games.fixed_points import Strategy
from bddabs.language.problem import Problem, Reach, Task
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
    task: Task
    safe: Set
    goal: Set  # empty for a task that never ends
    start: Set | None

    @classmethod
    def of(cls, problem: Problem, universe: Universe) -> Objective:
        task, nothing = problem.task, universe.engine.false
        safe = cells_of(universe, ~problem.unsafe, Rounding.INWARD)
        region = task.goal if isinstance(task, Reach) else task.region
        target = safe & cells_of(universe, region.predicate, Rounding.INWARD)
        if target == nothing:
            raise _holds_no_cell(problem, region)
        start = None
        if problem.start:
            start = cells_of(universe, problem.start.predicate, Rounding.OUTWARD)
            if start == nothing:
                message = "the start set is empty: no state in the domain satisfies it"
                raise SpecError(message, problem.start.place)
        return cls(universe, task, safe, target if isinstance(task, Reach) else nothing, start)

    @property
    def needs_input(self) -> Set:
        """The cells in which a run may need an input."""
        return self.safe & ~self.goal

    def solve(self, arena: Arena, progress: Progress) -> Strategy:
        if isinstance(self.task, Reach):
            return fixed_points.reach(arena, self.goal, self.safe, self.task.deadline, progress)
        return fixed_points.stay(arena, self.safe, progress)

    def shortfall(self, strategy: Strategy) -> str | None:
        """Why `strategy` does not solve the problem, if it does not."""
        universe, nothing = self.universe, self.universe.engine.false
        if self.start is not None:
            if (lost := self.start & ~strategy.winning) == nothing:
                return None
            counts = (universe.count(cells, Role.STATE) for cells in (lost, self.start))
            return "{:,} of the {:,} cells that the start set touches do not win".format(*counts)
        if strategy.moves != nothing or self.needs_input == nothing:
            return None
        return "no cell wins" if self.goal == nothing else "no cell outside the goal wins"


def _holds_no_cell(problem: Problem, region: Region) -> SpecError:
    finer = cells_that_would_do(region.predicate & ~problem.unsafe, problem.grid)
    clear = f" clear of '{problem.avoid.text}'" if problem.avoid else ""
    advice = " and ".join(f"{axis.name} needs at least {axis.cells:,} cells" for axis in finer)
    return SpecError(
        f"'{region.text}' holds no whole cell{clear}: "
        f"{advice or 'it is empty, lies outside the domain, or has no width'}",
        region.place,
    )
