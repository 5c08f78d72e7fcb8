"""Runs of a controller on the plant, judged by the spec's true regions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bddabs.control.controller import Controller
from bddabs.control.policy import DONE, NO_INPUT
from bddabs.language.problem import Problem
from bddabs.language.tasks import Stay
from bddabs.native import Floats, Ints
from bddabs.plants.base import Plant
from bddabs.refinement.judges import Ending, judge_of, steps_allowed
from bddabs.space.expressions import Evaluator, substitute


@dataclass(frozen=True)
class Sample:
    """The runs that got as far as one sampling instant."""

    runs: Ints
    states: Floats
    cells: Ints
    inputs: Ints  # applied next, by the runs that go on
    endings: Ints


class ClosedLoop:
    """Sensor errors and disturbances are drawn uniformly, anew in each period."""

    def __init__(self, problem: Problem, plant: Plant, controller: Controller) -> None:
        self._problem, self._plant, self._controller = problem, plant, controller
        self._last = Ending.HORIZON if problem.endless else Ending.TOO_LATE
        self.fails_only_at_once = isinstance(problem.task, Stay)  # and never by being late
        self.steps = steps_allowed(problem, controller.steps)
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
        judge = judge_of(self._problem, self._controller.steps, len(runs))
        hit = np.zeros(len(runs), bool)
        memory = self._controller.as_memory(None).repeat(len(runs))
        for step in range(self.steps + 1):
            observed = self._observe(*states)
            wrapped, (numbers, unsafe, *inside) = observed[:axes], observed[axes:]
            cells = numbers.astype(np.int64)
            if grid.errors.any():
                if step or readings is None:
                    readings = grid.blurred(states, rng)
                cells = np.where(cells < 0, cells, grid.locate(readings))
            answers, memory = self._controller.policy.at(cells, memory)
            endings = judge.see(runs, inside, answers == DONE)
            if step == self.steps:
                endings[endings == Ending.RUNNING] = self._last
            at = np.flatnonzero((answers == NO_INPUT) | unsafe | hit)
            causes = {
                Ending.NOT_FINITE: ~np.isfinite(states[:, at]).all(axis=0),
                Ending.LEFT_DOMAIN: cells[at] < 0,
                Ending.UNSAFE_ON_THE_WAY: hit[at],
                Ending.UNSAFE: unsafe[at],
            }
            endings[at] = np.select(list(causes.values()), list(causes), Ending.NO_INPUT)
            states = np.array(wrapped)
            yield Sample(runs, states, cells, answers, endings)
            if endings.any():
                going = np.flatnonzero(endings == Ending.RUNNING)
                runs, answers, memory = runs[going], answers[going], memory[going]
                states = states.take(going, axis=1)
            if not len(runs):
                return
            if pushes := [
                rng.uniform(d.low, d.high, len(runs)) for d in self._problem.disturbances
            ]:
                states = np.vstack([states, *pushes])
            states, hit = self._plant.step(states, answers, rng)
