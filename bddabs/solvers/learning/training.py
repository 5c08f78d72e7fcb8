"""The solver that only steps the plant: episodes, a learning curve, and the table that results."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bddabs.abstraction.job import Job
from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import UsageError, did_you_mean
from bddabs.logic.machines import LOST, WON
from bddabs.plants.base import with_draws
from bddabs.plants.starts import in_cells, starts_of
from bddabs.solvers.base import Solution
from bddabs.solvers.learning import updates
from bddabs.solvers.learning.learners import OptionLearner, QLearner
from bddabs.solvers.learning.updates import Arrivals, LearningSettings
from bddabs.solvers.tabular import TabularSolver

METHODS = ("crm", "q", "hrm")

_STEPS, _STEPS_IF_DEAR = 2 * 10**7, 10**6
_STEPS_OF_AN_EPISODE_SLOT, _MOST_AT_ONCE = 5000, 4096
_LONGEST_EPISODE = 1000
_PAID_DISCOUNT = 0.99
_CURVE_POINTS = 100
_STARTS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Lesson:
    """The user's options for `learn`. None is the default for the task and the plant."""

    method: str | None
    shaping: bool
    steps: int | None
    discount: float | None
    exploration: float

    def __post_init__(self) -> None:
        if self.method is not None and self.method not in METHODS:
            raise UsageError(f"the method is crm, q or hrm{did_you_mean(self.method, METHODS)}")
        if self.steps is not None and not self.steps >= 1:
            raise UsageError(f"steps must be 1 or more, not {self.steps}")
        if self.discount is not None and not 0 < self.discount < 1:
            raise UsageError(f"the discount must be in (0, 1), not {self.discount}")
        if not 0 <= self.exploration <= 1:
            raise UsageError(f"exploration must be in [0, 1], not {self.exploration}")
        limits.require(self.steps or 0, limits.LEARNING_STEPS, "steps", "Use fewer.")


class LearningSolver(TabularSolver):
    def __init__(self, job: Job, lesson: Lesson) -> None:
        super().__init__(job)
        self._lesson = lesson
        self._method = lesson.method or ("crm" if job.task.has_own_rewards else "q")
        self._steps = int(lesson.steps or (_STEPS_IF_DEAR if job.plant.is_dear else _STEPS))
        self._rng = np.random.default_rng(job.seed)

    def solve(self) -> Solution:
        job, settings = self.job, self._settings()
        with job.progress.stage("compile"):
            kind = OptionLearner if self._method == "hrm" else QLearner
            learner = kind(self.monitored, job.problem.inputs.size, settings)
        with job.progress.stage("learn"):
            curve = self._train(learner, self._steps // settings.episodes)
        learned = {
            "kind": "learned",
            "method": self._method,
            "shaping": settings.shaping,
            "steps": curve[-1]["step"],
            "episodes": int(learner.training.totals[updates.FINISHED]),
        }
        self.abstraction.plant_calls += curve[-1]["step"]
        return self.solution(learner.table(), {"abstraction": learned, "curve": curve})

    def _settings(self) -> LearningSettings:
        """A machine's rewards are the user's. Otherwise values estimate a probability, so a step
        that pays on the way counts little, and a step that does not is hardly discounted."""
        problem, lesson = self.job.problem, self._lesson
        if self.job.task.has_own_rewards:
            discount = paid_discount = lesson.discount or 0.9
            pay, first_value = 1.0, 2.0
        else:
            discount = lesson.discount or (0.997 if problem.noisy else 0.99)
            paid_discount = min(discount, _PAID_DISCOUNT)
            pay = 1 - paid_discount
            # Optimism drives exploration, but wears off only as fast as the discount lets it.
            first_value = 1.0 if discount <= _PAID_DISCOUNT and not problem.endless else 0.0
        return LearningSettings(
            counterfactual=self._method == "crm",
            shaping=lesson.shaping,
            discount=discount,
            paid_discount=paid_discount,
            pay=pay,
            exploration=lesson.exploration,
            first_value=first_value,
            episodes=min(max(self._steps // _STEPS_OF_AN_EPISODE_SLOT, 1), _MOST_AT_ONCE),
            longest=problem.horizon if problem.endless else _LONGEST_EPISODE,
        )

    def _seen(self, states: Floats) -> Ints:
        """The cell of each reading, or the place of a failure."""
        grid = self.job.problem.grid
        cells = grid.locate(grid.blurred(states, self._rng))
        return np.where(cells < 0, grid.size, cells)

    def _beginnings(self) -> tuple[Floats, Ints, Ints]:
        """States at which episodes may begin, their cells, and the monitor's states there."""
        problem, monitored, rng = self.job.problem, self.monitored, self._rng
        grid, monitor = problem.grid, monitored.monitor
        states, _ = starts_of(problem, monitored.starts.take, len(monitored.starts))(
            rng, _STARTS_AT_ONCE
        )
        cells = self._seen(states)
        stages = monitor.following[0, monitored.letters[0, cells]]
        if np.isin(stages, [LOST, WON]).all():
            raise UsageError("there is nothing to learn: at every start, the task is done or lost")
        if not self.job.task.has_own_rewards:
            # Rewards come only at the end, so half of the episodes begin anywhere, at any stage.
            anywhere, _ = in_cells(grid, lambda ranks: ranks, grid.size)(rng, _STARTS_AT_ONCE)
            more = self._seen(anywhere)
            before = rng.choice(np.setdiff1d(np.arange(monitor.states), [LOST, WON]), len(more))
            states, cells = np.hstack([states, anywhere]), np.append(cells, more)
            stages = np.append(stages, monitor.following[before, monitored.letters[0, more]])
        going = ~np.isin(stages, [LOST, WON])
        return states[:, going], cells[going], stages[going]

    def _train(self, learner: QLearner, rounds: int) -> list[dict[str, Any]]:
        problem, plant, rng = self.job.problem, self.job.plant, self._rng
        episodes, totals = learner.training.episodes, learner.training.totals
        first_states, first_cells, first_stages = self._beginnings()
        count = len(episodes.cell)
        states, ended = np.empty((len(first_states), count)), np.arange(count)
        curve: list[dict[str, Any]] = []
        before, since = totals.copy(), 0
        for done in range(1, rounds + 1):
            if len(ended):
                picks = rng.integers(len(first_cells), size=len(ended))
                states[:, ended] = first_states[:, picks]
                episodes.cell[ended] = first_cells[picks]
                episodes.state[ended] = first_stages[picks]
                episodes.age[ended] = 0
            learner.choose(rng.random(4 * count))
            moved = plant.step(with_draws(problem, states, rng), episodes.action, rng)
            states = problem.grid.wrapped(moved.states)
            cells = np.where(moved.unsafe, problem.grid.size, self._seen(states))
            learner.update(Arrivals(cells, self.monitored.letters[moved.touched, cells]))
            ended = np.flatnonzero(episodes.ended)
            if done * _CURVE_POINTS >= (len(curve) + 1) * rounds:
                reward, finished, succeeded = (totals - before).tolist()
                point = {
                    "step": done * count,
                    "reward_per_step": reward / ((done - since) * count),
                    "success_rate": succeeded / finished if finished else None,
                }
                curve.append(point)
                before, since = totals.copy(), done
                self.job.progress.advance(done * count, rounds * count)
        return curve
