"""An MDP as flat arrays."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints, offsets
from bddabs.kernels import native


class Backward(NamedTuple):
    """The choices that may lead to state s are `choices[firsts[s] : firsts[s + 1]]`."""

    firsts: Ints
    choices: Ints
    owners: Ints  # the state of each choice


@dataclass(frozen=True)
class Mdp:
    """State s has the choices from `firsts[s]` to `firsts[s + 1]`, and choice c the transitions
    from `starts[c]` to `starts[c + 1]`. Neither is ever empty."""

    firsts: Ints
    starts: Ints
    targets: Ints
    chances: Floats

    @property
    def states(self) -> int:
        return len(self.firsts) - 1

    @property
    def choices(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def owners(self) -> Ints:
        """The state of each choice."""
        return np.repeat(np.arange(self.states), np.diff(self.firsts))

    @cached_property
    def backward(self) -> Backward:
        firsts = offsets(np.bincount(self.targets, minlength=self.states))
        sources = np.empty_like(self.targets)
        native.kernel(_invert)(self, self.choices, firsts.copy(), sources)
        return Backward(firsts, sources, self.owners)

    def means(self, values: Floats) -> Floats:
        """For each choice, the expected value of its target."""
        means = np.empty(self.choices)
        native.kernel(_means)(self, self.choices, values, means)
        return means

    def transitions_of(self, choices: Ints) -> tuple[Ints, Ints]:
        """The `starts` of these choices alone, and the places of their transitions."""
        sizes = self.starts[choices + 1] - self.starts[choices]
        starts = offsets(sizes)
        return starts, np.arange(starts[-1]) + np.repeat(self.starts[choices] - starts[:-1], sizes)

    def with_sinks(self) -> Mdp:
        """With two more states that are never left: a failure, and then a success."""
        more = np.arange(1, 3)
        return Mdp(
            np.append(self.firsts, self.choices + more),
            np.append(self.starts, len(self.targets) + more),
            np.append(self.targets, self.states - 1 + more),
            np.append(self.chances, [1.0, 1.0]),
        )


def require_fits(states: float, transitions: float = 0) -> None:
    advice = "Use fewer cells or inputs, or a simpler task."
    limits.require(states, limits.MDP_STATES, "states, with those of the task", advice)
    limits.require(transitions, limits.MDP_TRANSITIONS, "transitions or more", advice)


def _invert(mdp: Mdp, choices: int, places: Ints, sources: Ints) -> None:
    for choice in range(choices):
        for k in range(mdp.starts[choice], mdp.starts[choice + 1]):
            sources[places[mdp.targets[k]]] = choice
            places[mdp.targets[k]] += 1


def mean_after(mdp: Mdp, choice: int, values: Floats) -> float:
    total = 0.0
    for k in range(mdp.starts[choice], mdp.starts[choice + 1]):
        total += mdp.chances[k] * values[mdp.targets[k]]
    return total


def _means(mdp: Mdp, choices: int, values: Floats, means: Floats) -> None:
    for choice in range(choices):
        means[choice] = mean_after(mdp, choice, values)
