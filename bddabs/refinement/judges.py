"""Whether runs meet their task, by the spec's true regions and nothing that the solver built."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from bddabs.language.problem import Certify, Problem, Reach, Settle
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


def judge_of(problem: Problem, bound: int, count: int) -> Judge:
    kinds: dict[type, type[Judge]] = {Reach: _Reach, Settle: _Settle}
    return kinds.get(type(problem.task), Judge)(problem, bound, count)


def steps_allowed(problem: Problem, bound: int) -> int:
    """How long a run is followed."""
    if isinstance(task := problem.task, Reach):
        return bound if task.deadline is None else task.deadline
    return max((problem.certify or Certify()).horizon, bound)
