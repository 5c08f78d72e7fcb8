"""The solved product of an MDP and a task's monitor."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from bddabs.abstraction.mdp import Mdp
from bddabs.control.holding import NO_INPUT
from bddabs.core.arrays import Ints
from bddabs.core.progress import Progress
from bddabs.solvers.base import Odds
from bddabs.solvers.mdp.bellman import ULP
from bddabs.solvers.mdp.product import Product
from bddabs.solvers.mdp.values import NO_CHOICE, Values
from bddabs.solvers.policy_table import PolicyTable
from bddabs.tasks.labelling import Monitored


class Optimum:
    """`lower` and `upper` are for each of the `origins`, which ascend and hold the starts."""

    def __init__(self, mdp: Mdp, monitored: Monitored, origins: Ints, progress: Progress) -> None:
        self._mdp = mdp
        self._monitored = monitored
        self._starts = origins.searchsorted(monitored.starts)
        with progress.stage("product"):
            self.product = product = Product.of(
                mdp, monitored.letters, monitored.monitor, origins, progress
            )
        with progress.stage("solve"):
            watched = product.seeds[self._starts]
            self._values = Values(product.mdp, product.accepting, watched, progress)
        self.lower = self._values.lower[product.seeds]
        self.upper = self._values.upper[product.seeds]
        self.almost_sure = self._values.almost_sure[product.seeds]

    def odds(self, *, is_exact: bool = True, is_listed: bool = True) -> Odds:
        lower, upper = self.lower[self._starts], self.upper[self._starts]
        # A mean of unequal numbers is rounded, so it is moved outward.
        least, most = float(lower.min()), float(upper.max())
        low = max(math.fsum(lower) / len(lower) * (1 - 2 * ULP), least)
        high = min(math.fsum(upper) / len(upper) * (1 + 2 * ULP), most)
        return Odds(low, high, least, len(lower), is_exact, is_listed)

    def facts(self) -> dict[str, Any]:
        states = self._monitored.monitor.states
        return {"automaton_states": states, "product_states": self.product.mdp.states}

    def table(self) -> PolicyTable:
        product, size, firsts = self.product, self._mdp.states, self.product.mdp.firsts
        chosen = self._values.policy()
        is_epsilon = chosen - firsts[:-1] >= np.diff(self._mdp.firsts)[product.keys % size]
        landed = np.arange(product.mdp.states)
        landed[is_epsilon] = product.mdp.targets[product.mdp.starts[chosen[is_epsilon]]]
        inputs = np.where(chosen[landed] == NO_CHOICE, NO_INPUT, chosen[landed] - firsts[landed])
        inputs, landings = (
            np.append(values, NO_INPUT)[product.index]
            for values in (inputs, product.keys[landed] // size)
        )
        return PolicyTable.of(self._monitored, inputs, landings)
