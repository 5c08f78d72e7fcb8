"""Whether runs meet their task, by the spec's true regions and nothing that the solver built."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from bddabs.core.arrays import Bools, Ints
from bddabs.language.problem import Certify, Problem
from bddabs.language.requirements import Ltl, Mission, Patrol, Reach, Rewards, Settle
from bddabs.logic.formulas import weakened
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Labels, with_negations
from bddabs.logic.traces import satisfied

_JUDGED_AT_ONCE = 2**18  # steps of traces


class Ending(IntEnum):
    """Why a run stopped. Everything after `HORIZON` is a failure."""

    RUNNING = 0
    DONE = 1
    HORIZON = 2
    NOT_FINITE = 3
    LEFT_DOMAIN = 4
    UNSAFE = 5
    UNSAFE_ON_THE_WAY = 6
    MISSED_GOAL = 7
    NO_INPUT = 8
    TOO_LATE = 9
    UNSETTLED = 10
    UNVISITED = 11
    VIOLATED = 12


class Judge:
    """Follows a batch of runs. This one is for a task that asks for safety alone."""

    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        """`bound` is the solver's bound on the steps to a goal."""
        self._bound = bound

    def see(self, runs: Ints, inside: Sequence[Bools], done: Bools) -> Ints:
        """The endings at one sample, given which of the task's regions hold the true state, and
        where the controller says that it is done."""
        return np.where(done, Ending.MISSED_GOAL, Ending.RUNNING)

    def at_last(self, runs: Ints) -> Ints:
        """Any failure that shows only once the runs have been followed to the horizon."""
        return np.full(len(runs), Ending.RUNNING)


class _Reach(Judge):
    def see(self, runs: Ints, inside: Sequence[Bools], done: Bools) -> Ints:
        return np.where(done & inside[0], Ending.DONE, super().see(runs, inside, done))


class _Settle(Judge):
    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        self._outside = np.zeros(count, np.int64)

    def see(self, runs: Ints, inside: Sequence[Bools], done: Bools) -> Ints:
        self._outside[runs] += ~inside[0]
        late = self._outside[runs] > self._bound
        return np.where(late, Ending.UNSETTLED, super().see(runs, inside, done))


class _Patrol(Judge):
    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        self._absent = np.zeros((len(problem.task.regions), count), np.int64)

    def see(self, runs: Ints, inside: Sequence[Bools], done: Bools) -> Ints:
        self._absent[:, runs] = absent = (self._absent[:, runs] + 1) * ~np.array(inside)
        late = (absent >= self._bound).any(axis=0)
        return np.where(late, Ending.UNVISITED, super().see(runs, inside, done))


class _Formula(Judge):
    """Of LTL, a finite run can show only that it has not broken the formula yet."""

    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        assert isinstance(problem.task, Mission | Ltl)
        self._task, self._endless = problem.task, problem.endless
        self._formula = weakened(self._task.formula) if self._endless else self._task.formula
        self._trace, self._steps = np.zeros((len(self._task.regions), 16, count), bool), 0

    def see(self, runs: Ints, inside: Sequence[Bools], done: Bools) -> Ints:
        if self._steps == self._trace.shape[1]:
            self._trace = np.pad(self._trace, ((0, 0), (0, self._steps), (0, 0)))
        for rows, truth in zip(self._trace, inside):
            rows[self._steps, runs] = truth
        self._steps += 1
        endings = super().see(runs, inside, done)
        if done.any():
            endings[np.flatnonzero(done)[self._met(runs[done])]] = Ending.DONE
        return endings

    def at_last(self, runs: Ints) -> Ints:
        if not self._endless:
            return super().at_last(runs)
        return np.where(self._met(runs), Ending.RUNNING, Ending.VIOLATED)

    def _met(self, runs: Ints) -> Bools:
        verdicts, names = [], [region.text for region in self._task.regions]
        for some in np.array_split(runs, len(runs) * self._steps // _JUDGED_AT_ONCE + 1):
            atoms = with_negations(dict(zip(names, self._trace[:, : self._steps, some])))
            verdicts.append(satisfied(self._formula, atoms, (self._steps, len(some))))
        return np.concatenate(verdicts)


class _Rewards(Judge):
    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        assert isinstance(problem.task, Rewards)
        self._task, self._states = problem.task, np.zeros(count, np.int64)

    def see(self, runs: Ints, inside: Sequence[Bools], done: Bools) -> Ints:
        atoms = {region.text: truth for region, truth in zip(self._task.regions, inside)}
        labels, letters = Labels.of(with_negations(atoms), len(runs))
        following = self._task.machine.table(labels.literals, labels.count)[0]
        self._states[runs] = states = following[self._states[runs], letters]
        endings = np.where(done & (states == WON), Ending.DONE, super().see(runs, inside, done))
        return np.where(states == LOST, Ending.VIOLATED, endings)


def judge_of(problem: Problem, bound: int, count: int) -> Judge:
    kinds: dict[type, type[Judge]] = {
        Reach: _Reach,
        Settle: _Settle,
        Patrol: _Patrol,
        Mission: _Formula,
        Ltl: _Formula,
        Rewards: _Rewards,
    }
    return kinds.get(type(problem.task), Judge)(problem, bound, count)


def steps_allowed(problem: Problem, bound: int) -> int:
    """How long a run is followed."""
    if problem.endless:
        return max((problem.certify or Certify()).horizon, bound)
    task = problem.task
    return task.deadline if isinstance(task, Reach) and task.deadline is not None else bound
