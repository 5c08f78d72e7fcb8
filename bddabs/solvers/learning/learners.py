"""Tabular learners on the product of the grid and a monitor, which is never built."""

from __future__ import annotations

import math

import numpy as np

from bddabs.abstraction.mdp import require_fits
from bddabs.control.holding import NO_INPUT
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import UsageError
from bddabs.kernels import native
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Monitor
from bddabs.solvers.learning import updates
from bddabs.solvers.learning.updates import (
    Arrivals,
    Episodes,
    LearningSettings,
    Options,
    QTable,
    Training,
)
from bddabs.solvers.policy_table import PolicyTable
from bddabs.tasks.labelling import Monitored

_SHAPING_DISCOUNT = 0.9


def _new_table(cells: int, slots: int, actions: int, first_value: float) -> QTable:
    shape = cells, slots, actions
    require_fits(math.prod(shape))
    return QTable(np.full(shape, first_value), np.zeros(shape), slots, actions)


def _tried(table: QTable) -> Floats:
    return np.where(table.visits > 0, table.values, -np.inf)


class QLearner:
    def __init__(
        self, monitored: Monitored, inputs: int, settings: LearningSettings, slots: int = 0
    ) -> None:
        self._monitored = monitored
        monitor = monitored.monitor
        potentials = np.zeros(monitor.states)
        if settings.shaping:
            if any(monitor.epsilon_moves):
                raise UsageError("shaping needs a task without epsilon moves: not ltl or settle")
            potentials = -_worth(monitor, settings)
        table = _new_table(
            monitored.size + 2, slots or monitor.states, inputs, settings.first_value
        )
        episodes = Episodes(*np.zeros((len(Episodes._fields), settings.episodes), np.int64))
        self.training = Training(settings, monitor.arrays, potentials, table, episodes, np.zeros(3))
        self._choose, self._update = map(native.kernel, self._kernels())

    def _kernels(self) -> tuple[object, object]:
        return updates.choose_inputs, updates.update

    def choose(self, dice: Floats) -> None:
        """`dice` has four uniform numbers for each episode."""
        self._choose(self.training, dice)

    def update(self, arrivals: Arrivals) -> None:
        self._update(self.training, arrivals)

    def _greedy(self) -> tuple[Ints, Floats]:
        """For each slot and cell, the best input that was ever tried there, and its value."""
        tried = _tried(self.training.table)
        best = tried.max(axis=2).T
        return np.where(best > -np.inf, tried.argmax(axis=2).T, NO_INPUT), best

    def table(self) -> PolicyTable:
        inputs, values = self._greedy()
        moves = enumerate(self._monitored.monitor.epsilon_moves)
        options = [np.array([state, *targets]) for state, targets in moves]
        landings = np.array([own[values[own].argmax(axis=0)] for own in options])
        return PolicyTable.of(
            self._monitored, inputs[landings, np.arange(inputs.shape[1])], landings
        )


class OptionLearner(QLearner):
    """One option for each edge of the monitor, and a top level that picks among them."""

    def __init__(self, monitored: Monitored, inputs: int, settings: LearningSettings) -> None:
        monitor = monitored.monitor
        edges = [
            (state, after)
            for state, row in enumerate(monitor.following[:, :-2].tolist())
            for after in sorted(set(row) - {state, LOST})
        ]
        stages = set(range(monitor.states)) - {LOST, WON}
        if any(monitor.epsilon_moves) or {state for state, _ in edges} != stages:
            raise UsageError("hrm needs a task whose every stage has a next one; use crm")
        super().__init__(monitored, inputs, settings, len(edges))
        sources, targets = np.array(edges).T.copy()
        self._options = Options(
            firsts=sources.searchsorted(np.arange(monitor.states + 1)),
            sources=sources,
            targets=targets,
            top=_new_table(monitored.size + 2, len(edges), 1, settings.first_value),
            chosen=np.zeros(settings.episodes, np.int64),
            held=np.zeros(settings.episodes, np.int64),
            began=np.zeros(settings.episodes, np.int64),
            gathered=np.zeros(settings.episodes),
            discounts=np.zeros(settings.episodes),
        )

    def _kernels(self) -> tuple[object, object]:
        return updates.choose_option, updates.update_options

    def choose(self, dice: Floats) -> None:
        self._choose(self.training, dice, self._options)

    def update(self, arrivals: Arrivals) -> None:
        self._update(self.training, arrivals, self._options)

    def table(self) -> PolicyTable:
        """Memory k + 1 holds option k."""
        monitored, sources = self._monitored, self._options.sources
        top = _tried(self._options.top)[..., 0]
        picks = np.zeros((monitored.monitor.states, len(top)), np.int64)
        for state in set(sources.tolist()):
            picks[state] = self._options.firsts[state] + top[:, sources == state].argmax(axis=1)
        states, cells = np.append(0, sources), np.arange(monitored.size)
        read = monitored.read[states]
        held = np.arange(-1, len(sources))[:, None]
        options = np.where((read == states[:, None]) & (held >= 0), held, picks[read, cells])
        endings = PolicyTable.of(monitored, np.zeros_like(picks), picks).answers[states]
        inputs = self._greedy()[0][options, cells]
        return PolicyTable(np.where(endings < 0, endings, inputs), options + 1)


def _worth(monitor: Monitor, settings: LearningSettings) -> Floats:
    """Value iteration on the monitor alone, as if any letter could be had at will."""
    following, rewards = monitor.following[:, :-2], monitor.rewards[:, :-2]
    gains = np.where(following == WON, 1, settings.pay) * rewards
    live, worth = ~np.isin(np.arange(monitor.states), [LOST, WON]), np.zeros(monitor.states)
    for _ in range(200):
        worth = live * (gains + _SHAPING_DISCOUNT * worth[following]).max(axis=1)
    return worth
