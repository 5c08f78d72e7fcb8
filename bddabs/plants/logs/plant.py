"""A plant of which there is only a log."""

from __future__ import annotations

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import UsageError
from bddabs.language.problem import Log, Problem
from bddabs.plants.base import Moved, Plant
from bddabs.plants.logs.steps import Steps

_CANNOT_STEP = "a log cannot be simulated; use a spec whose plant can be"


class LoggedPlant(Plant):
    def __init__(self, problem: Problem, log: Log) -> None:
        super().__init__(problem)
        self._log = log

    def recorded(self) -> Steps:
        return Steps(self.problem, self._log)

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        raise UsageError(_CANNOT_STEP)

    def finer(self) -> Plant:
        raise UsageError(_CANNOT_STEP)
