"""A task as a game: sets over the controller's memory before a cell is read, and that cell."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bddabs.abstraction.relation import Watched
from bddabs.control.holding import STAGE
from bddabs.core.arrays import Bools
from bddabs.core.errors import UsageError
from bddabs.core.progress import Progress
from bddabs.language.problem import Problem, last
from bddabs.solvers.base import Strategy
from bddabs.solvers.games import fixed_points
from bddabs.solvers.games.arena import Arena, Hold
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

_TOUCHED = "task.touched"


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
    sizes = {STAGE: stages_of(task).count}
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


class _Reading(NamedTuple):
    """What the automaton does on a letter, which is given as a set for each literal."""

    survives: Set
    marked: Set
    update: list[Set]  # each bit of the next stage, the most significant first

    @classmethod
    def of(cls, universe: Universe, task: Task, literals: Mapping[str, Set]) -> _Reading:
        engine, stages = universe.engine, stages_of(task)
        kept = (~engine.variables[level] for level in reversed(_levels(universe, _TOUCHED)))
        truths = {**literals, **dict(zip(task.path_conditions, kept))}
        atoms = {k: truths[name] for k, name in enumerate(stages.atoms)}

        def taking(edges: Bools) -> Set:
            guards = tidied(stages.guards, edges.astype(np.int64))
            sets = engine.load(guards, atoms, (engine.false, engine.true)[: guards.leaves])
            return universe.by_index(Field(Role.MEMORY, 0), sets) if len(sets) > 1 else sets[0]

        positions = reversed(range(len(_levels(universe, STAGE))))
        update = [taking(stages.targets >> position & 1 == 1) for position in positions]
        return cls(taking(~stages.fatal), taking(stages.marked), update)


@dataclass(frozen=True)
class Objective:
    universe: Universe
    problem: Problem
    task: Task
    safe: Set  # the task can still be met
    target: Set  # the automaton takes a marked edge
    update: Sequence[Set]  # each bit of the next stage, the most significant first
    labelling: Labelling

    @classmethod
    def of(
        cls, problem: Problem, task: Task, universe: Universe, rounding: Rounding = Rounding.INWARD
    ) -> Objective:
        labelling = Labelling.of(problem, task, universe, rounding)
        reading = _Reading.of(universe, task, labelling.literals)
        safe = labelling.safe & reading.survives
        target = safe & reading.marked
        return cls(universe, problem, task, safe, target, reading.update, labelling)

    @property
    def start(self) -> Set | None:
        return self.labelling.start

    @property
    def watched(self) -> Watched:
        """A hold passes no sample that the task forbids. A formula also goes on reading, and a
        run that has settled must stay. Any other goal that is met on the way is a gift."""
        task, grid = self.task, self.problem.grid
        reads = task.acceptance is Acceptance.CO_BUCHI or not task.needs_every_goal
        literals = dict(self.labelling.literals) if reads else {}
        mentioned = variables_in(task.invariant, *(task.literals[name] for name in literals))
        axes = [k for k, x in enumerate(grid.variables) if x in mentioned]
        return Watched(self.labelling.safe, literals, axes)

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

    def product(self, arena: Arena) -> Arena:
        """The arena in which the task's memory moves along with the plant."""
        return replace(arena, holds=[replace(h, recall=self._recall(h)) for h in arena.holds])

    def _touched(self, touching: Sequence[Set]) -> list[Set]:
        """The bits of the next memory that follow those of the stage."""
        return list(reversed(touching)) if _levels(self.universe, _TOUCHED) else []

    def _recall(self, hold: Hold) -> Callable[[Set], Set] | None:
        """On the way, a literal counts as true only if it is at every sample. A task can only gain
        where more are, and the controller reads the real ones."""
        engine, levels = self.universe.engine, self.universe.memory_levels
        if not (update := [*self.update, *self._touched(hold.touching)]):
            return None
        first = engine.substitution(dict(zip(levels, update)))
        if hold.periods == 1 or self.task.needs_every_goal:
            return first
        literals = {name: ~pairs for name, pairs in hold.straying.items()}
        reading = _Reading.of(self.universe, self.task, literals)
        onward = engine.substitution(dict(zip(levels, reading.update)))

        def recall(pairs: Set) -> Set:
            for _ in range(hold.periods - 1):
                pairs = reading.survives & (reading.marked | onward(pairs))
            return first(pairs)

        return recall

    def solve(self, arena: Arena, progress: Progress) -> Strategy:
        arena, engine = self.product(arena), self.universe.engine
        match self.task.acceptance:
            case Acceptance.REACH:
                deadline = self.task.deadline
                strategy = fixed_points.reachability(
                    arena, self.target, self.safe, deadline, progress
                )
            case Acceptance.SAFETY:
                strategy = fixed_points.safety(arena, self.safe, progress)
            case Acceptance.CO_BUCHI:
                holding = arena.only(lambda h: ~engine.union([*h.touching, *h.straying.values()]))
                strategy = fixed_points.co_buchi(arena, holding, self.target, self.safe, progress)
            case Acceptance.BUCHI:
                strategy = fixed_points.buchi(arena, self.target, self.safe, progress)
                strategy = replace(strategy, steps=strategy.steps * stages_of(self.task).count)
        touching = arena.holds[0].touching
        if len(arena.holds) > 1 and self._touched(touching):
            parts = list(zip(strategy.by_shortest_hold(), arena.holds))
            touching = [
                engine.union(moves & hold.touching[j] for (_, moves), hold in parts)
                for j in range(len(touching))
            ]
        return replace(strategy, update=[*self.update, *self._touched(touching)])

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
        going = universe.at_first(strategy.winning & ~strategy.done)
        if going == nothing != universe.at_first(self.safe & ~self.goal):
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
