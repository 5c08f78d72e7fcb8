"""Plants, all behind the batched `step` of `base.Plant`. One file for each kind."""

from __future__ import annotations

from bddabs.language.problem import Problem, PythonFunction
from bddabs.plants.base import Plant
from bddabs.plants.equations import EquationPlant
from bddabs.plants.python import PythonPlant


def open_plant(problem: Problem) -> Plant:
    if isinstance(problem.plant, PythonFunction):
        return PythonPlant(problem.plant, problem.grid, problem.inputs)
    return EquationPlant(problem, problem.plant)
