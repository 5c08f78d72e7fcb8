"""Runs of a controller on the plant, judged by the spec's true regions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from bddabs.control.controller import Controller
from bddabs.control.policy import DONE, NO_INPUT
from bddabs.language.problem import Problem, Reach
from bddabs.native import Floats, Ints
from bddabs.plants.base import Plant
from bddabs.space.expressions import FALSE, Evaluator, substitute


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


@dataclass(frozen=True)
class Sample:
    """The runs that got as far as one sampling instant."""

    runs: Ints
    states: Floats
    cells: Ints
    inputs: Ints  # applied next, by the runs that go on
    endings: Ints


class ClosedLoop:
    def __init__(self, problem: Problem, plant: Plant, controller: Controller) -> None:
        self._plant = plant
        self._policy = controller.policy
        grid, task = problem.grid, problem.task
        self.endless = not isinstance(task, Reach)
        if isinstance(task, Reach):
            goal = task.goal.predicate
            self.steps = controller.steps if task.deadline is None else task.deadline
        else:
            goal = FALSE
            self.steps = max(problem.certify.horizon, controller.steps)
        seen = {axis.variable: axis.canonical(axis.variable) for axis in grid.axes}
        wrapped = [axis.wrap(axis.variable) for axis in grid.axes]
        judged = [grid.cell_number, *substitute([problem.unsafe, goal], seen), *wrapped]
        self._observe = Evaluator(grid.variables, judged)

    def run(self, states: Floats) -> Iterator[Sample]:
        """Follow a batch of runs, one sampling instant at a time, until all have ended."""
        runs = np.arange(states.shape[1])
        hit = np.zeros(len(runs), bool)
        for step in range(self.steps + 1):
            numbers, unsafe, in_goal, *wrapped = self._observe(*states)
            cells = numbers.astype(np.int64)
            answers = self._policy.at(cells)
            last = Ending.HORIZON if self.endless else Ending.TOO_LATE
            endings = np.full(len(runs), last if step == self.steps else Ending.RUNNING)
            at = np.flatnonzero((answers < 0) | unsafe | hit)
            causes = {
                Ending.NOT_FINITE: ~np.isfinite(states[:, at]).all(axis=0),
                Ending.LEFT_DOMAIN: cells[at] < 0,
                Ending.UNSAFE_ON_THE_WAY: hit[at],
                Ending.UNSAFE: unsafe[at],
                Ending.NO_INPUT: answers[at] == NO_INPUT,
                Ending.DONE: (answers[at] == DONE) & in_goal[at],
            }
            endings[at] = np.select(list(causes.values()), list(causes), Ending.MISSED_GOAL)
            states = np.array(wrapped)
            yield Sample(runs, states, cells, answers, endings)
            if len(at) or step == self.steps:
                going = np.flatnonzero(endings == Ending.RUNNING)
                runs, states, answers = runs[going], states.take(going, axis=1), answers[going]
            if not len(runs):
                return
            states, hit = self._plant.step(states, answers)
