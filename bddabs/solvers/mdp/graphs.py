"""What follows from an MDP's graph alone: components, and who can or must reach what.

A mask over choices is an array of 0 and 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bddabs.abstraction.mdp import Backward, Mdp
from bddabs.core.arrays import Bools, Ints, offsets
from bddabs.kernels import native
from bddabs.logic.recurrence import recurring

_NEW = -1


class Components(NamedTuple):
    blocks: Ints  # each state's strongly connected component; none leads to a later one
    classes: Ints  # its maximal end component; a state that is in none has a class of its own
    internal: Ints  # the choices that stay within their end component


class _Queue(NamedTuple):
    """Of states, each at most once."""

    states: Ints
    length: Ints  # one number

    @classmethod
    def of(cls, flags: Bools) -> _Queue:
        first = np.flatnonzero(flags)
        return cls(np.pad(first, (0, len(flags) - len(first))), np.array([len(first)]))

    def found(self) -> Ints:
        return self.states[: self.length[0]]


class _Groups(NamedTuple):
    numbers: Ints  # of each state's group
    firsts: Ints  # where each group begins in `members`
    members: Ints
    left: Ints  # how many choices each still has


class _Search(NamedTuple):
    """Tarjan's, with an entry for each state. `path` stands in for the recursion."""

    components: Ints
    order: Ints
    low: Ints
    stack: Ints
    path: Ints
    choice: Ints  # how far the search is among a state's choices
    place: Ints  # and among their transitions


def end_components(mdp: Mdp) -> Components:
    alive = np.ones(mdp.choices, np.int64)
    blocks = classes = _strong_components(mdp, alive)
    while True:
        before = alive.sum()
        native.kernel(_cut_exits)(mdp, mdp.owners, mdp.choices, classes, alive)
        if alive.sum() == before:
            return Components(blocks, classes, alive)
        stranded = np.add.reduceat(alive, mdp.firsts[:-1]) == 0
        attractor_of_chance(mdp, alive, np.arange(mdp.states), stranded)
        classes = _strong_components(mdp, alive)


def _strong_components(mdp: Mdp, alive: Ints) -> Ints:
    """SciPy's would need a new matrix for each mask, which makes it several times slower."""
    search = _Search(*np.full((len(_Search._fields), mdp.states), _NEW))
    native.kernel(_tarjan)(mdp, mdp.states, alive, search)
    return search.components


def attractor_of_chance(
    mdp: Mdp, alive: Ints, groups: Ints, bad: Bools, spared: Bools | None = None
) -> Bools:
    """The states from which no policy can rule out a `bad` one, unless it gets to a `spared` one.

    The states of a group share their choices. Each that may lead there is taken from `alive`.
    """
    left = np.bincount(groups[mdp.owners], alive, groups.max() + 1).astype(np.int64)
    left[groups[bad if spared is None else bad | spared]] = mdp.choices + 1
    members = _Groups(groups, offsets(np.bincount(groups)), np.argsort(groups, kind="stable"), left)
    queue = _Queue.of(bad)
    native.kernel(_attract)(mdp.backward, alive, members, queue)
    return np.bincount(queue.found(), minlength=mdp.states) > 0


def reaching(mdp: Mdp, goal: Bools, alive: Ints) -> tuple[Ints, Ints]:
    """The states that may reach `goal` by `alive` choices, the nearest first, and for every state
    a choice that may bring it nearer, or a negative number."""
    queue, ways = _Queue.of(goal), np.where(goal, _NEW - 1, _NEW)
    native.kernel(_spread)(mdp.backward, alive, ways, queue)
    return queue.found(), ways


def surely_recurring(mdp: Mdp, accepting: Bools) -> Bools:
    """The states from which some policy is accepted whichever successors occur."""

    def predecessor(states: Bools) -> Bools:
        within = np.logical_and.reduceat(states[mdp.targets], mdp.starts[:-1])
        return np.logical_or.reduceat(within, mdp.firsts[:-1])

    return recurring(accepting, predecessor)


def _push(queue: _Queue, state: int) -> None:
    queue.states[queue.length[0]] = state
    queue.length[0] += 1


def _cut_exits(mdp: Mdp, owners: Ints, choices: int, classes: Ints, alive: Ints) -> None:
    for choice in range(choices):
        if alive[choice]:
            for k in range(mdp.starts[choice], mdp.starts[choice + 1]):
                if classes[mdp.targets[k]] != classes[owners[choice]]:
                    alive[choice] = 0


def _attract(backward: Backward, alive: Ints, groups: _Groups, queue: _Queue) -> None:
    done = 0
    while done < queue.length[0]:
        state = queue.states[done]
        done += 1
        for k in range(backward.firsts[state], backward.firsts[state + 1]):
            choice = backward.choices[k]
            if alive[choice]:
                alive[choice] = 0
                group = groups.numbers[backward.owners[choice]]
                groups.left[group] -= 1
                if groups.left[group] == 0:
                    for j in range(groups.firsts[group], groups.firsts[group + 1]):
                        _push(queue, groups.members[j])


def _spread(backward: Backward, alive: Ints, ways: Ints, queue: _Queue) -> None:
    done = 0
    while done < queue.length[0]:
        state = queue.states[done]
        done += 1
        for k in range(backward.firsts[state], backward.firsts[state + 1]):
            choice = backward.choices[k]
            source = backward.owners[choice]
            if ways[source] == _NEW and alive[choice]:
                ways[source] = choice
                _push(queue, source)


def _next_child(mdp: Mdp, alive: Ints, search: _Search, state: int) -> int:
    """A successor that the search has not seen. Its transition is looked at again afterwards."""
    choice, k, least = search.choice[state], search.place[state], search.low[state]
    child = _NEW
    while choice < mdp.firsts[state + 1] and child == _NEW:
        if k == mdp.starts[choice + 1] or not alive[choice]:
            choice += 1
            k = mdp.starts[choice]
        elif search.order[mdp.targets[k]] == _NEW:
            child = mdp.targets[k]
        else:
            if search.components[mdp.targets[k]] == _NEW:
                least = min(least, search.low[mdp.targets[k]])
            k += 1
    search.choice[state], search.place[state], search.low[state] = choice, k, least
    return child


def _tarjan(mdp: Mdp, states: int, alive: Ints, search: _Search) -> None:
    seen = found = height = 0
    for root in range(states):
        if search.order[root] != _NEW:
            continue
        search.path[0] = root
        depth = 0
        while depth >= 0:
            state = search.path[depth]
            if search.order[state] == _NEW:
                search.order[state] = search.low[state] = seen
                search.choice[state] = mdp.firsts[state]
                search.place[state] = mdp.starts[mdp.firsts[state]]
                search.stack[height] = state
                seen += 1
                height += 1
            child = _next_child(mdp, alive, search, state)
            if child != _NEW:
                depth += 1
                search.path[depth] = child
                continue
            depth -= 1
            if search.low[state] == search.order[state]:
                while search.components[state] == _NEW:
                    height -= 1
                    search.components[search.stack[height]] = found
                found += 1
