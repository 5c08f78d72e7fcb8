"""What a model says of a given policy: the Markov chain of the closed loop, times the task."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from bddabs.abstraction.job import Job
from bddabs.abstraction.markov import Choices, MarkovModel
from bddabs.abstraction.mdp import Mdp
from bddabs.control.holding import DONE
from bddabs.core.arrays import Bools, Floats, Ints, offsets
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import explored
from bddabs.solvers.base import Forecast, Odds
from bddabs.solvers.mdp.graphs import surely_recurring
from bddabs.solvers.mdp.optimum import Optimum
from bddabs.solvers.policy_table import PolicyTable
from bddabs.tasks.labelling import Monitored
from bddabs.tasks.task import Acceptance


class Evaluation:
    def __init__(
        self, job: Job, model: MarkovModel, monitored: Monitored, table: PolicyTable
    ) -> None:
        self._job = job
        self._model = model
        size = monitored.size
        pairs = np.arange(size) * job.problem.inputs.size + table.answers
        used = np.unique(pairs[table.answers >= 0])
        chain = _chain(model.choices(used), used.searchsorted(pairs), table)
        self._optimum = Optimum(
            chain, self._on_chain(monitored, table), np.arange(size), job.progress
        )
        self.almost_surely = self._optimum.almost_sure
        self.never = self._optimum.upper == 0

    def _on_chain(self, monitored: Monitored, table: PolicyTable) -> Monitored:
        cells, sinks = np.hsplit(monitored.letters, [monitored.size])
        return replace(monitored, letters=np.hstack([np.tile(cells, len(table.answers)), sinks]))

    @cached_property
    def surely(self) -> Bools:
        """The cells from which the task holds whichever successors occur."""
        product = self._optimum.product
        return surely_recurring(product.mdp, product.accepting)[product.seeds]

    def odds(self) -> Odds:
        return self._optimum.odds(is_exact=self._model.is_exact, is_listed=self._model.is_listed)

    def forecast(self, claimed: Ints, holds: Bools) -> Forecast:
        if not self._job.problem.by_chance:
            if failing := int(np.count_nonzero(~holds[claimed])):
                where = f"{failing:,} of the {len(claimed):,} start cells"
                return Forecast(
                    1 - failing / len(claimed),
                    f"the model does not show that the task holds from {where}",
                )
            return Forecast()
        chances = self._optimum.lower
        if self._job.task.acceptance is Acceptance.SAFETY:
            chances = self._survival()
        probability = float(chances[claimed].mean())
        return Forecast(probability, f"in the model, the task has probability {probability:.4g}")

    def _survival(self) -> Floats:
        """For each cell, the probability of no failure within the horizon."""
        product = self._optimum.product
        failed = np.zeros(product.mdp.states)
        failed[0] = 1
        for _ in range(self._job.problem.horizon):
            before, failed = failed, product.mdp.means(failed)
            if (failed == before).all():
                break
        return (1 - failed[product.seeds]).clip(0, 1)


class OwnEvaluation(Evaluation):
    """For a policy whose memory is the monitor's state. If the task ends, its answers say when,
    and the product would only square their number."""

    def _on_chain(self, monitored: Monitored, table: PolicyTable) -> Monitored:
        if self._job.task.acceptance is not Acceptance.REACH:
            return super()._on_chain(monitored, table)
        monitor = explored((), lambda state, letter: (state, LOST, WON)[letter], 3)
        letters = np.append(np.where(table.answers == DONE, WON, 0), [LOST, WON])
        return Monitored(monitor, np.tile(letters, (len(monitored.letters), 1)), monitored.starts)


def _chain(choices: Choices, taken: Ints, table: PolicyTable) -> Mdp:
    """A state for each memory and cell, with the choice `taken` there, or else a failure."""
    going, (memories, size) = table.answers.ravel() >= 0, table.answers.shape
    failure = memories * size
    listed = Mdp(np.zeros(1, np.int64), offsets(choices.sizes), choices.targets, choices.chances)
    starts, places = listed.transitions_of(taken.ravel()[going])
    sizes = np.ones(len(going), np.int64)
    sizes[going] = np.diff(starts)
    touched, cells = np.divmod(choices.targets[places], size + 2)
    later = table.later.ravel()[going].repeat(sizes[going])
    onward = touched * (failure + 2) + later * size + cells
    targets, chances = np.full(sizes.sum(), failure), np.ones(sizes.sum())
    targets[going.repeat(sizes)] = np.where(cells < size, onward, failure)
    chances[going.repeat(sizes)] = choices.chances[places]
    return Mdp(np.arange(len(going) + 1), offsets(sizes), targets, chances).with_sinks()
