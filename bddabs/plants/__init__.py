"""Plants, all behind the batched `step` of `base.Plant`. One file for each kind."""

from __future__ import annotations

from bddabs.language.problem import Ode, Problem, PythonFunction
from bddabs.plants.base import Plant
from bddabs.plants.equations import EquationPlant
from bddabs.plants.python import PythonPlant


def open_plant(problem: Problem) -> Plant:
    if isinstance(problem.plant, PythonFunction):
        return PythonPlant(problem, problem.plant)
    return EquationPlant(problem, problem.plant)


def integrator_steps(problem: Problem) -> tuple[int, int]:
    """Steps a period: for sampling, and where the flow is taken as exact."""
    if not isinstance(problem.plant, Ode):
        return 1, 1
    if problem.plant.steps:
        return problem.plant.steps, problem.plant.steps
    plant = EquationPlant(problem, problem.plant)
    return plant.steps, plant.finer().steps
