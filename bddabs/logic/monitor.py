"""A task as a table over the labels that occur: what checking and learning follow along a run."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Bools, Floats, Ints, offsets
from bddabs.logic.conditions import completions
from bddabs.logic.machines import LOST, WON, Machine
from bddabs.logic.recurrence import recurring
from bddabs.logic.traces import with_negations

_SMALLER = "Use fewer regions or temporal operators, or a shorter deadline."


@dataclass(frozen=True)
class Labels:
    """For each of `count` letters, whether each literal, such as "a" or "!a", is true."""

    literals: Mapping[str, Bools]
    count: int

    @classmethod
    def of(cls, literals: Mapping[str, Bools], places: int) -> tuple[Labels, Ints]:
        """From the truth of each literal at some places: the letters, and the one at each place."""
        letters = np.zeros(places, np.int64)
        for truth in literals.values():
            letters = 2 * letters + truth
            letters = (np.cumsum(np.bincount(letters) > 0) - 1)[letters]
        examples = np.zeros(letters.max() + 1, np.int64)
        examples[letters] = np.arange(places)
        own = {name: truth[examples] for name, truth in literals.items()}
        return cls(own, len(examples)), letters

    @classmethod
    def all_over(cls, atoms: Sequence[str]) -> Labels:
        """Bit k of a letter is the truth of atom k."""
        limits.require(len(atoms), limits.FREE_ATOMS, "atoms", "Merge some regions.")
        codes = np.arange(1 << len(atoms))
        return cls(
            with_negations({a: codes >> k & 1 == 1 for k, a in enumerate(atoms)}), len(codes)
        )

    def with_path_atoms(self, names: Collection[str]) -> Labels:
        """Letter `count * touched + k` is letter k, where bit j of `touched` falsifies atom j."""
        touched, own = np.divmod(np.arange(self.count << len(names)), self.count)
        kept = with_negations({name: touched >> j & 1 == 0 for j, name in enumerate(names)})
        return Labels({name: truth[own] for name, truth in self.literals.items()} | kept, len(own))

    @cached_property
    def letters(self) -> list[frozenset[str]]:
        return [frozenset(n for n, v in self.literals.items() if v[k]) for k in range(self.count)]


class MonitorArrays(NamedTuple):
    """A monitor, for kernels."""

    following: Ints
    rewards: Floats
    letters: int
    first_epsilon: Ints  # where each state's epsilon moves begin
    epsilon_targets: Ints


@dataclass(frozen=True)
class Monitor:
    """It begins in state 0. A run succeeds if it is in `accepting` states again and again, as it is
    in `WON`. After reading a letter, a policy may take one of the state's `epsilon_moves`."""

    following: Ints  # (states, letters)
    rewards: Floats  # (states, letters)
    accepting: Bools
    epsilon_moves: Sequence[Sequence[int]]

    @classmethod
    def of_machine(cls, machine: Machine, labels: Labels) -> Monitor:
        """A cell on a border may be on either side. The monitor then has all the states that the
        machine may be in: it wins once each has, loses if one does, and pays the least."""
        cases = [completions(letter, machine.atoms) for letter in labels.letters]
        firsts = offsets(np.array([len(own) for own in cases]))
        every = list(itertools.chain(*cases))
        atoms = {a: np.array([a in case for case in every]) for a in machine.atoms}
        following, rewards = machine.table(with_negations(atoms), len(every))
        if len(every) == labels.count:
            return cls(following, rewards, np.arange(len(following)) == WON, [()] * len(following))

        def step(states: tuple[int, ...], letter: int) -> Hashable:
            after = set(following[list(states), firsts[letter] : firsts[letter + 1]].flat)
            if LOST in after:
                return LOST
            return tuple(sorted(after - {WON})) or WON

        def pay(states: tuple[int, ...], letter: int) -> float:
            return float(rewards[list(states), firsts[letter] : firsts[letter + 1]].min())

        return explored((0,), step, labels.count, pay=pay)

    @property
    def states(self) -> int:
        return len(self.accepting)

    @cached_property
    def arrays(self) -> MonitorArrays:
        return MonitorArrays(
            self.following,
            self.rewards,
            self.following.shape[1],
            offsets(np.array([len(moves) for moves in self.epsilon_moves])),
            np.fromiter(itertools.chain(*self.epsilon_moves), np.int64),
        )

    def with_endings(self, fatal: Bools) -> Monitor:
        """The `fatal` letters lose. Two more are added, which lose and which win."""
        ends = np.tile([LOST, WON], (self.states, 1))
        following = np.hstack([np.where(fatal, LOST, self.following), ends])
        following[[LOST, WON]] = [[LOST], [WON]]
        rewards = np.pad(np.where(fatal, 0, self.rewards), ((0, 0), (0, 2)))
        return replace(self, following=following, rewards=rewards)

    def pruned(self) -> Monitor:
        """Without the states from which no run succeeds."""
        targets = self.arrays.epsilon_targets
        owners = np.repeat(np.arange(self.states), np.diff(self.arrays.first_epsilon))

        def predecessor(states: Bools) -> Bools:
            by_epsilon = np.bincount(owners[states[targets]], minlength=self.states) > 0
            return states[self.following].any(axis=1) | by_epsilon

        hopeful = recurring(self.accepting, predecessor)
        kept = hopeful | (np.arange(self.states) <= WON)
        numbers = np.where(hopeful, np.cumsum(kept) - 1, LOST)
        following = numbers[self.following[kept]]
        epsilon_moves = [
            [int(numbers[q]) for q in self.epsilon_moves[k] if hopeful[q]]
            for k in np.flatnonzero(kept).tolist()
        ]
        rewards = np.where(following == LOST, 0, self.rewards[kept])
        return Monitor(following, rewards, self.accepting[kept], epsilon_moves)


def explored(
    first: Hashable,
    step: Callable[[Any, int], Hashable],
    letters: int,
    *,
    accepting: Callable[[Any], bool] = lambda state: False,
    epsilon_moves: Callable[[Any], Sequence[Hashable]] = lambda state: (),
    pay: Callable[[Any, int], float] | None = None,
) -> Monitor:
    """The states that `step` and `epsilon_moves` lead to: tuples, `LOST` or `WON`.

    Without `pay`, entering an accepting state pays 1.
    """
    states: list[Any] = [first, LOST, WON]
    numbers = {state: number for number, state in enumerate(states)}

    def number(state: Hashable) -> int:
        if (found := numbers.setdefault(state, len(states))) == len(states):
            states.append(state)
            what = "automaton states times labels, or more"
            limits.require(found * letters, limits.MONITOR_MOVES, what, _SMALLER)
        return found

    rows, moves, marks = [], list[list[int]](), []
    for state in states:  # which grows on the way
        if state in (LOST, WON):
            rows.append([state] * letters)
            moves.append([])
            marks.append(state == WON)
        else:
            rows.append([number(step(state, letter)) for letter in range(letters)])
            moves.append([number(target) for target in epsilon_moves(state)])
            marks.append(accepting(state))
    following, accepts = np.array(rows, np.int64), np.array(marks, bool)
    rewards = accepts[following].astype(float)
    if pay:
        for row, state in zip(rewards, states):
            row[:] = 0 if state in (LOST, WON) else [pay(state, k) for k in range(letters)]
    return Monitor(following, rewards, accepts, moves)
