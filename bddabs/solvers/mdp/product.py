"""The reachable product of an MDP and a monitor. A product state has read its own letter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bddabs.abstraction.mdp import Mdp, require_fits
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.kernels import native
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Monitor

_UNSEEN = -1
_SINKS = 2  # the product's states 0 and 1 stand for every lost and every won one


@dataclass(frozen=True)
class Product:
    """A state has the choices of the MDP's, and then one for each jump."""

    mdp: Mdp
    accepting: Bools
    seeds: Ints  # where a run from each of the given states begins
    index: Ints  # (monitor states, MDP states), or -1
    keys: Ints  # the place of each state in `index`

    @classmethod
    def of(cls, mdp: Mdp, letters: Ints, monitor: Monitor, origins: Ints) -> Product:
        size = mdp.states
        require_fits(size * monitor.states)
        index = np.full((monitor.states, size), _UNSEEN)
        index[[LOST, WON]] = [[0], [1]]
        first = monitor.following[0, letters[origins]] * size + origins
        new = first[index.flat[first] == _UNSEEN]
        keys = np.empty(index.size, np.int64)
        keys[: _SINKS + len(new)] = np.concatenate([[LOST * size, WON * size], new])
        index.flat[new] = _SINKS + np.arange(len(new))
        counts = np.array([_SINKS + len(new), _SINKS, _SINKS])
        model = (
            mdp.firsts,
            mdp.starts,
            mdp.targets,
            size,
            letters,
            monitor.following,
            monitor.following.shape[1],
            *monitor.flat_jumps,
        )
        native.kernel(_explore)(*model, index, keys, counts)
        states, choices, transitions = counts.tolist()
        require_fits(states, transitions)
        arrays = (
            np.arange(states + 1),
            np.empty(choices + 1, np.int64),
            np.empty(transitions, np.int64),
        )
        product = Mdp(*arrays, np.empty(transitions))
        product.starts[:3], product.targets[:2], product.chances[:2] = range(3), range(2), 1
        native.kernel(_fill)(*model, index, keys, states, mdp.chances, *arrays, product.chances)
        keys = keys[:states].copy()
        return cls(product, monitor.accepting[keys // size], index.flat[first], index, keys)


def _explore(
    firsts: Ints, starts: Ints, targets: Ints, size: int, letters: Ints, following: Ints,
    width: int, jump_firsts: Ints, jumps: Ints, index: Ints, keys: Ints, counts: Ints,
) -> None:  # fmt: skip
    """`counts` are of states, choices and transitions."""
    done = _SINKS
    while done < counts[0]:
        q, state = keys[done] // size, keys[done] % size
        done += 1
        begin, end = starts[firsts[state]], starts[firsts[state + 1]]
        leaps = jump_firsts[q + 1] - jump_firsts[q]
        counts[1] += firsts[state + 1] - firsts[state] + leaps
        counts[2] += end - begin + leaps
        for k in range(begin, end + leaps):
            if k < end:
                key = following[q * width + letters[targets[k]]] * size + targets[k]
            else:
                key = jumps[jump_firsts[q] + k - end] * size + state
            if index[key] == _UNSEEN:
                index[key], keys[counts[0]] = counts[0], key
                counts[0] += 1


def _fill(
    firsts: Ints, starts: Ints, targets: Ints, size: int, letters: Ints, following: Ints,
    width: int, jump_firsts: Ints, jumps: Ints, index: Ints, keys: Ints, states: int,
    chances: Floats, new_firsts: Ints, new_starts: Ints, new_targets: Ints, new_chances: Floats,
) -> None:  # fmt: skip
    choice = place = _SINKS
    for own in range(_SINKS, states):
        q, state = keys[own] // size, keys[own] % size
        for old in range(firsts[state], firsts[state + 1]):
            for k in range(starts[old], starts[old + 1]):
                after = following[q * width + letters[targets[k]]]
                new_targets[place], new_chances[place] = (
                    index[after * size + targets[k]],
                    chances[k],
                )
                place += 1
            choice += 1
            new_starts[choice] = place
        for k in range(jump_firsts[q], jump_firsts[q + 1]):
            new_targets[place], new_chances[place] = index[jumps[k] * size + state], 1.0
            place += 1
            choice += 1
            new_starts[choice] = place
        new_firsts[own + 1] = choice
