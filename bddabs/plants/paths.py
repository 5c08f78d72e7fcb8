"""Flags that follow what an ODE's path touches between two samples."""

from __future__ import annotations

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.kernels.blocks import CLEAR, CLOSE, HIT
from bddabs.language.problem import Problem
from bddabs.plants.base import Moved
from bddabs.plants.runge_kutta import Step
from bddabs.space.expressions import Expr, all_of, substitute, variable, where
from bddabs.space.paving import without_seams
from bddabs.space.regions import verdict

FLAG = variable("path flag")  # for the domain and the unsafe set


def flags_of(problem: Problem) -> list[Expr]:
    """`FLAG`, and then one for each of the task's path conditions."""
    conditions = problem.requirement.path_conditions
    return [FLAG, *(variable(f"path flag {j}") for j in range(len(conditions)))]


def flags_after(problem: Problem, step: Step) -> dict[Expr, Expr]:
    """Each flag after one more integrator step."""
    if not problem.checks_path:
        return {}
    grid = problem.grid
    periodic = [axis for axis in grid.axes if axis.periodic]
    inside = all_of(axis.contains(axis.variable) for axis in grid.axes if not axis.periodic)
    conditions = [inside & ~problem.unsafe]
    conditions += [without_seams(c, grid) for c in problem.requirement.path_conditions.values()]
    end = {axis.variable: axis.wrap(x) for axis, x in zip(grid.axes, step.end)}
    begin = {axis.variable: axis.wrap(axis.variable) for axis in periodic}

    def after(flag: Expr, condition: Expr) -> Expr:
        clear = verdict(condition, dict(zip(grid.variables, step.path)), periodic).holds
        never_hit = substitute([condition], end)[0] & (flag < HIT)
        if flag is not FLAG:  # many paths begin outside such a condition, and need no closer look
            never_hit &= substitute([condition], begin)[0]
        return where(never_hit, where(clear, flag, CLOSE), HIT)

    return {flag: after(flag, c) for flag, c in zip(flags_of(problem), conditions)}


def with_flags(states: Floats, flags: Floats) -> Moved:
    touched = np.zeros(states.shape[1], np.int64)
    for j, row in enumerate(flags[1:]):
        touched[row != CLEAR] |= 1 << j
    return Moved(states, flags[0] != CLEAR, touched)
