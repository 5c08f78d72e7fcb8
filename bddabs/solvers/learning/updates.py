"""The learners' kernels. Each takes one step of a batch of episodes that share their tables.

A table has a row of values for each cell and slot, where a slot is a state of the monitor or, for
options, one of its edges.
"""

from __future__ import annotations

import math

from bddabs.core.arrays import Floats, Ints
from bddabs.logic.machines import LOST, WON

# The entries of `sizes`, and of `rates`.
EPISODES, ACTIONS, SLOTS, LETTERS, COUNTERFACTUAL, LONGEST = range(6)
DISCOUNT, PAID_DISCOUNT, PAY, EXPLORATION = range(4)
# The columns of an episode's row.
CELL, STATE, SLOT, ACTION, AGE, ENDED, BEGAN, HELD, COLUMNS = range(9)
# The entries of `totals`.
REWARD, FINISHED, SUCCEEDED = range(3)

_FIRST_RATE, _STEADY_VISITS = 0.5, 100.0
_EXPLORED_JUMPS = 0.1
_PAID_AGE = 15


def _best(values: Floats, row: int, count: int) -> float:
    best = values[row]
    for k in range(1, count):
        best = max(best, values[row + k])
    return best


def _pick(values: Floats, row: int, count: int, rates: Floats, dice: Floats, at: int) -> int:
    """Greedy with random ties, or now and then any."""
    if dice[at] < rates[EXPLORATION]:
        return int(dice[at + 1] * count)
    best, ties = _best(values, row, count), 0
    for k in range(count):
        ties += values[row + k] == best
    skip = int(dice[at + 1] * ties)
    for k in range(count):
        skip -= values[row + k] == best
        if skip < 0:
            return k
    return 0


def _teach(values: Floats, visits: Floats, place: int, target: float) -> None:
    """The rate falls as the visits to the power 3/4, so that noise averages out."""
    visits[place] += 1
    root = math.sqrt(1 + visits[place] / _STEADY_VISITS)
    values[place] += (target - values[place]) * _FIRST_RATE / (root * math.sqrt(root))


def _landing(
    values: Floats, sizes: Ints, jump_firsts: Ints, jumps: Ints, cell: int, state: int
) -> int:
    """An epsilon move is an action that takes no time: the best of staying and of each jump."""
    count, chosen = sizes[ACTIONS], state
    for k in range(jump_firsts[state], jump_firsts[state + 1]):
        rows = (cell * sizes[SLOTS] + jumps[k]) * count, (cell * sizes[SLOTS] + chosen) * count
        if _best(values, rows[0], count) > _best(values, rows[1], count):
            chosen = jumps[k]
    return chosen


def _close(episodes: Ints, at: int, sizes: Ints, cell: int, state: int, totals: Floats) -> None:
    episodes[at + CELL], episodes[at + STATE] = cell, state
    episodes[at + AGE] += 1
    episodes[at + ENDED] = LOST <= state <= WON or episodes[at + AGE] >= sizes[LONGEST]
    totals[FINISHED] += episodes[at + ENDED]
    totals[SUCCEEDED] += state == WON


def choose(
    episodes: Ints, sizes: Ints, rates: Floats, values: Floats, dice: Floats, jump_firsts: Ints,
    jumps: Ints,
) -> None:  # fmt: skip
    for k in range(sizes[EPISODES]):
        at = k * COLUMNS
        cell, state = episodes[at + CELL], episodes[at + STATE]
        leaps = jump_firsts[state + 1] - jump_firsts[state]
        if leaps and dice[4 * k + 2] < rates[EXPLORATION] * _EXPLORED_JUMPS:
            state = jumps[jump_firsts[state] + int(dice[4 * k + 3] * leaps)]
        else:
            state = _landing(values, sizes, jump_firsts, jumps, cell, state)
        row = (cell * sizes[SLOTS] + state) * sizes[ACTIONS]
        episodes[at + STATE] = state
        episodes[at + ACTION] = _pick(values, row, sizes[ACTIONS], rates, dice, 4 * k)


def update(
    episodes: Ints, sizes: Ints, rates: Floats, values: Floats, visits: Floats, reached: Ints,
    letters: Ints, following: Ints, rewards: Floats, totals: Floats, potentials: Floats,
    jump_firsts: Ints, jumps: Ints,
) -> None:  # fmt: skip
    """Credit the action that was taken. Counterfactually, replay it from every monitor state."""
    count, slots, width = sizes[ACTIONS], sizes[SLOTS], sizes[LETTERS]
    for k in range(sizes[EPISODES]):
        at, cell = k * COLUMNS, reached[k]
        own, letter = episodes[at + STATE], letters[cell]
        every = sizes[COUNTERFACTUAL]
        for state in range(0 if every else own, slots if every else own + 1):
            after, reward = following[state * width + letter], rewards[state * width + letter]
            target = reward
            if after != LOST and after != WON:
                landed = _landing(values, sizes, jump_firsts, jumps, cell, after)
                ahead = _best(values, (cell * slots + landed) * count, count) + potentials[landed]
                target = reward * rates[PAY] + rates[PAID_DISCOUNT if reward else DISCOUNT] * ahead
            if state != LOST and state != WON:
                place = (episodes[at + CELL] * slots + state) * count + episodes[at + ACTION]
                _teach(values, visits, place, target - potentials[state])
        totals[REWARD] += rewards[own * width + letter]
        if rates[PAY] < 1 and rewards[own * width + letter]:  # little is left to learn from here
            episodes[at + AGE] += _PAID_AGE
        _close(episodes, at, sizes, cell, following[own * width + letter], totals)


def choose_option(
    episodes: Ints, sizes: Ints, rates: Floats, values: Floats, dice: Floats, edge_firsts: Ints,
    top: Floats, gathered: Floats,
) -> None:  # fmt: skip
    """An option aims at one edge, and is held until the monitor moves."""
    for k in range(sizes[EPISODES]):
        at = k * COLUMNS
        cell, first = episodes[at + CELL], edge_firsts[episodes[at + STATE]]
        if episodes[at + HELD] == 0:
            edges = edge_firsts[episodes[at + STATE] + 1] - first
            choice = _pick(top, cell * sizes[SLOTS] + first, edges, rates, dice, 4 * k + 2)
            episodes[at + SLOT], episodes[at + BEGAN] = first + choice, cell
            gathered[2 * k], gathered[2 * k + 1] = 0.0, 1.0
        row = (cell * sizes[SLOTS] + episodes[at + SLOT]) * sizes[ACTIONS]
        episodes[at + ACTION] = _pick(values, row, sizes[ACTIONS], rates, dice, 4 * k)


def update_options(
    episodes: Ints, sizes: Ints, rates: Floats, values: Floats, visits: Floats, reached: Ints,
    letters: Ints, following: Ints, rewards: Floats, totals: Floats, potentials: Floats,
    edge_firsts: Ints, sources: Ints, targets: Ints, top: Floats, top_visits: Floats,
    gathered: Floats,
) -> None:  # fmt: skip
    """Every option learns from the step. `gathered` has each one's discounted reward so far, and
    the discount that has built up."""
    count, slots, width = sizes[ACTIONS], sizes[SLOTS], sizes[LETTERS]
    for k in range(sizes[EPISODES]):
        at, cell = k * COLUMNS, reached[k]
        own, letter = episodes[at + STATE], letters[cell]
        for edge in range(slots):
            after, target = following[sources[edge] * width + letter], 0.0
            if after == sources[edge]:
                target = rewards[after * width + letter]
                target += rates[DISCOUNT] * _best(values, (cell * slots + edge) * count, count)
            elif after == targets[edge]:
                target = 1 + rewards[sources[edge] * width + letter]
            _teach(
                values,
                visits,
                (episodes[at + CELL] * slots + edge) * count + episodes[at + ACTION],
                target,
            )

        after, reward = following[own * width + letter], rewards[own * width + letter]
        totals[REWARD] += reward
        gathered[2 * k] += gathered[2 * k + 1] * reward
        gathered[2 * k + 1] *= rates[DISCOUNT]
        episodes[at + HELD] = after == own
        _close(episodes, at, sizes, cell, after, totals)
        if after != own or episodes[at + ENDED]:
            first, target = edge_firsts[after], gathered[2 * k] - potentials[own]
            if edge_firsts[after + 1] > first:
                ahead = _best(top, cell * slots + first, edge_firsts[after + 1] - first)
                target += gathered[2 * k + 1] * (ahead + potentials[after])
            _teach(top, top_visits, episodes[at + BEGAN] * slots + episodes[at + SLOT], target)
