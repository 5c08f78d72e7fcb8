"""The reachable product of an MDP and a monitor. A product state has read its own letter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bddabs.abstraction.mdp import Mdp, require_fits
from bddabs.core.arrays import Bools, Ints
from bddabs.core.progress import Progress
from bddabs.kernels import native
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Monitor, MonitorArrays

_UNSEEN = -1
_BYTES_TO_SOLVE = 24  # for each transition, at the least: itself, and its way back
_SINKS = 2  # the product's states 0 and 1 stand for every lost and every won one
_STATES, _CHOICES, _TRANSITIONS = range(3)


class _Factors(NamedTuple):
    """A target of `mdp` is a place in `letters`: a state, plus `size` times its path's bits."""

    mdp: Mdp
    size: int
    letters: Ints
    monitor: MonitorArrays


class _Numbering(NamedTuple):
    numbers: Ints  # as `Product.index`
    keys: Ints
    counts: Ints  # of states, choices and transitions


@dataclass(frozen=True)
class Product:
    """A state has the choices of the MDP's, and then one for each epsilon move."""

    mdp: Mdp
    accepting: Bools
    seeds: Ints  # where a run from each of the given states begins
    index: Ints  # (monitor states, MDP states), or -1
    keys: Ints  # the place of each state in `index`

    @classmethod
    def of(
        cls, mdp: Mdp, letters: Ints, monitor: Monitor, origins: Ints, progress: Progress
    ) -> Product:
        size = mdp.states
        require_fits(size * monitor.states)
        index = np.full((monitor.states, size), _UNSEEN)
        index[[LOST, WON]] = [[0], [1]]
        first = monitor.following[0, letters[0, origins]] * size + origins
        new = first[index.flat[first] == _UNSEEN]
        keys = np.empty(index.size, np.int64)
        keys[: _SINKS + len(new)] = np.concatenate([[LOST * size, WON * size], new])
        index.flat[new] = _SINKS + np.arange(len(new))
        numbering = _Numbering(index, keys, np.array([_SINKS + len(new), _SINKS, _SINKS]))
        factors = _Factors(mdp, size, np.ascontiguousarray(letters), monitor.arrays)
        native.kernel(_explore)(factors, numbering)

        states, choices, transitions = numbering.counts.tolist()
        require_fits(states, transitions)
        progress.check(_BYTES_TO_SOLVE * transitions)
        product = Mdp(
            firsts=np.arange(states + 1),
            starts=np.arange(choices + 1),
            targets=np.empty(transitions, np.int64),
            chances=np.empty(transitions),
        )
        product.targets[:_SINKS] = range(_SINKS)
        product.chances[:_SINKS] = 1
        native.kernel(_fill)(factors, numbering, product)
        keys = keys[:states].copy()
        return cls(product, monitor.accepting[keys // size], index.flat[first], index, keys)


def _key_after(factors: _Factors, q: int, target: int) -> int:
    after = factors.monitor.following[q * factors.monitor.letters + factors.letters[target]]
    state = target if target < factors.size else target % factors.size
    return after * factors.size + state


def _visit(numbering: _Numbering, key: int) -> None:
    if numbering.numbers[key] == _UNSEEN:
        numbering.numbers[key] = numbering.counts[_STATES]
        numbering.keys[numbering.counts[_STATES]] = key
        numbering.counts[_STATES] += 1


def _explore(factors: _Factors, numbering: _Numbering) -> None:
    mdp, monitor = factors.mdp, factors.monitor
    done = _SINKS
    while done < numbering.counts[_STATES]:
        q, state = divmod(numbering.keys[done], factors.size)
        done += 1
        begin, end = mdp.starts[mdp.firsts[state]], mdp.starts[mdp.firsts[state + 1]]
        for k in range(begin, end):
            _visit(numbering, _key_after(factors, q, mdp.targets[k]))
        for k in range(monitor.first_epsilon[q], monitor.first_epsilon[q + 1]):
            _visit(numbering, monitor.epsilon_targets[k] * factors.size + state)
        epsilon_moves = monitor.first_epsilon[q + 1] - monitor.first_epsilon[q]
        numbering.counts[_CHOICES] += mdp.firsts[state + 1] - mdp.firsts[state] + epsilon_moves
        numbering.counts[_TRANSITIONS] += end - begin + epsilon_moves


def _fill(factors: _Factors, numbering: _Numbering, product: Mdp) -> None:
    mdp, monitor, index = factors.mdp, factors.monitor, numbering.numbers
    choice = place = _SINKS
    for own in range(_SINKS, numbering.counts[_STATES]):
        q, state = divmod(numbering.keys[own], factors.size)
        for old in range(mdp.firsts[state], mdp.firsts[state + 1]):
            for k in range(mdp.starts[old], mdp.starts[old + 1]):
                product.targets[place] = index[_key_after(factors, q, mdp.targets[k])]
                product.chances[place] = mdp.chances[k]
                place += 1
            choice += 1
            product.starts[choice] = place
        for k in range(monitor.first_epsilon[q], monitor.first_epsilon[q + 1]):
            product.targets[place] = index[monitor.epsilon_targets[k] * factors.size + state]
            product.chances[place] = 1.0
            place += 1
            choice += 1
            product.starts[choice] = place
        product.firsts[own + 1] = choice
