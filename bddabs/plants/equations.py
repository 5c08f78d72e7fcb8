"""A plant given as an ODE or a map, compiled."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import LimitError
from bddabs.kernels import native
from bddabs.kernels.blocks import CLEAR, CLOSE, HIT, move_batch
from bddabs.kernels.program import STEPS, Program, new_block
from bddabs.language.problem import Map, Ode, Problem
from bddabs.plants.base import Plant, random_steps
from bddabs.plants.runge_kutta import Step, runge_kutta
from bddabs.space.expressions import (
    Evaluator,
    Expr,
    all_of,
    invariant_parts,
    spelled_out,
    substitute,
    variable,
    where,
)
from bddabs.space.periodic import on_the_circle
from bddabs.space.regions import verdict

FLAG = variable("path flag")

_PROBES = 512
_FINER = 4


class EquationPlant(Plant):
    def __init__(self, problem: Problem, equations: Ode | Map) -> None:
        self._grid = grid = problem.grid
        self._inputs = problem.inputs
        self._problem = problem
        self._drawn = [*grid.variables, *(d.variable for d in problem.disturbances)]
        if isinstance(equations, Map):
            updates = dict(zip(grid.variables, equations.sides))
        else:
            rates = on_the_circle(grid, equations.sides)
            step = runge_kutta(grid.variables, rates, equations.period / STEPS)
            updates = dict(zip(grid.variables, step.end))
            if problem.checks_path:
                updates[FLAG] = _flag(problem, step)
        self._updates = list(updates.values())
        held = invariant_parts(self._updates, problem.inputs.variables)
        self._hold = Evaluator(problem.inputs.variables, held)
        self.held = self._held_for(problem.inputs.table)
        self.program = Program([*self._drawn, FLAG, *held], updates)
        self._move = native.kernel(move_batch)
        self.steps = self._enough_steps = 1
        self._error: float | None = None
        if isinstance(equations, Ode):
            self._choose_steps(equations)

    def blocks(self, rows: int = 0) -> tuple[Floats, Floats]:
        """The `block` and `spare` of `blocks.move`."""
        return new_block(max(rows, self.program.rows)), new_block(2 * len(self._drawn) + 1)

    def step(
        self, states: Floats, inputs: Ints, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Bools]:
        return self._moved(states, inputs, self.held)

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Bools]:
        return self._moved(states, np.arange(states.shape[1]), self._held_for(values))

    def _held_for(self, values: Floats) -> Floats:
        """For each column of input values, a row of the terms that depend on inputs alone."""
        terms = self._hold(*values)
        return np.array(terms, float).reshape(len(terms), values.shape[1]).T.copy()

    def _moved(self, states: Floats, inputs: Ints, held: Floats) -> tuple[Floats, Bools]:
        axes, count = states.shape
        after = np.empty((axes + 1, count))
        self._move(
            self.program.kernel, self.program.constants, self.steps, axes, *self.blocks(),
            np.ascontiguousarray(states), count, inputs, held, held.shape[1], after,
        )  # fmt: skip
        return after[: len(self._grid.axes)], after[-1] != CLEAR

    def identity(self) -> object:
        return self.steps, spelled_out(self._updates)

    def finer(self) -> EquationPlant:
        if self._error is None:
            return self
        return self._with_steps(_FINER * max(self.steps, self._enough_steps))

    def facts(self) -> dict[str, Any]:
        if self._error is None:
            return {}
        error = self._error if np.isfinite(self._error) else None
        return {"steps": self.steps, "error_in_cells": error, "finer_steps": self.finer().steps}

    def _with_steps(self, steps: int) -> EquationPlant:
        twin = copy.copy(self)
        twin.steps = steps
        return twin

    def _choose_steps(self, ode: Ode) -> None:
        """Take the fewest steps whose error on random probes is far below a cell."""
        grid, (points, inputs) = self._grid, random_steps(self._problem, _PROBES)
        exact = self._with_steps(_FINER * limits.INTEGRATOR_STEPS).step(points, inputs)[0]
        kept = grid.locate(exact) >= 0
        if not np.isfinite(exact).all(axis=0).any():  # unstable, unless the rates are undefined
            rates = Evaluator([*self._drawn, *self._inputs.variables], ode.sides)
            kept[:] = np.isfinite(rates(*points, *self._inputs.table[:, inputs])).all(axis=0)
        points, inputs, exact = points[:, kept], inputs[kept], exact[:, kept]
        pitches = np.array([[axis.pitch] for axis in grid.axes])

        def error(steps: int) -> float:
            end = self._with_steps(steps).step(points, inputs)[0]
            with np.errstate(all="ignore"):
                return float(np.max(np.abs(end - exact) / pitches, initial=0))

        counts = [1 << k for k in range(limits.INTEGRATOR_STEPS.bit_length())]
        # A switching right-hand side converges slowly, so many steps get a looser target.
        enough = next((k for k in counts if error(k) <= (1e-3 if k <= 16 else 1e-2)), None)
        if not (steps := ode.steps or enough):
            raise LimitError(
                f"{counts[-1]:,} steps a period do not bring the integrator's error far below a "
                "cell: the ODE is stiff or switches fast. Shorten the period, or accept the error "
                "by writing 'steps K' after it."
            )
        self.steps, self._enough_steps, self._error = steps, enough or steps, error(steps)


def _flag(problem: Problem, step: Step) -> Expr:
    """The path's flag after one more integrator step."""
    grid = problem.grid
    bounded = [axis for axis in grid.axes if not axis.periodic]
    safe = all_of(axis.contains(axis.variable) for axis in bounded) & ~problem.unsafe
    periodic = [axis for axis in grid.axes if axis.periodic]
    clear = verdict(safe, dict(zip(grid.variables, step.path)), periodic).holds
    end = {axis.variable: axis.wrap(x) for axis, x in zip(grid.axes, step.end)}
    return where(substitute([safe], end)[0] & (FLAG < HIT), where(clear, FLAG, CLOSE), HIT)
