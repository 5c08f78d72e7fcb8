"""Plants, all behind the batched `step` of `base.Plant`.

`equations` are compiled. A `black_box` sends batches to a simulator. `logs` can only be read.
"""

from __future__ import annotations

from bddabs.core.resources import INLINE, Resources
from bddabs.language.problem import Equations, Log, Problem
from bddabs.plants.base import Plant
from bddabs.plants.equations import EquationPlant
from bddabs.plants.logs.plant import LoggedPlant


def open_plant(problem: Problem, resources: Resources | None = None) -> Plant:
    """Use it in a `with` block. Without `resources`, a black box runs in this process."""
    resources = resources or Resources.of(scheduler=INLINE)
    match problem.plant:
        case Equations():
            return EquationPlant(problem, problem.plant)
        case Log():
            return LoggedPlant(problem, problem.plant)
    from bddabs.plants.black_box.plant import BlackBox

    with resources.progress.stage("compile"):
        return BlackBox(problem, problem.plant, resources)
