"""Value iteration with sound bounds, on equations x = max(b + P x) that have one solution.

Iterating from 0 gives a lower bound. A little above it lies a guess, which is an upper bound once a
sweep raises none of its values.
"""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np

from bddabs.abstraction.mdp import Mdp
from bddabs.core.arrays import Floats, Ints
from bddabs.core.progress import Progress
from bddabs.kernels import native

GAP = 1e-7

_ROUNDING = 1e-15  # of one sweep
_FIRST_SWEEPS, _ROUNDS = 250, 9
_SOLVE_FROM_ROUND, _POLICY_STEPS = 3, 200


class Equations(NamedTuple):
    """The chances of a choice add up to less than 1, and it gains `constants` at once. The states
    of a block depend on each other and on earlier blocks alone."""

    mdp: Mdp
    constants: Floats
    blocks: Ints  # where each begins

    def sweep(self, values: Floats, tolerance: float, sweeps: int) -> bool:
        """Update each block in turn until no value rises by more than `tolerance`, if it can."""
        mdp, settings = self.mdp, np.array([tolerance, 0.0])
        arrays = mdp.firsts, mdp.starts, mdp.targets, mdp.chances, self.constants
        native.kernel(_sweep)(*arrays, self.blocks, len(self.blocks) - 1, values, sweeps, settings)
        return not settings[1]

    def gains(self, values: Floats) -> Floats:
        """The value of each choice."""
        gains, mdp = self.constants.copy(), self.mdp
        native.kernel(_add_means)(mdp.starts, mdp.targets, mdp.chances, mdp.choices, values, gains)
        return gains


def best_choices(mdp: Mdp, gains: Floats) -> Ints:
    """For each state, the first of its choices with the greatest gain."""
    best = gains == np.maximum.reduceat(gains, mdp.firsts[:-1])[mdp.owners]
    return np.minimum.reduceat(np.where(best, np.arange(mdp.choices), mdp.choices), mdp.firsts[:-1])


def bounds(equations: Equations, progress: Progress) -> tuple[Floats, Floats]:
    """About `GAP` apart. If the work runs out first, the upper bound is 1."""
    lower, tolerance = np.zeros(equations.mdp.states), GAP / 100
    for number in range(_ROUNDS):
        progress.advance(number)
        sweeps = _FIRST_SWEEPS << number
        if not equations.sweep(lower, tolerance, sweeps):
            if number < _SOLVE_FROM_ROUND:
                continue
            _improve_policies(equations, lower, progress)
        upper = np.minimum(lower + GAP / 2, 1)
        if equations.sweep(upper, _ROUNDING, sweeps // 8) and (upper - lower <= GAP).all():
            return lower, np.clip(upper, lower, 1)
        tolerance = max(tolerance / 1000, _ROUNDING / 4)
    return lower, np.ones_like(lower)


def _improve_policies(equations: Equations, lower: Floats, progress: Progress) -> None:
    """Where sweeps creep, as on a long random walk: any policy's own value is a lower bound too."""
    from scipy.sparse import csr_array, eye_array
    from scipy.sparse.linalg import spsolve

    mdp = equations.mdp
    for step in range(_POLICY_STEPS):
        progress.advance(step)
        chosen = best_choices(mdp, equations.gains(lower))
        starts, places = mdp.transitions_of(chosen)
        chain = csr_array((mdp.chances[places], mdp.targets[places], starts), (mdp.states,) * 2)
        with warnings.catch_warnings(action="ignore"):
            values, waits = (
                spsolve(
                    eye_array(mdp.states) - chain,
                    np.column_stack([equations.constants[chosen], np.ones(mdp.states)]),
                )
                .reshape(-1, 2)
                .T
            )
        # A policy that takes very long to end makes the solution inexact.
        if (
            not (waits.min() > 0 and waits.max() * _ROUNDING < GAP)
            or (values - lower).max() < _ROUNDING * 100
        ):
            return
        np.maximum(lower, values.clip(0, 1), out=lower)


def _mean(starts: Ints, targets: Ints, chances: Floats, choice: int, values: Floats) -> float:
    total = 0.0
    for k in range(starts[choice], starts[choice + 1]):
        total += chances[k] * values[targets[k]]
    return total


def _add_means(
    starts: Ints, targets: Ints, chances: Floats, choices: int, values: Floats, gains: Floats
) -> None:
    for choice in range(choices):
        gains[choice] += _mean(starts, targets, chances, choice, values)


def _sweep(
    firsts: Ints, starts: Ints, targets: Ints, chances: Floats, constants: Floats, blocks: Ints,
    count: int, values: Floats, sweeps: int, settings: Floats,
) -> None:  # fmt: skip
    """`settings` has the tolerance, and is told whether a block ran out of sweeps."""
    for block in range(count):
        rise, left = 1.0, sweeps
        while rise > settings[0] and left:
            rise, left = 0.0, left - 1
            for state in range(blocks[block], blocks[block + 1]):
                best = 0.0
                for c in range(firsts[state], firsts[state + 1]):
                    best = max(best, constants[c] + _mean(starts, targets, chances, c, values))
                rise, values[state] = max(rise, best - values[state]), best
        if rise > settings[0]:
            settings[1] = 1.0
