"""One closed-loop run, kept whole."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bddabs import limits
from bddabs.abstraction.points import root_seed
from bddabs.control.controller import Controller
from bddabs.errors import UsageError
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source
from bddabs.native import Floats
from bddabs.plants import open_plant
from bddabs.refinement.closed_loop import ClosedLoop
from bddabs.refinement.judges import Ending

_SENTENCES = {
    Ending.DONE: "Done in {steps}.",
    Ending.HORIZON: "Stopped at the horizon, after {steps} without a violation.",
    Ending.NOT_FINITE: "Failed after {steps}: the state is not finite.",
    Ending.LEFT_DOMAIN: "Failed after {steps}: the state is outside the domain.",
    Ending.UNSAFE: "Failed after {steps}: the state is where the task forbids it to be.",
    Ending.UNSAFE_ON_THE_WAY: "Failed after {steps}: the last step's path left the safe set.",
    Ending.MISSED_GOAL: "Failed after {steps}: the controller stopped, but the task is not met.",
    Ending.NO_INPUT: "Stopped after {steps}: no input, since this state's cell does not win.",
    Ending.TOO_LATE: "Failed: the goal was not reached within {steps}.",
    Ending.UNSETTLED: "Failed after {steps}: outside the region more often than the solver allows.",
    Ending.UNVISITED: "Failed after {steps}: a region went unvisited for longer than a lap takes.",
}


@dataclass(frozen=True)
class Trajectory:
    states: Floats  # (steps + 1, n)
    inputs: Floats  # (steps, m)
    ending: Ending

    @property
    def succeeded(self) -> bool:
        return self.ending <= Ending.HORIZON

    @property
    def reason(self) -> str:
        """Why the run stopped, in words."""
        steps = "1 step" if len(self.inputs) == 1 else f"{len(self.inputs):,} steps"
        return _SENTENCES[self.ending].format(steps=steps)


def simulate(
    controller: Controller,
    start: ArrayLike,
    *,
    steps: int | None = None,
    spec: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> Trajectory:
    """Run `controller` from `start` on the plant of its own spec, or of `spec`.

    `steps` replaces the deadline or the horizon, and `seed` draws the sensor errors and
    disturbances. A Python plant's file is executed.
    """
    state = controller.as_states(start, 1)
    problem = read_problem(read_source(Path(spec)) if spec else controller.source)
    if (problem.grid, problem.inputs) != (controller.grid, controller.inputs):
        raise UsageError(f"{problem.source.name} and the controller differ in states or inputs")
    loop = ClosedLoop(problem, open_plant(problem).finer(), controller)
    if steps is not None:
        if steps < 0:
            raise UsageError(f"the number of steps must not be negative, but is {steps}")
        limits.require(steps, limits.TASK_STEPS, "steps", "Simulate fewer.")
        loop.steps = steps
    samples = list(loop.run(state, np.random.default_rng(root_seed(seed))))
    numbers = [sample.inputs[0] for sample in samples[:-1]]
    states = np.hstack([sample.states for sample in samples]).T
    return Trajectory(states, problem.inputs.table.T[numbers], Ending(samples[-1].endings[0]))
