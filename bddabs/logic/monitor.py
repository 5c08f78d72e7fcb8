"""A task as a table over the labels that occur: what checking and learning follow along a run."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.logic.automaton import Automaton
from bddabs.logic.machines import LOST, WON, Machine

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
        return cls(
            {name: truth[examples] for name, truth in literals.items()}, len(examples)
        ), letters

    @classmethod
    def all_over(cls, atoms: Sequence[str]) -> Labels:
        """Bit k of a letter is the truth of atom k."""
        limits.require(len(atoms), limits.FREE_ATOMS, "atoms", "Merge some regions.")
        codes = np.arange(1 << len(atoms))
        return cls(
            with_negations({a: codes >> k & 1 == 1 for k, a in enumerate(atoms)}), len(codes)
        )

    @cached_property
    def letters(self) -> list[frozenset[str]]:
        return [frozenset(n for n, v in self.literals.items() if v[k]) for k in range(self.count)]


def with_negations(atoms: Mapping[str, Bools]) -> dict[str, Bools]:
    return {**atoms, **{f"!{name}": ~truth for name, truth in atoms.items()}}


@dataclass(frozen=True)
class Monitor:
    """It begins in state 0. A run succeeds if it is in `accepting` states again and again, as it is
    in `WON`. After reading a letter, a policy may take one of the state's `jumps`."""

    following: Ints  # (states, letters)
    rewards: Floats  # (states, letters)
    accepting: Bools
    jumps: Sequence[Sequence[int]]

    @classmethod
    def of_machine(cls, machine: Machine, labels: Labels) -> Monitor:
        following, rewards = machine.table(labels.literals, labels.count)
        return cls(following, rewards, np.arange(len(following)) == WON, [()] * len(following))

    @classmethod
    def of_automaton(cls, automaton: Automaton, labels: Labels) -> Monitor:
        hopeless = automaton.hopeless

        def step(state: tuple[int], letter: int) -> Hashable | bool:
            after = automaton.after(state[0], labels.letters[letter])
            return True if automaton.accepting[after] else False if hopeless[after] else (after,)

        return explored((0,), step, labels.count)

    @property
    def states(self) -> int:
        return len(self.accepting)

    @cached_property
    def flat_jumps(self) -> tuple[Ints, Ints]:
        """Where each state's jumps begin, and their targets."""
        firsts = np.cumsum([0, *map(len, self.jumps)], dtype=np.int64)
        return firsts, np.fromiter(itertools.chain(*self.jumps), np.int64)

    def with_endings(self, fatal: Bools) -> Monitor:
        """The `fatal` letters lose. Two more are added, which lose and which win."""
        ends = np.tile([LOST, WON], (self.states, 1))
        following = np.hstack([np.where(fatal, LOST, self.following), ends])
        following[[LOST, WON]] = [[LOST], [WON]]
        rewards = np.pad(np.where(fatal, 0, self.rewards), ((0, 0), (0, 2)))
        return replace(self, following=following, rewards=rewards)

    def pruned(self) -> Monitor:
        """Without the states from which no run succeeds."""
        firsts, targets = self.flat_jumps
        owners = np.repeat(np.arange(self.states), np.diff(firsts))

        def before(states: Bools) -> Bools:
            jumping = np.bincount(owners[states[targets]], minlength=self.states) > 0
            return states[self.following].any(axis=1) | jumping

        hopeful = np.ones(self.states, bool)
        while True:
            reaching = self.accepting & before(hopeful)
            while ((wider := reaching | before(reaching)) != reaching).any():
                reaching = wider
            if (reaching == hopeful).all():
                break
            hopeful = reaching
        kept = hopeful | (np.arange(self.states) <= WON)
        numbers = np.where(hopeful, np.cumsum(kept) - 1, LOST)
        following = numbers[self.following[kept]]
        jumps = [
            [int(numbers[q]) for q in self.jumps[k] if hopeful[q]]
            for k in np.flatnonzero(kept).tolist()
        ]
        return Monitor(
            following, self.rewards[kept] * (following != LOST), self.accepting[kept], jumps
        )


def explored(
    first: Hashable,
    step: Callable[[Any, int], Hashable | bool],
    letters: int,
    *,
    accepting: Callable[[Any], bool] = lambda state: False,
    jumps: Callable[[Any], Sequence[Hashable]] = lambda state: (),
) -> Monitor:
    """The states that `step` and `jumps` lead to. They are tuples; `step` gives True for a win and
    False for a loss. Entering an accepting state pays 1."""
    states: list[Any] = [first, False, True]
    numbers = {state: number for number, state in enumerate(states)}

    def number(state: Hashable) -> int:
        if (found := numbers.setdefault(state, len(states))) == len(states):
            states.append(state)
            what = "automaton states times labels, or more"
            limits.require(found * letters, limits.MONITOR_MOVES, what, _SMALLER)
        return found

    rows, leaps, marks = [], [], []
    for own, state in enumerate(states):  # which grows on the way
        ended = own in (LOST, WON)
        rows.append([own if ended else number(step(state, k)) for k in range(letters)])
        leaps.append([] if ended else list(map(number, jumps(state))))
        marks.append(state if ended else accepting(state))
    following, accepts = np.array(rows, np.int64), np.array(marks, bool)
    return Monitor(following, 1.0 * accepts[following], accepts, leaps)
