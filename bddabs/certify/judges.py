"""Whether runs meet their task, by the spec's true regions and nothing that a solver reads."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bddabs.core.arrays import Bools, Ints
from bddabs.language.problem import Problem
from bddabs.language.requirements import (
    BuchiAutomaton,
    Ltl,
    Ltlf,
    Patrol,
    Reach,
    Requirement,
    RewardMachine,
    Settle,
    Stay,
    Temporal,
)
from bddabs.logic.formulas import Formula, strengthened, weakened
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Labels
from bddabs.logic.traces import satisfied, with_negations
from bddabs.symbolic.diagram import distinct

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


class Seen(NamedTuple):
    """The runs that go on, at one sample."""

    runs: Ints
    cells: Ints  # as read
    inside: Sequence[Bools]  # which of the task's regions hold the true state
    touched: Ints  # bit j: the way here broke the task's path condition j


class Judge:
    """Follows a batch of runs. This one is for a task that asks for safety alone."""

    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        """`bound` is the solver's bound on the steps to a goal."""
        self._problem = problem
        self._bound = bound

    def see(self, seen: Seen, done: Bools) -> Ints:
        """The endings at one sample, given where the controller says that it is done."""
        return np.where(done, Ending.MISSED_GOAL, Ending.RUNNING)

    def at_last(self, runs: Ints) -> Ints:
        """The endings of the runs that have been followed to the last step."""
        return np.full(len(runs), Ending.HORIZON if self._problem.endless else Ending.TOO_LATE)

    def _atoms(self, seen: Seen) -> dict[str, Bools]:
        requirement = self._problem.requirement
        atoms = {region.text: truth for region, truth in zip(requirement.regions, seen.inside)}
        for j, name in enumerate(requirement.path_conditions):
            atoms[name] = seen.touched >> j & 1 == 0
        return atoms


class _Reach(Judge):
    def see(self, seen: Seen, done: Bools) -> Ints:
        return np.where(done & seen.inside[0], Ending.DONE, super().see(seen, done))


class _Settle(Judge):
    """Counts the steps that begin outside the region, or leave it on the way."""

    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        self._outside = np.zeros(count, np.int64)
        self._was_inside = np.zeros(count, bool)

    def see(self, seen: Seen, done: Bools) -> Ints:
        self._outside[seen.runs] += self._was_inside[seen.runs] & (seen.touched > 0)
        self._outside[seen.runs] += ~seen.inside[0]
        self._was_inside[seen.runs] = seen.inside[0]
        late = self._outside[seen.runs] > self._bound
        return np.where(late, Ending.UNSETTLED, super().see(seen, done))


class _Patrol(Judge):
    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        self._absent = np.zeros((len(problem.requirement.regions), count), np.int64)

    def see(self, seen: Seen, done: Bools) -> Ints:
        absent = np.where(seen.inside, 0, self._absent.take(seen.runs, axis=1) + 1)
        self._absent[:, seen.runs] = absent
        late = (absent >= self._bound).any(axis=0)
        return np.where(late, Ending.UNVISITED, super().see(seen, done))


class _Formula(Judge):
    """Of an endless task, a finite run can show only that it has not broken the formula yet."""

    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        requirement = problem.requirement
        assert isinstance(requirement, Temporal)
        self._formula = requirement.formula
        self._finished = (
            self._formula if isinstance(requirement, Ltlf) else strengthened(self._formula)
        )
        self._count = count
        self._trace: dict[str, list[Bools]] = defaultdict(list)
        self._steps = 0

    def see(self, seen: Seen, done: Bools) -> Ints:
        for name, truth in self._atoms(seen).items():
            self._trace[name].append(row := np.zeros(self._count, bool))
            row[seen.runs] = truth
        self._steps += 1
        endings = super().see(seen, done)
        if done.any():
            endings[np.flatnonzero(done)[self._met(self._finished, seen.runs[done])]] = Ending.DONE
        return endings

    def at_last(self, runs: Ints) -> Ints:
        if not self._problem.endless:
            return super().at_last(runs)
        return np.where(self._met(weakened(self._formula), runs), Ending.HORIZON, Ending.VIOLATED)

    def _met(self, formula: Formula, runs: Ints) -> Bools:
        verdicts = []
        for some in np.array_split(runs, len(runs) * self._steps // _JUDGED_AT_ONCE + 1):
            atoms = {
                name: np.array([row[some] for row in rows]) for name, rows in self._trace.items()
            }
            verdicts.append(satisfied(formula, with_negations(atoms), (self._steps, len(some))))
        return np.concatenate(verdicts)


class _Machine(Judge):
    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        assert isinstance(problem.requirement, RewardMachine)
        self._machine = problem.requirement.automaton
        self._states = np.zeros(count, np.int64)

    def see(self, seen: Seen, done: Bools) -> Ints:
        labels, letters = Labels.of(with_negations(self._atoms(seen)), len(seen.runs))
        following, _ = self._machine.table(labels.literals, labels.count)
        self._states[seen.runs] = states = following[self._states[seen.runs], letters]
        endings = np.where(done & (states == WON), Ending.DONE, super().see(seen, done))
        return np.where(states == LOST, Ending.VIOLATED, endings)


class _Automaton(Judge):
    """Follows every run of a Buchi automaton at once."""

    def __init__(self, problem: Problem, bound: int, count: int) -> None:
        super().__init__(problem, bound, count)
        assert isinstance(problem.requirement, BuchiAutomaton)
        self._automaton = problem.requirement.automaton
        self._subsets = [self._automaton.first]
        self._states = np.zeros(count, np.int64)  # places in `_subsets`
        self._after = functools.cache(self._subset_after)

    def _subset_after(self, number: int, letter: frozenset[str]) -> int:
        moves = (self._automaton.moves(state, letter) for state in self._subsets[number])
        subset = frozenset(target for target, _ in itertools.chain(*moves))
        if subset not in self._subsets:
            self._subsets.append(subset)
        return self._subsets.index(subset)

    def see(self, seen: Seen, done: Bools) -> Ints:
        labels, letters = Labels.of(with_negations(self._atoms(seen)), len(seen.runs))
        keys = self._states[seen.runs] * labels.count + letters
        cases, which = distinct(keys, len(self._subsets) * labels.count)
        after = [
            self._after(k // labels.count, labels.letters[k % labels.count]) for k in cases.tolist()
        ]
        self._states[seen.runs] = np.array(after)[which]
        alive = np.array([bool(self._subsets[k]) for k in after])[which]
        won = np.array([any(map(self._automaton.accepts_all, self._subsets[k])) for k in after])[
            which
        ]
        endings = np.where(done & won, Ending.DONE, super().see(seen, done))
        return np.where(alive, endings, Ending.VIOLATED)


_JUDGES: dict[type[Requirement], type[Judge]] = {
    Reach: _Reach,
    Stay: Judge,
    Settle: _Settle,
    Patrol: _Patrol,
    Ltlf: _Formula,
    Ltl: _Formula,
    RewardMachine: _Machine,
    BuchiAutomaton: _Automaton,
}


def judge_of(problem: Problem) -> type[Judge]:
    return _JUDGES[type(problem.requirement)]


def steps_allowed(problem: Problem, bound: int) -> int:
    """How long a run is followed."""
    if problem.endless:
        return max(problem.horizon, bound)
    return bound if problem.requirement.deadline is None else problem.requirement.deadline
