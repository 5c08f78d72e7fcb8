"""Bellman equations with one solution, and sweeps over them whose rounding errs one way."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bddabs.abstraction.mdp import Mdp, mean_after
from bddabs.core.arrays import Bools, Floats, Ints, offsets
from bddabs.kernels import native

ULP = 2.0**-52
TINY = 1e-300  # below this, a product may underflow

_FLOOR = 1e-270  # of an upper bound, so that its differences do not underflow
_TIE = 1e-13


@dataclass(frozen=True)
class Bellman:
    """x = max(wins + P x) over each state's choices. No policy can keep a run going for ever.

    A choice's `wins`, `losses` and chances add up to 1, and each is within the relative `error`
    of its true value. The states of a block depend on each other and on earlier blocks alone.
    """

    mdp: Mdp
    wins: Floats
    losses: Floats
    blocks: Ints  # where each begins, and where the last ends
    error: float  # which also covers the rounding of a sum over one choice

    @classmethod
    def of(cls, mdp: Mdp, wins: Floats, losses: Floats, blocks: Ints, terms: int) -> Bellman:
        """`terms` is the most that were added up to normalise a choice."""
        return cls(mdp, wins, losses, blocks, (2 * terms + 8) * ULP)

    def gains(self, values: Floats) -> Floats:
        """The value of each choice."""
        return self.wins + self.mdp.means(values)

    def optimal(self, values: Floats) -> Bools:
        """The choices that are best for these values."""
        gains = self.gains(values)
        best = np.maximum.reduceat(gains, self.mdp.firsts[:-1])
        return gains >= best[self.mdp.owners] * (1 - _TIE)

    def only(self, kept: Bools) -> Bellman:
        """With some of the choices: at least one for each state."""
        choices = np.flatnonzero(kept)
        starts, places = self.mdp.transitions_of(choices)
        firsts = offsets(np.bincount(self.mdp.owners[choices]))
        mdp = Mdp(firsts, starts, self.mdp.targets[places], self.mdp.chances[places])
        return replace(self, mdp=mdp, wins=self.wins[choices], losses=self.losses[choices])

    def raise_lower(self, lower: Floats, tolerance: float, floor: float, sweeps: int) -> bool:
        """Sweep each block until no value rises by a share `tolerance` of itself plus `floor`, and
        say whether that came about. A lower bound stays one."""
        return self._swept(_raise_lower, lower, tolerance, floor, sweeps)

    def confirm_upper(self, guess: Floats, excess: float, sweeps: int) -> bool:
        """Raise values until a step would raise none: `guess` is then an upper bound. A value is
        raised by a share `excess` more than it needs, so that this is soon over."""
        guess.clip(_FLOOR, 1, out=guess)
        return self._swept(_confirm_upper, guess, excess, 0.0, sweeps)

    def _swept(
        self, kernel: Any, values: Floats, tolerance: float, floor: float, sweeps: int
    ) -> bool:
        work = _Sweeps(len(self.blocks) - 1, sweeps, tolerance, floor, np.zeros(1, np.int64))
        native.kernel(kernel)(self, values, work)
        return not work.ran_out[0]

    def is_lower(self, guess: Floats) -> bool:
        """Whether one step would lower none of its values, which makes it a lower bound."""
        best = np.maximum.reduceat(self.gains(guess), self.mdp.firsts[:-1])
        return bool((best * (1 - self.error) >= guess).all())


class _Sweeps(NamedTuple):
    blocks: int
    most: int  # for each block
    tolerance: float
    floor: float
    ran_out: Ints  # one flag


def best_choices(mdp: Mdp, gains: Floats) -> Ints:
    """For each state, the first of its choices with the greatest gain."""
    best = gains == np.maximum.reduceat(gains, mdp.firsts[:-1])[mdp.owners]
    return np.minimum.reduceat(np.where(best, np.arange(mdp.choices), mdp.choices), mdp.firsts[:-1])


def _to_and_fro(equations: Bellman, block: int, k: int, sweep: int) -> int:
    """Every other sweep of a block goes backward, so that values spread both ways."""
    if sweep % 2:
        return k
    return equations.blocks[block] + equations.blocks[block + 1] - 1 - k


def _raise_lower(equations: Bellman, values: Floats, work: _Sweeps) -> None:
    mdp, shrink = equations.mdp, 1 - equations.error
    for block in range(work.blocks):
        rising, left = True, work.most
        while rising and left:
            rising = False
            left -= 1
            for k in range(equations.blocks[block], equations.blocks[block + 1]):
                state = _to_and_fro(equations, block, k, left)
                best = 0.0
                for choice in range(mdp.firsts[state], mdp.firsts[state + 1]):
                    best = max(best, equations.wins[choice] + mean_after(mdp, choice, values))
                best *= shrink
                if best > values[state] and best > TINY:
                    rising |= best - values[state] > work.tolerance * (best + work.floor)
                    values[state] = best
        if rising:
            work.ran_out[0] = 1


def _most_change(equations: Bellman, values: Floats, state: int) -> float:
    """By how much one step can change a value, at most. As a sum of differences, its rounding
    vanishes where the values are level, so that a plateau does not creep upward."""
    mdp, own = equations.mdp, values[state]
    most = -1.0
    for choice in range(mdp.firsts[state], mdp.firsts[state + 1]):
        up, down = equations.wins[choice] * (1 - own), equations.losses[choice] * own
        change, size = up - down, up + down
        for k in range(mdp.starts[choice], mdp.starts[choice + 1]):
            term = mdp.chances[k] * (values[mdp.targets[k]] - own)
            change += term
            size += abs(term)
        most = max(most, change + equations.error * size)
    return most


def _greatest_successor(equations: Bellman, values: Floats, state: int) -> float:
    mdp, greatest = equations.mdp, 0.0
    for choice in range(mdp.firsts[state], mdp.firsts[state + 1]):
        if equations.wins[choice] > 0:
            return 1.0
        for k in range(mdp.starts[choice], mdp.starts[choice + 1]):
            greatest = max(greatest, values[mdp.targets[k]])
    return greatest


def _confirm_upper(equations: Bellman, values: Floats, work: _Sweeps) -> None:
    for block in range(work.blocks):
        rising, left = True, work.most
        while rising and left:
            rising = False
            left -= 1
            for k in range(equations.blocks[block], equations.blocks[block + 1]):
                state = _to_and_fro(equations, block, k, left)
                own, change = values[state], _most_change(equations, values, state)
                if change > 0 and own < 1:
                    rising = True
                    raised = own + change + own * max(work.tolerance, ULP)
                    values[state] = min(raised, _greatest_successor(equations, values, state))
        if rising:
            work.ran_out[0] = 1
            return
