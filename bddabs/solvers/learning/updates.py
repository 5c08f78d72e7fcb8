"""The learners' kernels. Each takes one step of a batch of episodes that share their tables.

A table has a row of values for each cell and slot, where a slot is a state of the monitor or, for
options, one of its edges.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from bddabs.core.arrays import Floats, Ints
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import MonitorArrays

REWARD, FINISHED, SUCCEEDED = range(3)  # the entries of `totals`

_FIRST_RATE, _STEADY_VISITS = 0.5, 100.0
_EXPLORED_EPSILON_MOVES = 0.1
_PAID_AGE = 15


@dataclass(frozen=True)
class LearningSettings:
    counterfactual: bool
    shaping: bool
    discount: float
    paid_discount: float  # on a step that pays
    pay: float  # the share of a reward that counts, unless it ends the episode
    exploration: float
    first_value: float
    episodes: int  # at once
    longest: int  # steps in an episode


class QTable(NamedTuple):
    values: Floats
    visits: Floats
    slots: int
    actions: int


class Episodes(NamedTuple):
    """An entry for each episode of the batch."""

    cell: Ints
    state: Ints  # of the monitor
    action: Ints
    age: Ints
    ended: Ints


class Training(NamedTuple):
    settings: LearningSettings
    monitor: MonitorArrays
    potentials: Floats  # of each state of the monitor
    table: QTable
    episodes: Episodes
    totals: Floats


class Arrivals(NamedTuple):
    """Where each episode's step led, and what the monitor reads there."""

    cells: Ints
    letters: Ints


class Options(NamedTuple):
    """One for each edge of the monitor, sorted by source."""

    firsts: Ints  # of each state's edges
    sources: Ints
    targets: Ints
    top: QTable  # which picks among them, with one action
    # For each episode: its option, whether that is still held, the cell where it began, its
    # discounted reward so far, and the discount that has built up.
    chosen: Ints
    held: Ints
    began: Ints
    gathered: Floats
    discounts: Floats


def _row(table: QTable, cell: int, slot: int) -> int:
    return (cell * table.slots + slot) * table.actions


def _best(values: Floats, row: int, count: int) -> float:
    best = values[row]
    for k in range(1, count):
        best = max(best, values[row + k])
    return best


def _worth(table: QTable, cell: int, slot: int) -> float:
    return _best(table.values, _row(table, cell, slot), table.actions)


def _pick(values: Floats, row: int, count: int, exploration: float, dice: Floats, at: int) -> int:
    """Greedy with random ties, or now and then any."""
    if dice[at] < exploration:
        return int(dice[at + 1] * count)
    best, ties = _best(values, row, count), 0
    for k in range(count):
        if values[row + k] == best:
            ties += 1
    skip = int(dice[at + 1] * ties)
    for k in range(count):
        if values[row + k] == best:
            if skip == 0:
                return k
            skip -= 1
    return 0


def _teach(table: QTable, place: int, target: float) -> None:
    """The rate falls as the visits to the power 3/4, so that noise averages out."""
    table.visits[place] += 1
    root = math.sqrt(1 + table.visits[place] / _STEADY_VISITS)
    table.values[place] += (target - table.values[place]) * _FIRST_RATE / (root * math.sqrt(root))


def _landing(table: QTable, monitor: MonitorArrays, cell: int, state: int) -> int:
    """An epsilon move is an action that takes no time: the best of staying and of each move."""
    chosen = state
    for k in range(monitor.first_epsilon[state], monitor.first_epsilon[state + 1]):
        if _worth(table, cell, monitor.epsilon_targets[k]) > _worth(table, cell, chosen):
            chosen = monitor.epsilon_targets[k]
    return chosen


def _arrive(training: Training, k: int, cell: int, state: int) -> None:
    episodes = training.episodes
    episodes.cell[k] = cell
    episodes.state[k] = state
    episodes.age[k] += 1
    episodes.ended[k] = LOST <= state <= WON or episodes.age[k] >= training.settings.longest
    training.totals[FINISHED] += episodes.ended[k]
    if state == WON:
        training.totals[SUCCEEDED] += 1


def choose_inputs(training: Training, dice: Floats) -> None:
    settings, monitor, _, table, episodes, _ = training
    for k in range(settings.episodes):
        cell, state = episodes.cell[k], episodes.state[k]
        first = monitor.first_epsilon[state]
        moves = monitor.first_epsilon[state + 1] - first
        if moves and dice[4 * k + 2] < settings.exploration * _EXPLORED_EPSILON_MOVES:
            state = monitor.epsilon_targets[first + int(dice[4 * k + 3] * moves)]
        else:
            state = _landing(table, monitor, cell, state)
        episodes.state[k] = state
        row = _row(table, cell, state)
        episodes.action[k] = _pick(
            table.values, row, table.actions, settings.exploration, dice, 4 * k
        )


def update(training: Training, arrivals: Arrivals) -> None:
    """Credit the action that was taken. Counterfactually, replay it from every monitor state."""
    settings, monitor, potentials, table, episodes, totals = training
    for k in range(settings.episodes):
        cell, letter, own = arrivals.cells[k], arrivals.letters[k], episodes.state[k]
        first, past = (0, table.slots) if settings.counterfactual else (own, own + 1)
        for state in range(first, past):
            if LOST <= state <= WON:
                continue
            after = monitor.following[state * monitor.letters + letter]
            target = reward = monitor.rewards[state * monitor.letters + letter]
            if not LOST <= after <= WON:
                landed = _landing(table, monitor, cell, after)
                ahead = _worth(table, cell, landed) + potentials[landed]
                discount = settings.paid_discount if reward else settings.discount
                target = reward * settings.pay + discount * ahead
            place = _row(table, episodes.cell[k], state) + episodes.action[k]
            _teach(table, place, target - potentials[state])
        reward = monitor.rewards[own * monitor.letters + letter]
        totals[REWARD] += reward
        if settings.pay < 1 and reward:  # little is left to learn from here
            episodes.age[k] += _PAID_AGE
        _arrive(training, k, cell, monitor.following[own * monitor.letters + letter])


def choose_option(training: Training, dice: Floats, options: Options) -> None:
    """An option aims at one edge, and is held until the monitor moves."""
    settings, _, _, table, episodes, _ = training
    for k in range(settings.episodes):
        cell, state = episodes.cell[k], episodes.state[k]
        if episodes.age[k] == 0 or not options.held[k]:
            first = options.firsts[state]
            edges, row = options.firsts[state + 1] - first, _row(options.top, cell, first)
            pick = _pick(options.top.values, row, edges, settings.exploration, dice, 4 * k + 2)
            options.chosen[k] = first + pick
            options.began[k] = cell
            options.gathered[k] = 0.0
            options.discounts[k] = 1.0
        row = _row(table, cell, options.chosen[k])
        episodes.action[k] = _pick(
            table.values, row, table.actions, settings.exploration, dice, 4 * k
        )


def update_options(training: Training, arrivals: Arrivals, options: Options) -> None:
    """Every option learns from the step, and the top level when its own option ends."""
    settings, monitor, potentials, table, episodes, totals = training
    for k in range(settings.episodes):
        cell, letter, own = arrivals.cells[k], arrivals.letters[k], episodes.state[k]
        for edge in range(table.slots):
            entry = options.sources[edge] * monitor.letters + letter
            target = 0.0
            if monitor.following[entry] == options.sources[edge]:
                target = monitor.rewards[entry] + settings.discount * _worth(table, cell, edge)
            elif monitor.following[entry] == options.targets[edge]:
                target = 1 + monitor.rewards[entry]
            _teach(table, _row(table, episodes.cell[k], edge) + episodes.action[k], target)

        after = monitor.following[own * monitor.letters + letter]
        reward = monitor.rewards[own * monitor.letters + letter]
        totals[REWARD] += reward
        options.gathered[k] += options.discounts[k] * reward
        options.discounts[k] *= settings.discount
        options.held[k] = after == own
        _arrive(training, k, cell, after)
        if after != own or episodes.ended[k]:
            target = options.gathered[k] - potentials[own]
            first = options.firsts[after]
            edges = options.firsts[after + 1] - first
            if edges:
                ahead = _best(options.top.values, _row(options.top, cell, first), edges)
                target += options.discounts[k] * (ahead + potentials[after])
            _teach(options.top, _row(options.top, options.began[k], options.chosen[k]), target)
