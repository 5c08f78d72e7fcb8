"""A plant given as a Python function."""

from __future__ import annotations

import importlib.util
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import Place, SpecError, did_you_mean
from bddabs.language.problem import PythonFunction
from bddabs.plants.black_box.simulator import BadAnswer, Recipe, Simulator, checked


def load_function(path: Path, name: str, place: Place | None = None) -> tuple[Any, dict[str, Any]]:
    """Execute a user's file. Gives its function `name`, and all its globals."""
    module_name = f"bddabs_plant_{path.stem}"
    plan = importlib.util.spec_from_file_location(module_name, path)
    if plan is None or not path.is_file():
        hint = did_you_mean(path.name, (other.name for other in path.parent.glob("*.py")))
        raise SpecError(f"there is no Python file {path}{hint}", place)
    sys.modules[module_name] = importlib.util.module_from_spec(plan)
    names = vars(sys.modules[module_name])
    # Not through Python's bytecode cache, which misses a same-size edit within one second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), names)
    functions = {key: value for key, value in names.items() if callable(value)}
    if name not in functions:
        raise SpecError(
            f"{path.name} has no function '{name}'{did_you_mean(name, functions)}", place
        )
    return functions[name], names


class PythonSimulator(Simulator):
    def __init__(self, recipe: Recipe, target: PythonFunction) -> None:
        super().__init__(recipe)
        self._batched = target.batched
        self.function, self._globals = load_function(target.path, target.name, target.place)

    def restart(self, seed: int) -> None:
        """The file's own generators too: else every worker would draw the same numbers."""
        super().restart(seed)
        if not self.recipe.target.random:
            return
        for k, value in enumerate(list(self._globals.values())):
            if isinstance(value, np.random.Generator):
                value.bit_generator.state = type(value.bit_generator)([seed, k]).state
            elif isinstance(value, np.random.RandomState | random.Random):
                value.seed((seed + k + 1) % 2**32)

    def answer(self, rows: Floats) -> Floats:
        if not self._batched:
            return super().answer(rows)
        try:
            shape = len(rows), len(self.recipe.states)
            return checked(self.function(*self.recipe.split(rows)), shape).astype(np.float64)
        except (Exception, SystemExit) as error:
            failure = error
        if not isinstance(failure, BadAnswer) and (half := len(rows) // 2):
            self.answer(rows[:half])  # narrow it down to one row
            self.answer(rows[half:])
        raise self.failure(failure, rows) from failure
