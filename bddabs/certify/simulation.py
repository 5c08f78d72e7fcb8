"""One closed-loop run, kept whole."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bddabs.certify.closed_loop import ClosedLoop, Driver, Sample
from bddabs.certify.judges import Ending
from bddabs.control.controller import Controller
from bddabs.core import limits
from bddabs.core.arrays import Floats
from bddabs.core.errors import UsageError
from bddabs.core.seeds import root_seed
from bddabs.language.reader import load_problem, read_problem
from bddabs.plants import open_plant
from bddabs.space.grid import Inputs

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
    Ending.VIOLATED: "Failed after {steps}: the trace breaks the task.",
}


@dataclass(frozen=True)
class Trajectory:
    states: Floats  # (steps + 1, n)
    inputs: Floats  # (steps, m)
    ending: Ending

    @classmethod
    def of(cls, run: int, samples: Iterable[Sample], inputs: Inputs) -> Trajectory:
        """One run of a batch."""
        own = [(s, s.runs.searchsorted(run)) for s in samples if run in s.runs]
        numbers = [sample.inputs[k] for sample, k in own[:-1]]
        states = np.array([sample.states[:, k] for sample, k in own])
        return cls(states, inputs.table.T[numbers], Ending(own[-1][0].endings[own[-1][1]]))

    @property
    def succeeded(self) -> bool:
        return self.ending <= Ending.HORIZON

    def as_data(self) -> dict[str, Any]:
        """For JSON, which has no NaN."""
        states, inputs = (
            np.where(np.isfinite(a), a, np.array(None)).tolist() for a in (self.states, self.inputs)
        )
        ending = {"status": self.ending.name.lower(), "reason": self.reason}
        return {**ending, "steps": len(inputs), "states": states, "inputs": inputs}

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
    problem = load_problem(spec) if spec else read_problem(controller.source)
    if (problem.grid, problem.inputs) != (controller.grid, controller.inputs):
        raise UsageError(f"{problem.source.name} and the controller differ in states or inputs")
    loop = ClosedLoop(open_plant(problem).finer(), Driver.of(controller))
    if steps is not None:
        if steps < 0:
            raise UsageError(f"the number of steps must not be negative, but is {steps}")
        limits.require(steps, limits.TASK_STEPS, "steps", "Simulate fewer.")
        loop.steps = steps
    return Trajectory.of(0, loop.run(state, np.random.default_rng(root_seed(seed))), problem.inputs)
