"""Bounds on the solution of Bellman equations. Each holds under rounding, however far apart.

Iterating from 0 gives a lower bound. A little above it lies a guess, which is an upper bound once a
sweep raises none of its values. Where sweeps creep, as on a long random walk, states are eliminated
or policies solved for.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.progress import Progress
from bddabs.solvers.mdp.bellman import TINY, ULP, Bellman, best_choices
from bddabs.solvers.mdp.elimination import Elimination, is_worth_eliminating

_GUESS = 5e-8  # the relative gap that is tried for
_CLOSE = 4e-7  # and one that will do
_NOTHING = 1e-250  # a gap that no more work would close
_FIRST_SWEEPS = 250
_QUICK_ROUNDS, _ROUNDS = 3, 9
_POLICY_STEPS = 200
_CONTENDING = 1e-9  # a choice within this share of the best is not left out


class Bounds(NamedTuple):
    lower: Floats
    upper: Floats
    optimal: Bools  # choices: a policy that keeps to them attains `lower`


def bounds(equations: Bellman, watched: Ints, progress: Progress) -> Bounds:
    """A value's gap is relative to itself, or to the mean of the `watched` if that is more."""
    iteration = _Iteration(equations, watched, progress)
    found = iteration.sweep(range(_QUICK_ROUNDS))
    if not found and is_worth_eliminating(equations):
        found = iteration.tighten(_by_elimination(equations, progress))
    rounds = iter(range(_QUICK_ROUNDS, _ROUNDS))
    # Solving for policies is dear on a large model, so it waits until sweeps get nowhere.
    found = found or iteration.sweep(rounds, until_creeping=True) or iteration.by_policies()
    return found or iteration.sweep(rounds) or iteration.so_far()


class _Iteration:
    """Each method gives bounds if they are close, and else keeps what it found."""

    def __init__(self, equations: Bellman, watched: Ints, progress: Progress) -> None:
        self._equations = equations
        self._watched = watched
        self._progress = progress
        self._lower = np.zeros(equations.mdp.states)
        self._upper = np.ones(equations.mdp.states)
        self._tolerance = _GUESS / 100

    @property
    def _scale(self) -> float:
        return float(self._lower[self._watched].mean()) if len(self._watched) else 1.0

    def so_far(self) -> Bounds:
        return Bounds(self._lower, self._upper, self._equations.optimal(self._lower))

    def _are_close(self, lower: Floats, upper: Floats) -> bool:
        return bool((upper - lower <= _CLOSE * np.maximum(lower, self._scale) + _NOTHING).all())

    def _if_close(self) -> Bounds | None:
        return self.so_far() if self._are_close(self._lower, self._upper) else None

    def tighten(self, found: Bounds | None) -> Bounds | None:
        if found is None:
            return None
        np.maximum(self._lower, found.lower, out=self._lower)
        np.minimum(self._upper, found.upper, out=self._upper)
        return found if self._are_close(found.lower, found.upper) else None

    def _confirm(self, guess: Floats, excess: float, sweeps: int) -> None:
        if self._equations.confirm_upper(guess, excess, sweeps):
            np.minimum(self._upper, guess, out=self._upper)

    def sweep(self, rounds: Iterable[int], *, until_creeping: bool = False) -> Bounds | None:
        for number in rounds:
            self._progress.advance(number)
            sweeps, lower = _FIRST_SWEEPS << number, self._lower
            if not number:  # so that the watched states have a size
                self._equations.raise_lower(lower, 1e-2, 0.0, 8)
            if self._equations.raise_lower(lower, self._tolerance, self._scale, sweeps):
                guess = lower + _GUESS * np.maximum(lower, self._scale)
                self._confirm(guess, self._tolerance / 10, sweeps)
                if found := self._if_close():
                    return found
                self._tolerance = max(self._tolerance / 1000, ULP)
            elif until_creeping:
                break
        return None

    def by_policies(self) -> Bounds | None:
        """Policy iteration only proposes: its results are checked like any guess."""
        equations = self._equations
        estimate = self._improved(self._lower, np.zeros_like(self._lower))
        margin = 2 * equations.error * estimate
        below = self._improved(estimate, -margin)
        if equations.is_lower(below):
            np.maximum(self._lower, below, out=self._lower)
        self._confirm(self._improved(estimate, margin), 0.0, _FIRST_SWEEPS)
        return self._if_close() or self.tighten(self._among_the_best(estimate))

    def _improved(self, values: Floats, bonus: Floats) -> Floats:
        """About the solution, if each visit to a state also paid its `bonus`."""
        from scipy.sparse import csc_array, csr_array, eye_array
        from scipy.sparse.linalg import splu

        equations, mdp = self._equations, self._equations.mdp
        chosen = best_choices(mdp, equations.gains(values))
        for step in range(_POLICY_STEPS):
            self._progress.advance(step)
            starts, places = mdp.transitions_of(chosen)
            chain = csr_array((mdp.chances[places], mdp.targets[places], starts), (mdp.states,) * 2)
            try:
                solver = splu(csc_array(eye_array(mdp.states) - chain))
            except RuntimeError:  # singular in doubles: the policy takes too long to end
                break
            paid = equations.wins[chosen] + bonus
            solved = solver.solve(paid)
            solved += solver.solve(paid + chain @ solved - solved)
            values = np.nan_to_num(solved).clip(0, 1)
            gains = equations.gains(values)
            best = best_choices(mdp, gains)
            if not (better := gains[best] > gains[chosen] * (1 + equations.error)).any():
                break
            chosen = np.where(better, best, chosen)
        return values

    def _among_the_best(self, estimate: Floats) -> Bounds | None:
        """Solve without the choices that look worse, and then show that they are."""
        equations, owners = self._equations, self._equations.mdp.owners
        gains = equations.gains(estimate)
        kept = gains >= gains[best_choices(equations.mdp, gains)][owners] * (1 - _CONTENDING)
        fewer = equations.only(kept)
        if kept.all() or not is_worth_eliminating(fewer):
            return None
        if (found := _by_elimination(fewer, self._progress)) is None:
            return None
        worse = equations.gains(found.upper) * (1 + equations.error) <= found.lower[owners]
        optimal = kept.copy()
        optimal[kept] = found.optimal
        return Bounds(found.lower, found.upper if (kept | worse).all() else self._upper, optimal)


def _by_elimination(equations: Bellman, progress: Progress) -> Bounds | None:
    elimination = Elimination(equations, progress)
    if (rest := elimination.rest) is None:
        return None
    found = Bounds(np.zeros(0), np.zeros(0), np.zeros(0, bool))
    if rest.mdp.states:
        iteration = _Iteration(rest, np.zeros(1, np.int64), progress)
        found = (
            iteration.sweep(range(_QUICK_ROUNDS)) or iteration.by_policies() or iteration.so_far()
        )
    optimal = np.ones(equations.mdp.choices, bool)
    optimal[elimination.kept[equations.mdp.owners]] = found.optimal
    lower = elimination.everywhere(found.lower) * (1 - elimination.error)
    upper = elimination.everywhere(found.upper) * (1 + elimination.error) + TINY
    return Bounds(np.where(lower > TINY, lower, 0), np.minimum(upper, 1), optimal)
