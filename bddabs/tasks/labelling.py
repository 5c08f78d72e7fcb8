"""A task's regions, rounded to cells."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bddabs.core.arrays import Bools, Ints
from bddabs.core.errors import SpecError
from bddabs.language.problem import Problem
from bddabs.logic.machines import LOST
from bddabs.logic.monitor import Labels, Monitor
from bddabs.space.paving import cells_that_would_do
from bddabs.space.regions import Region, Rounding
from bddabs.symbolic.engine import Set
from bddabs.symbolic.rounding import cells_of
from bddabs.symbolic.universe import Universe
from bddabs.tasks.task import Task

_SAFE = "safe, as the spec has it"  # which no region can be named


@dataclass(frozen=True)
class Labelling:
    universe: Universe
    safe: Set
    literals: Mapping[str, Set]
    start: Set | None

    @classmethod
    def of(
        cls, problem: Problem, task: Task, universe: Universe, rounding: Rounding = Rounding.INWARD
    ) -> Labelling:
        """Rounded inward, a run meets the task if its cells do; outward, the reverse."""
        nothing = universe.engine.false
        safe = cells_of(universe, task.invariant, rounding)
        literals = {name: cells_of(universe, p, rounding) for name, p in task.literals.items()}
        if task.needs_every_goal and rounding is Rounding.INWARD:
            for goal in task.goals:
                if safe & literals[goal.text] == nothing:
                    raise SpecError(holds_no_cell(problem, goal), goal.place)
        start = None
        if problem.start:
            start = cells_of(universe, problem.start.predicate, Rounding.OUTWARD)
            if start == nothing:
                message = "the start set is empty: no state in the domain satisfies it"
                raise SpecError(message, problem.start.place)
        return cls(universe, safe, literals, start)


def holds_no_cell(problem: Problem, region: Region) -> str:
    finer = cells_that_would_do(region.predicate & ~problem.unsafe, problem.grid)
    clear = f" clear of '{problem.avoid.text}'" if problem.avoid else ""
    advice = " and ".join(f"{axis.name} needs at least {axis.cells:,} cells" for axis in finer)
    return (
        f"'{region.text}' holds no whole cell{clear}: "
        f"{advice or 'it is empty, lies outside the domain, or has no width'}"
    )


@dataclass(frozen=True)
class Monitored:
    """A task's monitor, and the letter that it reads in each state of an MDP.

    The last two states are a failure and a success. `letters` has a row for each set of path
    conditions that the way to a state may have broken; the first is for none.
    """

    monitor: Monitor
    letters: Ints
    starts: Ints

    @classmethod
    def of(
        cls, task: Task, literals: Mapping[str, Bools], safe: Bools, starts: Ints | None
    ) -> Monitored:
        """Without `starts`, runs begin wherever the task is not lost at once."""
        labels, own = Labels.of({_SAFE: safe, **literals}, len(safe))
        rows = np.arange(1 << len(task.path_conditions))[:, None]
        monitor = task.monitor(labels).with_endings(np.tile(~labels.literals[_SAFE], len(rows)))
        endings = np.tile(labels.count * len(rows) + np.arange(2), (len(rows), 1))
        if starts is None:
            starts = np.flatnonzero(monitor.following[0, own] != LOST)
            if not len(starts):
                starts = np.flatnonzero(safe)
        return cls(monitor, np.hstack([own + labels.count * rows, endings]), starts)

    @classmethod
    def of_cells(cls, problem: Problem, task: Task, universe: Universe) -> Monitored:
        labelling = Labelling.of(problem, task, universe)
        if not (safe := universe.flags(labelling.safe)).any():
            raise SpecError("no cell is safe: the task forbids the whole domain")
        literals = {name: universe.flags(cells) for name, cells in labelling.literals.items()}
        starts = None
        if labelling.start is not None:
            starts = np.flatnonzero(universe.flags(labelling.start))
        return cls.of(task, literals, safe, starts)

    @property
    def size(self) -> int:
        """The states, without the last two."""
        return self.letters.shape[1] - 2

    @property
    def read(self) -> Ints:
        """For each state of the monitor and each cell, the state after a clear way there."""
        return self.monitor.following[:, self.letters[0, :-2]]
