"""What an abstraction and its solver work from."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from bddabs.abstraction.sampled.points import Distribution
from bddabs.core.files import require_writable
from bddabs.core.progress import Progress
from bddabs.core.resources import Resources
from bddabs.core.seeds import branch, root_seed
from bddabs.language.named_files import require_not_an_input
from bddabs.language.problem import Problem
from bddabs.plants import open_plant
from bddabs.plants.base import Plant
from bddabs.tasks.compiler import compile_task
from bddabs.tasks.task import Task


@dataclass(frozen=True)
class Job:
    problem: Problem
    task: Task
    plant: Plant
    resources: Resources
    given_seed: int
    distribution: Distribution | None = None  # of the points in a cell, if it is not uniform

    @property
    def progress(self) -> Progress:
        return self.resources.progress

    @property
    def seed(self) -> np.random.SeedSequence:
        """For the abstraction."""
        return branch(root_seed(self.given_seed), 0)

    @property
    def certificate_seed(self) -> np.random.SeedSequence:
        return branch(root_seed(self.given_seed), 1)


@contextmanager
def open_job(
    problem: Problem, resources: Resources, seed: int, distribution: Distribution | None = None
) -> Iterator[Job]:
    """Its plant is open until the `with` block ends."""
    root_seed(seed)
    for output in resources.outputs:
        require_not_an_input(output, problem.source)
    with resources.progress.stage("automaton"):
        task = compile_task(problem)
    with open_plant(problem, resources) as plant:
        for output in resources.outputs:
            require_writable(output, *plant.files())
        yield Job(problem, task, plant, resources, seed, distribution)
