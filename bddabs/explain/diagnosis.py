"""Where a lost game stalled, read off the arena: a witness, and the part of the task at fault."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np

from bddabs.abstraction.relation import Relation
from bddabs.core.arrays import Ints
from bddabs.core.progress import Progress
from bddabs.solvers.base import Strategy
from bddabs.solvers.games import fixed_points
from bddabs.solvers.games.arena import Arena
from bddabs.solvers.games.objective import Objective, stages_of
from bddabs.space.grid import describe
from bddabs.space.regions import Region, Rounding
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.rounding import cells_of
from bddabs.tasks.task import Acceptance

_CANDIDATES = 4096
_FORBIDDEN = {
    "left_domain": "may leave the domain",
    "hit_on_the_way": "may be unsafe on the way",
    "not_finite": "may give NaN or infinity",
    "too_few_rows": "has too few rows in the log",
}
MAY_STAY = "may win, but may also stay in this cell"


@dataclass(frozen=True)
class Witness:
    """A cell that loses, with every input under the reason why it fails there."""

    cell: str
    centre: list[float]
    memory: int
    inputs: dict[str, list[str]]


class Diagnosis:
    def __init__(self, objective: Objective, relation: Relation, strategy: Strategy) -> None:
        self._objective = objective
        self._arena = Arena.of(relation)
        self._forbidden = relation.forbidden
        self._strategy = strategy
        self._universe = relation.universe
        self._engine = relation.universe.engine
        self._grid = objective.problem.grid
        start = objective.start
        self._lost = (
            None if start is None else start & ~objective.universe.at_first(strategy.winning)
        )

    def extent(self, cells: Set) -> str:
        """The box around some cells, in words."""
        ranges = []
        for field, axis in zip(self._universe.layout.fields(Role.STATE), self._grid.axes):
            first, last = (self._extreme(cells, field, highest) for highest in (False, True))
            low, high = axis.edge(first), axis.edge(last if axis.integer else last + 1)
            ranges.append(f"{axis.name} in [{low:.6g}, {high:.6g}]")
        return " and ".join(ranges)

    def _extreme(self, cells: Set, field: Field, highest: bool) -> int:
        index = 0
        for level in self._universe.layout.levels([field]):
            bit = self._engine.variables[level]
            found = cells & (bit if highest else ~bit)
            is_one = not highest
            if found != self._engine.false:
                cells, is_one = found, highest
            index = 2 * index + int(is_one)
        return index

    def stall(self) -> str:
        winning = self._universe.at_first(self._strategy.winning)
        if winning == self._engine.false:
            return "The winning region is empty."
        count = self._universe.count(winning, Role.STATE)
        text = f"The winning region stopped at {count:,} cells"
        if not self._objective.problem.endless:
            text += f" after {self._strategy.steps:,} rounds"
        return f"{text}, within {self.extent(winning)}."

    def unsafe_start(self) -> Set:
        """The start cells in which the task has failed before any step."""
        if self._lost is None:
            return self._engine.false
        return self._lost & ~self._universe.at_first(self._objective.safe)

    def cornered_start(self) -> Set:
        """The start cells in which every input is forbidden."""
        if self._lost is None:
            return self._engine.false
        return self._lost & ~self._sources(self._engine.true)

    def _sources(self, pairs: Set) -> Set:
        allowed = self._arena.holds[0].allowed
        return self._engine.and_exists(self._universe.input_levels, allowed, pairs)

    def least_deadline(self, progress: Progress) -> int | None:
        """For `reach`: the steps that would do, if any number would."""
        objective = self._objective
        rounds = fixed_points.attractor(self._arena, objective.target, objective.safe, None)
        for steps, won in rounds:
            progress.advance(steps)
            if self._lost is None or self._lost & ~won == self._engine.false:
                return steps
        return None

    def unreached(self, progress: Progress) -> tuple[Region, Region | None] | None:
        """Of a task with several regions: one that cannot be reached, and from which other, if it
        is not from the start."""
        task, nothing = self._objective.task, self._engine.false
        repeats = task.acceptance is Acceptance.BUCHI
        if task.needs_every_goal and not repeats:
            return None
        safe, regions = cells_of(self._universe, task.invariant, Rounding.INWARD), task.goals
        goals = [safe & cells_of(self._universe, r.predicate, Rounding.INWARD) for r in regions]
        basins = [
            fixed_points.reachability(self._arena, g, safe, None, progress).winning for g in goals
        ]
        for region, goal, basin in zip(regions, goals, basins):
            is_lacking = basin == goal if self._lost is None else self._lost & ~basin != nothing
            if is_lacking:
                return region, None
        for j, k in itertools.permutations(range(len(regions)), 2):
            if repeats and goals[j] & basins[k] == nothing:
                return regions[k], regions[j]
        return None

    def sticky_axes(self) -> list[str]:
        """The axes along which some step of the longest hold may move, and none is sure to."""
        hold, names = self._arena.holds[-1], []
        for k, axis in enumerate(self._grid.axes):
            stays, moves = hold.successors.along(k)
            sure, may = hold.allowed & ~stays, hold.allowed & moves
            if sure == self._engine.false != may and not axis.integer:
                names.append(axis.name)
        return names

    def witness(self) -> Witness | None:
        """A losing cell next to the winning region, toward the start; else a central one."""
        universe, objective, won = self._universe, self._objective, self._strategy.winning
        hold, nothing = objective.product(self._arena).holds[0], self._engine.false
        hopeful = ~hold.within(~won)
        losing = objective.safe & ~won
        memory = universe.layout.memory.neutral
        cells = universe.at_first(losing if self._lost is None else losing & self._lost)
        if cells == nothing:
            return None
        aim = self._grid.centres(self._some(cells)).mean(axis=1, keepdims=True)
        frontier = losing & self._sources(hopeful)
        if frontier == nothing and (first := universe.at_first(won)) != nothing:
            cells = universe.at_first(losing)
            aim = self._grid.centres(self._some(first)).mean(axis=1, keepdims=True)
        memories = universe.layout.memory.size
        for other in range(memory, memories, memories // stages_of(objective.task).count):
            if (found := universe.remembering(other, frontier)) != nothing:
                memory, cells = other, found
                break
        numbers = self._some(cells)
        apart = (self._grid.centres(numbers) - aim) / self._grid.pitches[:, None]
        cell = int(numbers[(apart**2).sum(axis=0).argmin()])
        here = universe.one(Role.STATE, cell)

        reasons = {_FORBIDDEN[why]: pairs for why, pairs in self._forbidden.items()}
        reasons["failed in a closed-loop run, or has no data"] = ~hold.allowed
        reasons["wins, but only after the deadline"] = winners = hold.within(won)
        if hold.touching:
            clear = replace(hold, touching=[nothing] * len(hold.touching))
            (unhindered,) = objective.product(Arena(universe, [clear])).holds
            reasons[_FORBIDDEN["hit_on_the_way"]] |= unhindered.within(won) & ~winners
        reasons["may end in a cell that the task forbids"] = ~hold.within(objective.safe)
        reasons[MAY_STAY] = hopeful & hold.within(won | here)
        reasons["may win, but may also end in a cell that loses"] = hopeful
        reasons["ends only in cells that lose"] = self._engine.true
        centre = self._grid.centres(np.array([cell]))[:, 0].tolist()
        return Witness(self.extent(here), centre, memory, self._by_reason(reasons, cell, memory))

    def _by_reason(self, reasons: dict[str, Set], cell: int, memory: int) -> dict[str, list[str]]:
        """Each input, under the first reason that holds for it."""
        layout = self._universe.layout
        inputs, numbers = layout.inputs, np.arange(layout.inputs.size)
        at = self._universe.one(Role.STATE, cell) & self._universe.one(Role.MEMORY, memory)
        levels = layout.levels_of(Role.MEMORY, Role.STATE)
        diagram = self._engine.dump(
            [self._engine.and_exists(levels, at, s) for s in reasons.values()]
        )
        roots = np.array(diagram.roots)[:, None].repeat(inputs.size, axis=1)
        first = layout.descend(diagram, roots, layout.split({Role.INPUT: numbers})).argmax(axis=0)
        return {
            reason: [describe(inputs.names, u, 4) for u in inputs.table.T[first == k]]
            for k, reason in enumerate(reasons)
            if (first == k).any()
        }

    def _some(self, cells: Set) -> Ints:
        members = self._universe.members(cells)
        ranks = np.linspace(0, members.count - 1, min(members.count, _CANDIDATES))
        return members.select(ranks.astype(np.int64))
