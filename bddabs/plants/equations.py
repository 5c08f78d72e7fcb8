"""A plant given as an ODE or a map. It is compiled when it is first stepped."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import LimitError
from bddabs.kernels import native
from bddabs.kernels.blocks import Batch, Mover, move_batch
from bddabs.kernels.program import STEPS, Program, new_block
from bddabs.language.problem import Equations, Problem
from bddabs.plants.adaptive import AdaptivePlant, changes_slowly
from bddabs.plants.base import Moved, Plant, random_steps
from bddabs.plants.paths import flags_after, flags_of, with_flags
from bddabs.plants.runge_kutta import runge_kutta
from bddabs.space.expressions import Evaluator, invariant_parts, spelled_out, walk
from bddabs.space.periodic import on_the_circle

_PROBES = 512
_FINER = 4


class _Compiled:
    """One integrator step, or one step of a map."""

    def __init__(self, problem: Problem, equations: Equations) -> None:
        grid = problem.grid
        if equations.period:
            rates = on_the_circle(grid, equations.sides)
            step = runge_kutta(grid.variables, rates, equations.period / STEPS)
            updates = dict(zip(grid.variables, step.end)) | flags_after(problem, step)
        else:
            sides = on_the_circle(grid, equations.sides) if grid.blurs_a_seam else equations.sides
            updates = dict(zip(grid.variables, sides))
        self.sides = list(updates.values())
        limits.require(
            len(walk(self.sides)),
            limits.KERNEL_OPERATIONS,
            "operations in one step of the plant",
            "Simplify the equations and regions, or use 'plant python'.",
        )
        self._states = [*grid.variables, *(d.variable for d in problem.disturbances)]
        self._flags = flags_of(problem)
        held = invariant_parts(self.sides, problem.inputs.variables)
        self._hold = Evaluator(problem.inputs.variables, held)
        self.held = self.held_for(problem.inputs.table)
        self._program = Program([*self._states, *self._flags, *held], updates)
        self._move = native.kernel(move_batch)
        self._axes = len(grid.axes)

    def held_for(self, values: Floats) -> Floats:
        """For each column of input values, a row of the terms that depend on inputs alone."""
        terms = self._hold(*values)
        return np.array(terms, float).reshape(len(terms), values.shape[1]).T.copy()

    def mover(self, steps: int, held: Floats) -> Mover:
        states, flags = len(self._states), len(self._flags)
        blocks = new_block(self._program.rows), new_block(2 * states + flags)
        return Mover(self._program, steps, states, flags, held, held.shape[1], *blocks)

    def moved(self, steps: int, states: Floats, inputs: Ints, held: Floats) -> Moved:
        rows, count = states.shape
        after = np.empty((rows + len(self._flags), count))
        batch = Batch(np.ascontiguousarray(states), inputs, count, after)
        self._move(self.mover(steps, held), batch)
        return with_flags(after[: self._axes], after[rows:])


class _Steps(NamedTuple):
    """Integrator steps in a period."""

    used: int
    enough: int
    error: float  # of those that are used, in cells


class EquationPlant(Plant):
    def __init__(self, problem: Problem, equations: Equations) -> None:
        super().__init__(problem)
        self._equations = equations

    @cached_property
    def _code(self) -> _Compiled:
        return _Compiled(self.problem, self._equations)

    @cached_property
    def _steps(self) -> _Steps:
        return self._fewest_steps() if self._equations.is_ode else _Steps(1, 1, 0.0)

    @property
    def steps(self) -> int:
        return self._equations.steps or self._steps.used

    @property
    def exact_steps(self) -> int:
        return self._equations.steps or self._finer_steps

    @property
    def _finer_steps(self) -> int:
        return _FINER * max(self._steps[:2]) if self._equations.is_ode else 1

    def step(self, states: Floats, inputs: Ints, rng: np.random.Generator | None = None) -> Moved:
        return self._code.moved(self._steps.used, states, inputs, self._code.held)

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> Moved:
        each_its_own = np.arange(states.shape[1])
        return self._code.moved(self._steps.used, states, each_its_own, self._code.held_for(values))

    def compiled(self) -> Mover:
        return self._code.mover(self._steps.used, self._code.held)

    def identity(self) -> object:
        return self._steps.used, spelled_out(self._code.sides)

    @cached_property
    def _is_smooth(self) -> bool:
        return changes_slowly(self.problem, self._equations, self._finer_steps)

    def finer(self) -> Plant:
        if self._equations.is_ode and not self._is_smooth:
            return AdaptivePlant(self.problem, self._equations, self._steps.used)
        twin = EquationPlant(self.problem, self._equations)
        twin._code = self._code
        twin._steps = self._steps._replace(used=self._finer_steps)
        return twin

    def facts(self) -> dict[str, Any]:
        if not self._equations.is_ode:
            return {}
        return {
            "steps": self._steps.used,
            "error_in_cells": self._steps.error if math.isfinite(self._steps.error) else None,
            "finer_steps": self._finer_steps if self._is_smooth else None,
        }

    def _fewest_steps(self) -> _Steps:
        """Take the fewest steps whose error on random probes is far below a cell."""
        problem, code = self.problem, self._code
        points, inputs = random_steps(problem, _PROBES)
        exact = code.moved(_FINER * limits.INTEGRATOR_STEPS, points, inputs, code.held).states
        kept = problem.grid.locate(exact) >= 0
        if not np.isfinite(exact).all(axis=0).any():  # unstable, unless the rates are undefined
            drawn = [*problem.grid.variables, *(d.variable for d in problem.disturbances)]
            rates = Evaluator([*drawn, *problem.inputs.variables], self._equations.sides)
            kept[:] = np.isfinite(rates(*points, *problem.inputs.table[:, inputs])).all(axis=0)
        points, inputs, exact = points[:, kept], inputs[kept], exact[:, kept]

        def error(steps: int) -> float:
            end = code.moved(steps, points, inputs, code.held).states
            with np.errstate(all="ignore"):
                return float(np.max(np.abs(end - exact) / problem.grid.pitches[:, None], initial=0))

        counts = [1 << k for k in range(limits.INTEGRATOR_STEPS.bit_length())]
        # A switching right-hand side converges slowly, so many steps get a looser target.
        enough = next((k for k in counts if error(k) <= (1e-3 if k <= 16 else 1e-2)), None)
        if not (steps := self._equations.steps or enough):
            raise LimitError(
                f"{counts[-1]:,} steps a period do not bring the integrator's error far below a "
                "cell: the ODE is stiff or switches fast. Shorten the period, or accept the error "
                "by writing 'steps K' after it."
            )
        return _Steps(steps, enough or steps, error(steps))
