"""A plant given as a Python function."""

from __future__ import annotations

import importlib.util
import sys
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from bddabs.errors import PlantError, SpecError, did_you_mean
from bddabs.language.problem import PythonFunction
from bddabs.native import Bools, Floats, Ints
from bddabs.plants.base import Plant
from bddabs.space.grid import Grid, Inputs, describe


class _BadAnswer(Exception):
    pass


class PythonPlant(Plant):
    def __init__(self, target: PythonFunction, grid: Grid, inputs: Inputs) -> None:
        self._target = target
        self._grid = grid
        self._inputs = inputs
        self._function = _load(target)

    def step(self, states: Floats, inputs: Ints) -> tuple[Floats, Bools]:
        x, u = states.T, self._inputs.table[:, inputs].T
        with np.errstate(all="ignore"):  # NaN is an answer, and is counted
            after = self._together(x, u) if self._target.batched else self._one_by_one(x, u)
        return np.ascontiguousarray(after.T), np.zeros(len(inputs), bool)

    def _one_by_one(self, x: Floats, u: Floats) -> Floats:
        after = np.empty(x.shape)
        function, shape, row = self._function, x.shape[1:], 0
        try:
            # Copies, since a plant may write to its arguments.
            for row, (state, value) in enumerate(zip(x.copy(), u.copy())):
                after[row] = _checked(function(state, value), shape)
        except (Exception, SystemExit) as error:
            raise self._failure(error, x[row], u[row]) from error
        return after

    def _together(self, x: Floats, u: Floats) -> Floats:
        try:
            return _checked(self._function(x.copy(), u.copy()), x.shape).astype(np.float64)
        except (Exception, SystemExit) as error:
            failure = error
        if not isinstance(failure, _BadAnswer) and len(x) > 1:
            half = len(x) // 2  # narrow the error down to one row
            self._together(x[:half], u[:half])
            self._together(x[half:], u[half:])
        raise self._failure(failure, x[0], u[0], len(x)) from failure

    def _failure(self, error: BaseException, x: Floats, u: Floats, batch: int = 1) -> PlantError:
        where = "at" if batch == 1 else f"on a batch of {batch} that begins with"
        return PlantError(
            f"the plant {self._target.path.name}:{self._target.name} failed {where} the state "
            f"{describe(self._grid.names, x)} and the input {describe(self._inputs.names, u)}: "
            f"{error if isinstance(error, _BadAnswer) else _own_words(error, self._target)}"
        )


def _checked(answer: Any, shape: tuple[int, ...]) -> Any:
    array = np.asarray(answer)
    if array.dtype.kind not in "fiub":
        raise _BadAnswer(f"it returned {answer!r:.80}, not real numbers")
    if array.shape != shape:
        if shape[-1] == 1 and array.shape == shape[:-1]:
            return array[..., None]
        raise _BadAnswer(f"it returned shape {array.shape}, but the next state has shape {shape}")
    return array


def _own_words(error: BaseException, target: PythonFunction) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(target.path)]
    place = f" ({target.path.name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{place}"


def _load(target: PythonFunction) -> Callable[[Floats, Floats], Any]:
    name = f"bddabs_plant_{target.path.stem}"
    recipe = importlib.util.spec_from_file_location(name, target.path)
    if recipe is None or not target.path.is_file():
        hint = did_you_mean(target.path.name, (p.name for p in target.path.parent.glob("*.py")))
        raise SpecError(f"there is no Python file {target.path}{hint}", target.place)
    module = sys.modules[name] = importlib.util.module_from_spec(recipe)
    if str(target.path.parent) not in sys.path:
        sys.path.append(str(target.path.parent))  # for the modules beside it
    try:
        # Not through Python's bytecode cache, which misses a same-size edit within one second.
        exec(
            compile(target.path.read_bytes(), target.path, "exec", dont_inherit=True), vars(module)
        )
    except (Exception, SystemExit) as error:
        raise PlantError(f"cannot load {target.path}: {_own_words(error, target)}") from error
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if target.name not in functions:
        hint = did_you_mean(target.name, functions)
        raise SpecError(f"{target.path.name} has no function '{target.name}'{hint}", target.place)
    return functions[target.name]
