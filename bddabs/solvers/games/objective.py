"""A task as a game: sets over the controller's memory before a cell is read, and that cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bddabs.core.arrays import Bools
from bddabs.core.errors import UsageError
from bddabs.core.progress import Progress
from bddabs.language.problem import Problem, last
from bddabs.solvers.base import Strategy
from bddabs.solvers.games import fixed_points
from bddabs.solvers.games.arena import Arena
from bddabs.space.expressions import variables_in
from bddabs.space.grid import InputAxis, Inputs
from bddabs.space.regions import Rounding
from bddabs.symbolic.diagram import tidied
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.rounding import cells_of
from bddabs.symbolic.universe import Universe
from bddabs.tasks.labelling import Labelling
from bddabs.tasks.stages import Stages
from bddabs.tasks.task import Acceptance, Task

_STAGE, _TOUCHED = "task.stage", "task.touched"


def stages_of(task: Task) -> Stages:
    if task.stages is None:
        raise UsageError(
            "without noise, synth solves reach, stay, settle, patrol and ltlf, each with avoid. "
            "For ltl and machines, use check or learn"
        )
    return task.stages


def memory_of(problem: Problem, task: Task) -> Inputs:
    """The task's stage, the path conditions that the last step may have broken, and then each last
    input that the cost mentions."""
    sizes = {_STAGE: stages_of(task).count}
    if task.acceptance is not Acceptance.CO_BUCHI:  # where breaking one only puts the win off
        sizes[_TOUCHED] = 1 << len(task.path_conditions)
    axes = [InputAxis(name, tuple(map(float, range(n)))) for name, n in sizes.items() if n > 1]
    mentioned = set() if problem.cost is None else variables_in(problem.cost)
    for axis in problem.inputs.axes:
        if last(axis.name) in mentioned:
            axes.append(InputAxis(last(axis.name).value, axis.values))
    return Inputs(tuple(axes))


def _levels(universe: Universe, name: str) -> list[int]:
    """Of an axis of the memory, the most significant first; none if there is no such axis."""
    layout = universe.layout
    fields = zip(layout.fields(Role.MEMORY), layout.memory.names)
    return layout.levels(field for field, own in fields if own == name)


@dataclass(frozen=True)
class Objective:
    universe: Universe
    problem: Problem
    task: Task
    safe: Set  # the task can still be met
    target: Set  # the automaton takes a marked edge
    update: Sequence[Set]  # each bit of the next stage, the most significant first
    start: Set | None

    @classmethod
    def of(
        cls, problem: Problem, task: Task, universe: Universe, rounding: Rounding = Rounding.INWARD
    ) -> Objective:
        engine, stages = universe.engine, stages_of(task)
        labelling = Labelling.of(problem, task, universe, rounding)
        kept = (~engine.variables[level] for level in reversed(_levels(universe, _TOUCHED)))
        truths = {**labelling.literals, **dict(zip(task.path_conditions, kept))}
        atoms = {k: truths[name] for k, name in enumerate(stages.atoms)}

        def taking(edges: Bools) -> Set:
            guards = tidied(stages.guards, edges.astype(np.int64))
            sets = engine.load(guards, atoms, (engine.false, engine.true)[: guards.leaves])
            return universe.by_index(Field(Role.MEMORY, 0), sets) if len(sets) > 1 else sets[0]

        positions = reversed(range(len(_levels(universe, _STAGE))))
        update = [taking(stages.targets >> position & 1 == 1) for position in positions]
        safe = labelling.safe & taking(~stages.fatal)
        return cls(
            universe, problem, task, safe, safe & taking(stages.marked), update, labelling.start
        )

    @property
    def goal(self) -> Set:
        """Where the task is complete."""
        return (
            self.target if self.task.acceptance is Acceptance.REACH else self.universe.engine.false
        )

    @property
    def needs_input(self) -> Set:
        """The cells in which a run may need an input."""
        return self.universe.engine.exists(self.universe.memory_levels, self.safe & ~self.goal)

    def _next_memory(self, arena: Arena) -> list[Set]:
        if _levels(self.universe, _TOUCHED):
            return [*self.update, *reversed(arena.touching)]
        return list(self.update)

    def product(self, arena: Arena) -> Arena:
        """The arena in which the task's memory moves along with the plant."""
        update = dict(zip(self.universe.memory_levels, self._next_memory(arena)))
        return replace(arena, recall=self.universe.engine.substitution(update))

    def solve(self, arena: Arena, progress: Progress) -> Strategy:
        arena = self.product(arena)
        match self.task.acceptance:
            case Acceptance.REACH:
                deadline = self.task.deadline
                strategy = fixed_points.reachability(
                    arena, self.target, self.safe, deadline, progress
                )
            case Acceptance.SAFETY:
                strategy = fixed_points.safety(arena, self.safe, progress)
            case Acceptance.CO_BUCHI:
                clear = arena.allowed & ~self.universe.engine.union(arena.touching)
                holding = replace(arena, allowed=clear)
                strategy = fixed_points.co_buchi(arena, holding, self.target, self.safe, progress)
            case Acceptance.BUCHI:
                strategy = fixed_points.buchi(arena, self.target, self.safe, progress)
                strategy = replace(strategy, steps=strategy.steps * stages_of(self.task).count)
        return replace(strategy, update=self._next_memory(arena))

    def shortfall(self, strategy: Strategy) -> str | None:
        """Why `strategy` does not solve the problem, if it does not."""
        universe, nothing = self.universe, self.universe.engine.false
        winning = universe.at_first(strategy.winning)
        if self.start is not None:
            if (lost := self.start & ~winning) == nothing:
                return self.unreadable_start()
            counts = (universe.count(cells, Role.STATE) for cells in (lost, self.start))
            return "{:,} of the {:,} cells that the start set touches do not win".format(*counts)
        if winning == nothing:
            return "no cell wins"
        if (
            universe.at_first(strategy.moves)
            == nothing
            != universe.at_first(self.safe & ~self.goal)
        ):
            return "no cell outside the goal wins"
        return None

    def unreadable_start(self) -> str | None:
        grid, start = self.problem.grid, self.problem.start
        for axis in grid.axes:
            if start and axis.error and not axis.periodic:
                x = axis.variable
                near = (x < axis.low + axis.error) | (x > axis.high - axis.error)
                cells = cells_of(
                    self.universe, start.predicate & near, Rounding.OUTWARD, grid.exact
                )
                if cells != self.universe.engine.false:
                    return (
                        f"the start set comes within the sensor error of an end of {axis.name}, "
                        "where a reading may fall outside the domain"
                    )
        return None
