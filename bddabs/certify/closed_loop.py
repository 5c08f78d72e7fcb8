"""Runs of a controller on the plant, judged by the spec's true regions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bddabs.certify.judges import Ending, Judge, Seen, judge_of, steps_allowed
from bddabs.control.controller import Controller
from bddabs.control.holding import DONE, NO_INPUT
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.plants.base import Moved, Plant, with_draws
from bddabs.space.expressions import Evaluator, substitute

BROKEN = -3  # an answer: the task can no longer be met


@dataclass(frozen=True)
class Sample:
    """The runs that got as far as one sampling instant."""

    runs: Ints
    states: Floats
    cells: Ints
    touched: Ints  # the path conditions that the way here broke
    inputs: Ints  # applied next, by the runs that go on
    endings: Ints


Decide = Callable[[Seen], Ints]  # an answer for each run that goes on


class Driver(NamedTuple):
    begin: Callable[[int, np.random.Generator], Decide]  # for a batch of that many runs
    bound: int  # on the steps to a goal

    @classmethod
    def of(cls, controller: Controller) -> Driver:
        def begin(count: int, rng: np.random.Generator) -> Decide:
            memory = controller.as_memory(None).repeat(count)

            def decide(seen: Seen) -> Ints:
                answers, memory[seen.runs] = controller.policy.at(seen.cells, memory[seen.runs])
                return answers

            return decide

        return cls(begin, controller.steps)


class HeldDisturbances(NamedTuple):
    """A `share` of the runs keep the disturbances at one column of `ends` throughout."""

    ends: Floats
    share: float


class ClosedLoop:
    """Sensor errors and noise are drawn anew in each period, as are disturbances unless held."""

    def __init__(
        self, plant: Plant, driver: Driver, holding: HeldDisturbances | None = None
    ) -> None:
        self._problem = problem = plant.problem
        self.plant = plant
        self._driver = driver
        self._holding = holding
        self.fails_only_at_once = judge_of(problem) is Judge  # and never by being late
        self.steps = steps_allowed(problem, driver.bound)
        grid = problem.grid
        seen = {axis.variable: axis.canonical(axis.variable) for axis in grid.axes}
        wrapped = [axis.wrap(axis.variable) for axis in grid.axes]
        regions = [problem.unsafe, *(region.predicate for region in problem.requirement.regions)]
        self._observe = Evaluator(
            grid.variables, [*wrapped, grid.cell_number, *substitute(regions, seen)]
        )

    def run(
        self, states: Floats, rng: np.random.Generator, readings: Floats | None = None
    ) -> Iterator[Sample]:
        """Follow a batch of runs, one sampling instant at a time, until all have ended.

        `readings` are the first ones, where they are not to be drawn.
        """
        grid, axes = self._problem.grid, len(states)
        runs = np.arange(states.shape[1])
        judge = judge_of(self._problem)(self._problem, self._driver.bound, len(runs))
        decide = self._driver.begin(len(runs), rng)
        disturbed = self._disturbances(len(runs), rng)
        moved = Moved.without_paths(states)
        with self.plant.episodes(len(runs), rng) as plant:
            for step in range(self.steps + 1):
                observed = self._observe(*moved.states)
                states, (numbers, unsafe, *inside) = np.array(observed[:axes]), observed[axes:]
                cells = numbers.astype(np.int64)
                if grid.errors.any():
                    if step or readings is None:
                        readings = grid.blurred(moved.states, rng)
                    cells = np.where(cells < 0, cells, grid.locate(readings))
                seen = Seen(runs, cells, inside, moved.touched)
                answers = decide(seen)
                endings = judge.see(seen, answers == DONE)
                if step == self.steps:
                    endings = np.where(endings == Ending.RUNNING, judge.at_last(runs), endings)
                _note_failures(endings, moved, cells, unsafe, answers)
                yield Sample(runs, states, cells, moved.touched, answers, endings)
                if endings.any():
                    going = np.flatnonzero(endings == Ending.RUNNING)
                    runs, states, answers = runs[going], states.take(going, axis=1), answers[going]
                    plant.keep(going)
                if not len(runs):
                    return
                moved = plant.step(disturbed(states, runs), answers, rng)

    def _disturbances(
        self, count: int, rng: np.random.Generator
    ) -> Callable[[Floats, Ints], Floats]:
        """From the states of some runs to the arguments of `Plant.step`."""
        problem = self._problem
        if self._holding is None:
            return lambda states, runs: with_draws(problem, states, rng)
        ends, share = self._holding
        held = ends[:, rng.integers(ends.shape[1], size=count)]
        holds = rng.random(count) < share
        rows = len(problem.grid.axes) + np.array(problem.adversarial)

        def disturbed(states: Floats, runs: Ints) -> Floats:
            points = with_draws(problem, states, rng)
            points[rows] = np.where(holds[runs], held.take(runs, axis=1), points[rows])
            return points

        return disturbed


def _note_failures(endings: Ints, moved: Moved, cells: Ints, unsafe: Bools, answers: Ints) -> None:
    """Those that end a run whatever its task is."""
    at = np.flatnonzero((answers == NO_INPUT) | (answers == BROKEN) | unsafe | moved.unsafe)
    causes = {
        Ending.NOT_FINITE: ~np.isfinite(moved.states[:, at]).all(axis=0),
        Ending.LEFT_DOMAIN: cells[at] < 0,
        Ending.UNSAFE_ON_THE_WAY: moved.unsafe[at],
        Ending.UNSAFE: unsafe[at],
        Ending.VIOLATED: answers[at] == BROKEN,
    }
    endings[at] = np.select(list(causes.values()), list(causes), Ending.NO_INPUT)
