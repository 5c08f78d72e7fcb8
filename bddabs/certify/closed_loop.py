"""Runs of a controller on the plant, judged by the spec's true regions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bddabs.certify.judges import Ending, judge_of, steps_allowed
from bddabs.control.controller import Controller
from bddabs.control.policy import DONE, NO_INPUT
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.language.problem import Problem
from bddabs.language.requirements import Stay
from bddabs.plants.base import Plant, with_draws
from bddabs.space.expressions import Evaluator, substitute


@dataclass(frozen=True)
class Sample:
    """The runs that got as far as one sampling instant."""

    runs: Ints
    states: Floats
    cells: Ints
    inputs: Ints  # applied next, by the runs that go on
    endings: Ints


# From the runs that go on, their cells, and the regions that hold them: an answer for each.
Decide = Callable[[Ints, Ints, Sequence[Bools]], Ints]

BROKEN = -3  # an answer: the task can no longer be met


class Driver(NamedTuple):
    begin: Callable[[int], Decide]  # for a batch of that many runs
    bound: int  # on the steps to a goal

    @classmethod
    def of(cls, controller: Controller) -> Driver:
        def begin(count: int) -> Decide:
            memory = controller.as_memory(None).repeat(count)

            def decide(runs: Ints, cells: Ints, inside: Sequence[Bools]) -> Ints:
                answers, memory[runs] = controller.policy.at(cells, memory[runs])
                return answers

            return decide

        return cls(begin, controller.steps)


class ClosedLoop:
    """Sensor errors, disturbances and noise are drawn anew in each period."""

    def __init__(self, problem: Problem, plant: Plant, driver: Driver) -> None:
        self._problem, self._plant, self._driver = problem, plant, driver
        self._last = Ending.HORIZON if problem.endless else Ending.TOO_LATE
        self.fails_only_at_once = isinstance(problem.task, Stay)  # and never by being late
        self.steps = steps_allowed(problem, driver.bound)
        grid = problem.grid
        seen = {axis.variable: axis.canonical(axis.variable) for axis in grid.axes}
        wrapped = [axis.wrap(axis.variable) for axis in grid.axes]
        regions = substitute([problem.unsafe, *(r.predicate for r in problem.task.regions)], seen)
        self._observe = Evaluator(grid.variables, [*wrapped, grid.cell_number, *regions])

    def run(
        self, states: Floats, rng: np.random.Generator, readings: Floats | None = None
    ) -> Iterator[Sample]:
        """Follow a batch of runs, one sampling instant at a time, until all have ended.

        `readings` are the first ones, where they are not to be drawn.
        """
        grid, axes = self._problem.grid, len(states)
        runs = np.arange(states.shape[1])
        judge = judge_of(self._problem, self._driver.bound, len(runs))
        hit = np.zeros(len(runs), bool)
        decide = self._driver.begin(len(runs))
        for step in range(self.steps + 1):
            observed = self._observe(*states)
            wrapped, (numbers, unsafe, *inside) = observed[:axes], observed[axes:]
            cells = numbers.astype(np.int64)
            if grid.errors.any():
                if step or readings is None:
                    readings = grid.blurred(states, rng)
                cells = np.where(cells < 0, cells, grid.locate(readings))
            answers = decide(runs, cells, inside)
            endings = judge.see(runs, inside, answers == DONE)
            if step == self.steps:
                endings = np.where(endings == Ending.RUNNING, judge.at_last(runs), endings)
                endings[endings == Ending.RUNNING] = self._last
            at = np.flatnonzero((answers == NO_INPUT) | (answers == BROKEN) | unsafe | hit)
            causes = {
                Ending.NOT_FINITE: ~np.isfinite(states[:, at]).all(axis=0),
                Ending.LEFT_DOMAIN: cells[at] < 0,
                Ending.UNSAFE_ON_THE_WAY: hit[at],
                Ending.UNSAFE: unsafe[at],
                Ending.VIOLATED: answers[at] == BROKEN,
            }
            endings[at] = np.select(list(causes.values()), list(causes), Ending.NO_INPUT)
            states = np.array(wrapped)
            yield Sample(runs, states, cells, answers, endings)
            if endings.any():
                going = np.flatnonzero(endings == Ending.RUNNING)
                runs, states, answers = runs[going], states.take(going, axis=1), answers[going]
            if not len(runs):
                return
            states, hit = self._plant.step(with_draws(self._problem, states, rng), answers, rng)
