"""What follows from an MDP's graph alone: components, and who can or must reach what.

A mask over choices is an array of 0 and 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bddabs.abstraction.mdp import Mdp
from bddabs.core.arrays import Bools, Ints, offsets
from bddabs.kernels import native

_NEW = -1


class Components(NamedTuple):
    blocks: Ints  # each state's strongly connected component; none leads to a later one
    classes: Ints  # its maximal end component; a state that is in none has a class of its own
    internal: Ints  # the choices that stay within their end component


def end_components(mdp: Mdp) -> Components:
    alive = np.ones(mdp.choices, np.int64)
    blocks = classes = _strong_components(mdp, alive)
    own = np.arange(mdp.states)
    while True:
        before = alive.sum()
        native.kernel(_cut_exits)(mdp.starts, mdp.targets, mdp.owners, mdp.choices, classes, alive)
        if alive.sum() == before:
            return Components(blocks, classes, alive)
        starve(mdp, alive, own, np.add.reduceat(alive, mdp.firsts[:-1]) == 0)
        classes = _strong_components(mdp, alive)


def _strong_components(mdp: Mdp, alive: Ints) -> Ints:
    components, *work = np.full((7, mdp.states), _NEW)
    native.kernel(_tarjan)(
        mdp.firsts, mdp.starts, mdp.targets, mdp.states, alive, components, *work
    )
    return components


def starve(mdp: Mdp, alive: Ints, groups: Ints, bad: Bools, spared: Bools | None = None) -> Bools:
    """Take from `alive` each choice that may lead to a bad state. A group that so loses its last
    choice is bad too, unless it is `spared`. Gives the bad states."""
    left = np.bincount(groups[mdp.owners], alive, groups.max() + 1).astype(np.int64)
    left[groups[bad if spared is None else bad | spared]] = mdp.choices + 1
    queue, count = np.empty(mdp.states, np.int64), np.array([np.count_nonzero(bad)])
    queue[: count[0]] = np.flatnonzero(bad)
    members = offsets(np.bincount(groups)), np.argsort(groups, kind="stable")
    native.kernel(_starve)(*mdp.backward, mdp.owners, alive, groups, *members, left, queue, count)
    return np.bincount(queue[: count[0]], minlength=mdp.states) > 0


def reaching(mdp: Mdp, goal: Bools, alive: Ints) -> tuple[Ints, Ints]:
    """The states that may reach `goal` by `alive` choices, the nearest first, and for every state
    a choice that may bring it nearer, or a negative number."""
    queue, count = np.empty(mdp.states, np.int64), np.array([np.count_nonzero(goal)])
    queue[: count[0]], ways = np.flatnonzero(goal), np.where(goal, _NEW - 1, _NEW)
    native.kernel(_spread)(*mdp.backward, mdp.owners, alive, ways, queue, count)
    return queue[: count[0]], ways


def surely_recurring(mdp: Mdp, accepting: Bools) -> Bools:
    """The states from which some policy is accepted whichever successors occur."""

    def before(states: Bools) -> Bools:
        within = np.logical_and.reduceat(states[mdp.targets], mdp.starts[:-1])
        return np.logical_or.reduceat(within, mdp.firsts[:-1])

    winning = np.ones(mdp.states, bool)
    while True:
        forced = accepting & before(winning)
        while ((wider := forced | before(forced)) != forced).any():
            forced = wider
        if (forced == winning).all():
            return winning
        winning = forced


def _cut_exits(
    starts: Ints, targets: Ints, owners: Ints, choices: int, classes: Ints, alive: Ints
) -> None:
    for choice in range(choices):
        for k in range(starts[choice], starts[choice + 1] * alive[choice]):
            if classes[targets[k]] != classes[owners[choice]]:
                alive[choice] = 0


def _starve(
    firsts: Ints, sources: Ints, owners: Ints, alive: Ints, groups: Ints, member_firsts: Ints,
    members: Ints, left: Ints, queue: Ints, count: Ints,
) -> None:  # fmt: skip
    done = 0
    while done < count[0]:
        for k in range(firsts[queue[done]], firsts[queue[done] + 1]):
            if alive[sources[k]]:
                alive[sources[k]], group = 0, groups[owners[sources[k]]]
                left[group] -= 1
                for j in range(member_firsts[group], member_firsts[group + 1] * (left[group] == 0)):
                    queue[count[0]] = members[j]
                    count[0] += 1
        done += 1


def _spread(
    firsts: Ints, sources: Ints, owners: Ints, alive: Ints, ways: Ints, queue: Ints, count: Ints
) -> None:
    done = 0
    while done < count[0]:
        for k in range(firsts[queue[done]], firsts[queue[done] + 1]):
            if ways[owners[sources[k]]] == _NEW and alive[sources[k]]:
                ways[owners[sources[k]]], queue[count[0]] = sources[k], owners[sources[k]]
                count[0] += 1
        done += 1


def _tarjan(
    firsts: Ints, starts: Ints, targets: Ints, states: int, alive: Ints, components: Ints,
    order: Ints, low: Ints, stack: Ints, path: Ints, choice: Ints, place: Ints,
) -> None:  # fmt: skip
    """`path` is the search's own stack; `choice` and `place` say how far each state on it is."""
    seen = found = height = 0
    for root in range(states):
        depth, path[0] = 0 if order[root] == _NEW else -1, root
        while depth >= 0:
            state = path[depth]
            if order[state] == _NEW:
                order[state] = low[state] = seen
                stack[height], choice[state], place[state] = (
                    state,
                    firsts[state],
                    starts[firsts[state]],
                )
                seen, height = seen + 1, height + 1
            c, k, least, child = choice[state], place[state], low[state], _NEW
            while c < firsts[state + 1] and child == _NEW:
                if k == starts[c + 1] or not alive[c]:
                    c += 1
                    k = starts[c]
                elif order[targets[k]] == _NEW:
                    child = targets[k]  # the same transition is looked at again on the way back
                else:
                    if components[targets[k]] == _NEW:
                        least = min(least, low[targets[k]])
                    k += 1
            choice[state], place[state], low[state] = c, k, least
            if child != _NEW:
                depth += 1
                path[depth] = child
                continue
            depth -= 1
            if least == order[state]:
                while components[state] == _NEW:
                    height -= 1
                    components[stack[height]] = found
                found += 1
