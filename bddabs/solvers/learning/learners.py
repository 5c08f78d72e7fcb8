"""Tabular learners on the product of the grid and a monitor, which is never built."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bddabs.abstraction.mdp import require_fits
from bddabs.control.policy import NO_INPUT
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import UsageError
from bddabs.kernels import native
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Monitor
from bddabs.solvers.learning import updates
from bddabs.solvers.tabular import Table

_SHAPING_DISCOUNT = 0.9


@dataclass(frozen=True)
class Settings:
    counterfactual: bool
    shaping: bool
    discount: float
    paid_discount: float  # on a step that pays
    pay: float  # the share of a reward that counts, unless it ends the episode
    exploration: float
    first_value: float
    episodes: int  # at once
    longest: int  # steps in an episode


class QLearner:
    def __init__(
        self, monitor: Monitor, letters: Ints, inputs: int, settings: Settings, slots: int = 0
    ) -> None:
        if settings.shaping and any(monitor.jumps):
            raise UsageError("shaping needs a task without epsilon moves: not ltl or settle")
        self._monitor, self._letters, s = monitor, letters, settings
        shape = len(letters), slots or monitor.states, inputs
        require_fits(np.prod(shape, dtype=float))
        self._potentials = (
            -_worth(monitor, settings) if settings.shaping else np.zeros(monitor.states)
        )
        self._values, self._visits = np.full(shape, s.first_value), np.zeros(shape)
        self._sizes = np.array(
            [s.episodes, inputs, shape[1], monitor.following.shape[1], s.counterfactual, s.longest]
        )
        self._rates = np.array([s.discount, s.paid_discount, s.pay, s.exploration])
        self.episodes, self.totals = np.zeros((s.episodes, updates.COLUMNS), np.int64), np.zeros(3)
        self._common = self.episodes, self._sizes, self._rates, self._values
        self._task = letters, monitor.following, monitor.rewards, self.totals, self._potentials
        self._choose, self._update = map(native.kernel, self._kernels())

    def _kernels(self) -> tuple[object, object]:
        return updates.choose, updates.update

    def choose(self, dice: Floats) -> None:
        """`dice` has four uniform numbers for each episode."""
        self._choose(*self._common, dice, *self._monitor.flat_jumps)

    def update(self, reached: Ints) -> None:
        self._update(*self._common, self._visits, reached, *self._task, *self._monitor.flat_jumps)

    def _greedy(self) -> tuple[Ints, Floats]:
        """For each slot and cell, the best input that was ever tried there, and its value."""
        tried = np.where(self._visits > 0, self._values, -np.inf)
        best = tried.max(axis=2).T
        return np.where(best > -np.inf, tried.argmax(axis=2).T, NO_INPUT), best

    def table(self) -> Table:
        (inputs, values), cells = self._greedy(), np.arange(len(self._letters))
        options = [np.array([state, *jumps]) for state, jumps in enumerate(self._monitor.jumps)]
        landings = np.array([own[values[own].argmax(axis=0)] for own in options])
        return Table.of(self._monitor, self._letters, inputs[landings, cells], landings)


class OptionLearner(QLearner):
    """One option for each edge of the monitor, and a top level that picks among them."""

    def __init__(self, monitor: Monitor, letters: Ints, inputs: int, settings: Settings) -> None:
        edges = [
            (state, after)
            for state, row in enumerate(monitor.following[:, :-2].tolist())
            for after in sorted(set(row) - {state, LOST})
        ]
        if any(monitor.jumps) or {state for state, _ in edges} != set(range(monitor.states)) - {
            LOST,
            WON,
        }:
            raise UsageError("hrm needs a task whose every stage has a next one; use crm")
        super().__init__(monitor, letters, inputs, settings, len(edges))
        self._sources, self._targets = np.array(edges).T.copy()
        self._firsts = self._sources.searchsorted(np.arange(monitor.states + 1))
        self._top = np.full((len(letters), len(edges)), settings.first_value)
        self._top_visits, self._gathered = np.zeros_like(self._top), np.zeros(2 * settings.episodes)

    def _kernels(self) -> tuple[object, object]:
        return updates.choose_option, updates.update_options

    def choose(self, dice: Floats) -> None:
        self._choose(*self._common, dice, self._firsts, self._top, self._gathered)

    def update(self, reached: Ints) -> None:
        self._update(
            *self._common, self._visits, reached, *self._task, self._firsts, self._sources,
            self._targets, self._top, self._top_visits, self._gathered,
        )  # fmt: skip

    def table(self) -> Table:
        """Memory k + 1 holds option k."""
        monitor, cells = self._monitor, np.arange(len(self._letters) - 2)
        top = np.where(self._top_visits > 0, self._top, -np.inf)
        picks = np.zeros((monitor.states, len(self._letters)), np.int64)
        for state in set(self._sources.tolist()):
            picks[state] = self._firsts[state] + top[:, self._sources == state].argmax(axis=1)
        states = np.append(0, self._sources)
        read = monitor.following[states][:, self._letters[:-2]]
        held = np.arange(-1, len(self._sources))[:, None]
        options = np.where((read == states[:, None]) & (held >= 0), held, picks[read, cells])
        endings = Table.of(monitor, self._letters, 0 * picks, picks).answers[states]
        return Table(np.where(endings < 0, endings, self._greedy()[0][options, cells]), options + 1)


def _worth(monitor: Monitor, settings: Settings) -> Floats:
    """Value iteration on the monitor alone, as if any letter could be had at will."""
    following, rewards = monitor.following[:, :-2], monitor.rewards[:, :-2]
    gains = np.where(following == WON, 1, settings.pay) * rewards
    live, worth = ~np.isin(np.arange(monitor.states), [LOST, WON]), np.zeros(monitor.states)
    for _ in range(200):
        worth = live * (gains + _SHAPING_DISCOUNT * worth[following]).max(axis=1)
    return worth
