"""Plants, all behind the batched `step` of `base.Plant`. One file for each kind.

Equations are compiled. A `black_box` sends batches to a simulator (`python`, `gym`, `fmu`) in
`workers`. A `log` cannot be stepped, and is only read.
"""

from __future__ import annotations

from bddabs.core.errors import UsageError
from bddabs.core.resources import INLINE, Resources
from bddabs.language.problem import Log, Ode, Opaque, Problem
from bddabs.plants.base import Plant
from bddabs.plants.black_box.plant import BlackBox
from bddabs.plants.equations import EquationPlant


def open_plant(problem: Problem, resources: Resources | None = None) -> Plant:
    """Close it after use. Without `resources`, a black box runs in this process."""
    if isinstance(problem.plant, Log):
        raise UsageError("a log cannot be simulated; use a spec whose plant can be")
    if isinstance(problem.plant, Opaque):
        return BlackBox(problem, problem.plant, resources or Resources.of(scheduler=INLINE))
    return EquationPlant(problem, problem.plant)


def integrator_steps(problem: Problem) -> tuple[int, int]:
    """Steps a period: for sampling, and where the flow is taken as exact."""
    if not isinstance(problem.plant, Ode):
        return 1, 1
    if problem.plant.steps:
        return problem.plant.steps, problem.plant.steps
    plant = EquationPlant(problem, problem.plant)
    return plant.steps, plant.finer().steps
