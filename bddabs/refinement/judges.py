"""Whether runs meet their task, by the spec's true regions and nothing that the solver built."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from bddabs.language.problem import Certify, Problem
from bddabs.language.tasks import Mission, Patrol, Reach, Settle
from bddabs.logic.traces import satisfied
from bddabs.native import Bools, Ints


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


class Judge:
    """Follows a batch of runs. This one is for a task that asks for safety alone."""

    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        """`bound` is the solver's bound on the steps to a goal."""
        self._bound = bound

    def see(self, runs: Ints, inside: Sequence[Bools], done: Bools) -> Ints:
        """The endings at one sample, given which of the task's regions hold the true state, and
        where the controller says that it is done."""
        return np.where(done, Ending.MISSED_GOAL, Ending.RUNNING)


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


class _Mission(Judge):
    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        assert isinstance(problem.task, Mission)
        self._task = problem.task
        self._trace: list[Bools] = []  # for each step, a row for each region
        self._shape = len(self._task.regions), count

    def see(self, runs: Ints, inside: Sequence[Bools], done: Bools) -> Ints:
        self._trace.append(np.zeros(self._shape, bool))
        for row, truth in zip(self._trace[-1], inside):
            row[runs] = truth
        endings = super().see(runs, inside, done)
        if len(ended := runs[done]):
            trace = np.array([step[:, ended] for step in self._trace])
            atoms = {region.text: trace[:, k] for k, region in enumerate(self._task.regions)}
            met = satisfied(self._task.formula, atoms, (len(trace), len(ended)))
            endings[np.flatnonzero(done)[met]] = Ending.DONE
        return endings


def judge_of(problem: Problem, bound: int, count: int) -> Judge:
    kinds: dict[type, type[Judge]] = {
        Reach: _Reach,
        Settle: _Settle,
        Patrol: _Patrol,
        Mission: _Mission,
    }
    return kinds.get(type(problem.task), Judge)(problem, bound, count)


def steps_allowed(problem: Problem, bound: int) -> int:
    """How long a run is followed."""
    if problem.endless:
        return max((problem.certify or Certify()).horizon, bound)
    task = problem.task
    return task.deadline if isinstance(task, Reach) and task.deadline is not None else bound
