"""The states of an ODE that act on an axis so weakly that they can count as disturbances."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.language.problem import Disturbance, Problem
from bddabs.space.derivatives import derivatives
from bddabs.space.expressions import Expr, constant
from bddabs.space.intervals import Interval, enclose
from bddabs.space.periodic import on_the_circle

_NEGLIGIBLE = 0.1  # of a cell: by how much all of an axis's far states may widen its successors
_GUESSES, _ROOM = 8, 1.1


def weak_couplings(
    problem: Problem,
) -> tuple[list[frozenset[Expr]], dict[Expr, Disturbance]] | None:
    """For each axis its far states, and for each state a proved bound on its path in a hold.

    Only the bounds bear on the proof. The choice rests on an estimate.
    """
    equations, grid = problem.equations, problem.grid
    if not (equations and equations.period and problem.proves) or problem.growth:
        return None
    time, rates = equations.period * problem.holds[-1], on_the_circle(grid, equations.sides)
    if (paths := _paths(problem, rates, time)) is None:
        return None
    slopes = [slope for x in grid.variables for slope in derivatives(rates, x)]
    pulls = np.abs(_bounds(problem, slopes, paths)).max(axis=1).reshape(len(rates), -1).T
    if not np.isfinite(pulls).all():
        return None
    np.fill_diagonal(pulls, 0)
    steps = 64
    gains = np.linalg.matrix_power(np.eye(len(rates)) + pulls * time / steps, steps)
    widenings = gains * np.ptp(paths, axis=1) / grid.pitches[:, None]
    np.fill_diagonal(widenings, np.inf)
    far = []
    for widening in widenings:
        order = np.argsort(widening, kind="stable")
        far.append(
            frozenset(grid.variables[j] for j in order[widening[order].cumsum() < _NEGLIGIBLE])
        )
    bounds = {a.variable: Disturbance(a.name, *ends) for a, ends in zip(grid.axes, paths.tolist())}
    return far, bounds


def _paths(problem: Problem, rates: Sequence[Expr], time: float) -> Floats | None:
    """A box that no solution from the domain leaves within `time`, by Picard's argument."""
    axes = problem.grid.axes
    domain = np.array(
        [[a.low - a.error - a.pitch / 100, a.high + a.error + a.pitch / 100] for a in axes]
    )
    guess = domain
    for _ in range(_GUESSES):
        speeds = _bounds(problem, rates, guess)
        moves = time * np.column_stack([speeds[:, 0].clip(max=0), speeds[:, 1].clip(min=0)])
        if ((domain + moves - guess) * [1, -1] > 0).all():
            return guess
        guess = domain + _ROOM * moves + np.outer(problem.grid.pitches, [-0.01, 0.01])
    return None


def _bounds(problem: Problem, formulas: Sequence[Expr], states: Floats) -> Floats:
    ranges = itertools.chain(
        zip(problem.grid.variables, states.tolist()),
        ((u.variable, (u.values[0], u.values[-1])) for u in problem.inputs.axes),
        ((d.variable, (d.low, d.high)) for d in problem.disturbances),
    )
    box = {x: Interval(*map(constant, ends)) for x, ends in ranges}
    return np.array([[end.value for end in ends] for ends in enclose(formulas, box, real=True)])
