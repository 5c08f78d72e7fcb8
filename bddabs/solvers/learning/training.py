"""`learn`: episodes on the plant, a learning curve, and a certified controller."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.certify.certificate import in_cells
from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import UsageError, did_you_mean
from bddabs.core.progress import Progress
from bddabs.core.resources import Resources
from bddabs.core.seeds import root_seed
from bddabs.language.problem import Certify, Problem
from bddabs.language.reader import read_problem
from bddabs.language.requirements import Rewards
from bddabs.language.syntax import read_source
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Monitor
from bddabs.plants import open_plant
from bddabs.plants.base import Plant, with_draws
from bddabs.plants.black_box.plant import BlackBox
from bddabs.result import Result
from bddabs.solvers.learning import updates
from bddabs.solvers.learning.learners import OptionLearner, QLearner, Settings
from bddabs.solvers.tabular import Certified, starts_of
from bddabs.space.expressions import Evaluator
from bddabs.tasks.labelling import Cells

METHODS = ("crm", "q", "hrm")

_STEPS = {"compiled": 2 * 10**7, "black box": 10**6}
_STEPS_OF_AN_EPISODE_SLOT, _MOST_AT_ONCE = 5000, 4096
_LONGEST_EPISODE = 1000
_PAID_DISCOUNT = 0.99
_CURVE_POINTS = 100
_STARTS_AT_ONCE = 2**14


def learn(
    spec: str | os.PathLike[str],
    *,
    method: str | None = None,
    shaping: bool = False,
    steps: int | None = None,
    discount: float | None = None,
    exploration: float = 0.1,
    seed: int = 0,
    **resources: Any,
) -> Result:
    """Learn a controller by stepping the plant, and certify it. `report["curve"]` has its progress.

    `method` is "q" (Q-learning on the product), "crm" (with each step replayed from every state of
    the task) or "hrm" (options); by default "crm" for a machine, and else "q".
    `resources` are as for `synthesize`.
    """
    if method is not None and method not in METHODS:
        raise UsageError(f"the method is crm, q or hrm{did_you_mean(method, METHODS)}")
    if not (
        0 <= exploration <= 1
        and (discount is None or 0 < discount < 1)
        and (steps is None or steps >= 1)
    ):
        raise UsageError(
            "steps must be 1 or more, the discount in (0, 1), and exploration in [0, 1]"
        )
    limits.require(steps or 0, limits.LEARNING_STEPS, "steps", "Use fewer.")
    given = Resources.of(**resources)
    progress, (own_seed, certificate_seed) = given.progress, root_seed(seed).spawn(2)
    with given.memory_limit():
        with progress.stage("read"):
            problem = read_problem(read_source(Path(spec)))
            cells = Cells(problem)
            monitor, letters = cells.monitored()
        with progress.stage("compile"):
            plant = open_plant(problem, given)
        with contextlib.closing(plant):
            steps = int(steps or _STEPS["black box" if isinstance(plant, BlackBox) else "compiled"])
            method = method or ("crm" if isinstance(problem.task, Rewards) else "q")
            settings = _settings(problem, method, shaping, steps, discount, exploration)
            with progress.stage("compile"):
                kind = OptionLearner if method == "hrm" else QLearner
                learner = kind(monitor, letters, problem.inputs.size, settings)
            with progress.stage("learn"):
                episodes = _Episodes(problem, plant, monitor, letters, cells.starts(), own_seed)
                curve = episodes.train(learner, steps // settings.episodes, progress)
            done = {"steps": curve[-1]["step"], "episodes": int(learner.totals[updates.FINISHED])}
            facts = {
                "abstraction": {"kind": "learned", "method": method, "shaping": shaping, **done},
                "plant_calls": done["steps"],
                "curve": curve,
                "seed": seed,
            }
            return Result.of_table(
                Certified.of(learner.table(), problem, plant, facts, certificate_seed, given)
            )


def _settings(
    problem: Problem,
    method: str,
    shaping: bool,
    steps: int,
    discount: float | None,
    exploration: float,
) -> Settings:
    """A machine's rewards are the user's. Otherwise values estimate a probability, so a step that
    pays on the way counts little, and a step that does not is hardly discounted."""
    own_rewards = isinstance(problem.task, Rewards)
    discount = discount or (0.9 if own_rewards else 0.997 if problem.noisy else 0.99)
    paid = discount if own_rewards else min(discount, _PAID_DISCOUNT)
    return Settings(
        counterfactual=method == "crm",
        shaping=shaping,
        discount=discount,
        paid_discount=paid,
        pay=1 if own_rewards else 1 - paid,
        exploration=exploration,
        # Optimism drives exploration, but wears off only as fast as the discount lets it.
        first_value=2.0
        if own_rewards
        else float(discount <= _PAID_DISCOUNT and not problem.endless),
        episodes=min(max(steps // _STEPS_OF_AN_EPISODE_SLOT, 1), _MOST_AT_ONCE),
        longest=(problem.certify or Certify()).horizon if problem.endless else _LONGEST_EPISODE,
    )


class _Episodes:
    def __init__(
        self,
        problem: Problem,
        plant: Plant,
        monitor: Monitor,
        letters: Ints,
        cells: Ints,
        seed: np.random.SeedSequence,
    ) -> None:
        self._problem, self._plant, self._rng = problem, plant, np.random.default_rng(seed)
        grid = problem.grid
        self._wrap = Evaluator(grid.variables, [axis.wrap(axis.variable) for axis in grid.axes])
        states = starts_of(problem, cells)(self._rng, _STARTS_AT_ONCE)[0]
        places = self._seen(states)
        first = monitor.following[0, letters[places]]
        if not (going := (first != LOST) & (first != WON)).any():
            raise UsageError("there is nothing to learn: at every start, the task is done or lost")
        if not isinstance(problem.task, Rewards):
            # Rewards come only at the end, so half of the episodes begin anywhere, at any stage.
            anywhere = in_cells(grid, lambda ranks: ranks, grid.size)(self._rng, _STARTS_AT_ONCE)[0]
            stages = np.setdiff1d(np.arange(monitor.states), [LOST, WON])
            states, places = np.hstack([states, anywhere]), np.append(places, self._seen(anywhere))
            first = np.append(np.zeros_like(first), self._rng.choice(stages, _STARTS_AT_ONCE))
            first = monitor.following[first, letters[places]]
            going = (first != LOST) & (first != WON)
        self._states = states[:, going]
        self._rows = np.zeros((int(going.sum()), updates.COLUMNS), np.int64)
        self._rows[:, updates.CELL], self._rows[:, updates.STATE] = places[going], first[going]

    def _seen(self, states: Floats) -> Ints:
        """The cell of each reading, or the place of a failure."""
        grid = self._problem.grid
        cells = grid.locate(grid.blurred(states, self._rng))
        return np.where(cells < 0, grid.size, cells)

    def train(self, learner: QLearner, rounds: int, progress: Progress) -> list[dict[str, Any]]:
        problem, rng, rows = self._problem, self._rng, learner.episodes
        states, ended = np.empty((len(problem.grid.axes), len(rows))), np.arange(len(rows))
        periodic = any(axis.periodic for axis in problem.grid.axes)
        curve: list[dict[str, Any]] = []
        before, since = learner.totals.copy(), 0
        for done in range(1, rounds + 1):
            if len(ended):
                picks = rng.integers(len(self._rows), size=len(ended))
                rows[ended], states[:, ended] = self._rows[picks], self._states[:, picks]
            learner.choose(rng.random(4 * len(rows)))
            states, hit = self._plant.step(
                with_draws(problem, states, rng), rows[:, updates.ACTION].copy(), rng
            )
            states = np.array(self._wrap(*states)) if periodic else states
            learner.update(np.where(hit, problem.grid.size, self._seen(states)))
            ended = np.flatnonzero(rows[:, updates.ENDED])
            if done * _CURVE_POINTS >= (len(curve) + 1) * rounds:
                reward, finished, succeeded = (learner.totals - before).tolist()
                curve.append(
                    {
                        "step": done * len(rows),
                        "reward_per_step": reward / ((done - since) * len(rows)),
                        "success_rate": succeeded / finished if finished else None,
                    }
                )
                before, since = learner.totals.copy(), done
                progress.advance(done * len(rows), rounds * len(rows))
        return curve
