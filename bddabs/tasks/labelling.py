"""A spec's task as a monitor, and the letter of each cell."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from bddabs.abstraction.mdp import require_fits
from bddabs.abstraction.ordering import plain_universe
from bddabs.core.arrays import Bools, Ints
from bddabs.core.errors import SpecError
from bddabs.language.problem import Problem
from bddabs.language.requirements import Ltl, Mission, Reach, Rewards, Settle, Stay, Task
from bddabs.logic.buchi import Buchi, Tableau, limit_deterministic
from bddabs.logic.monitor import Labels, Monitor, explored
from bddabs.solvers.games.objective import holds_no_cell
from bddabs.space.expressions import Expr
from bddabs.space.regions import Rounding
from bddabs.symbolic.rounding import cells_of

_SAFE = "safe, as the spec has it"  # which no region can be named


def monitor_of(task: Task, labels: Labels, *, may_end: bool = True) -> Monitor:
    """The literals of `labels` are the texts of the task's regions."""
    match task:
        case Mission():
            return Monitor.of_automaton(task.automaton, labels)
        case Ltl():
            return limit_deterministic(Tableau(task.formula), labels, may_end=may_end)
        case Rewards():
            return Monitor.of_machine(task.machine, labels)
    inside = [labels.literals[region.text].tolist() for region in task.regions]

    def step(state: tuple[int, bool], letter: int) -> Hashable | bool:
        """A state has a count, and whether it accepts."""
        count, here = state[0], inside[state[0] % len(inside)][letter]
        if isinstance(task, Reach):
            return here or (count != task.deadline and (count + (task.deadline is not None), False))
        if isinstance(task, Stay | Settle):
            return (here and state) if state[1] else state
        return (count + here) % len(inside), here

    def jumps(state: tuple[int, bool]) -> list[Hashable]:
        return [(0, True)] * (isinstance(task, Settle) and not state[1])

    first = 0, isinstance(task, Stay)
    return explored(first, step, labels.count, accepting=lambda state: state[1], jumps=jumps)


class Cells:
    """Sets of cells as flags. Two more places follow the cells: a failure, and a success."""

    def __init__(self, problem: Problem) -> None:
        require_fits(problem.pairs)
        self._problem, self._universe = problem, plain_universe(problem.grid)

    def of(self, predicate: Expr, rounding: Rounding = Rounding.INWARD) -> Bools:
        members = self._universe.members(cells_of(self._universe, predicate, rounding))
        flags = np.zeros(self._problem.grid.size, bool)
        flags[members.select(np.arange(members.count))] = True
        return flags

    def starts(self) -> Ints:
        """The cells that the start set touches, or without one, all that are safe."""
        if (start := self._problem.start) is None:
            return np.flatnonzero(self.of(~self._problem.unsafe))
        if not len(cells := np.flatnonzero(self.of(start.predicate, Rounding.OUTWARD))):
            raise SpecError(
                "the start set is empty: no state in the domain satisfies it", start.place
            )
        return cells

    def monitored(self, automaton: Buchi | None = None) -> tuple[Monitor, Ints]:
        """The task's monitor, or that of an `automaton` over named regions, and the letters."""
        problem, task = self._problem, self._problem.task
        regions = (
            task.regions
            if automaton is None
            else [r for r in problem.regions if r.text in automaton.atoms]
        )
        literals = {_SAFE: self.of(~problem.unsafe)}
        for region in regions:
            literals[region.text] = self.of(region.predicate)
            if automaton or isinstance(task, Mission | Ltl | Rewards):
                literals[f"!{region.text}"] = self.of(~region.predicate)
            elif not (literals[region.text] & literals[_SAFE]).any():
                raise SpecError(holds_no_cell(problem, region), region.place)
        if not literals[_SAFE].any():
            raise SpecError("no cell is safe: the task forbids the whole domain")
        labels, letters = Labels.of(literals, problem.grid.size)
        may_end = problem.avoid is None
        monitor = (
            limit_deterministic(automaton, labels, may_end=may_end)
            if automaton
            else monitor_of(task, labels, may_end=may_end)
        )
        letters = np.append(letters, [labels.count, labels.count + 1])
        return monitor.with_endings(~labels.literals[_SAFE]), letters
