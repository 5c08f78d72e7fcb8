"""A plant given as a Python function."""

from __future__ import annotations

import importlib.util
import sys
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from bddabs.errors import PlantError, SpecError, did_you_mean
from bddabs.language.problem import Problem, PythonFunction
from bddabs.native import Bools, Floats, Ints
from bddabs.plants.base import Plant
from bddabs.space.grid import describe


class _BadAnswer(Exception):
    pass


class PythonPlant(Plant):
    """Calls `step(x, u)`, or `step(x, u, d)` if the spec has disturbances."""

    def __init__(self, problem: Problem, target: PythonFunction) -> None:
        self._target = target
        self._problem = problem
        self._function = _load(target)

    def step(self, states: Floats, inputs: Ints) -> tuple[Floats, Bools]:
        x, d = np.hsplit(states.T, [len(self._problem.grid.axes)])
        u = self._problem.inputs.table[:, inputs].T
        arguments = [x, u, d] if self._problem.disturbances else [x, u]
        with np.errstate(all="ignore"):  # NaN is an answer, and is counted
            after = (self._together if self._target.batched else self._one_by_one)(arguments)
        return np.ascontiguousarray(after.T), np.zeros(len(inputs), bool)

    def _one_by_one(self, arguments: list[Floats]) -> Floats:
        after = np.empty(arguments[0].shape)
        function, shape, row = self._function, after.shape[1:], 0
        try:
            # Copies, since a plant may write to its arguments.
            for row, values in enumerate(zip(*(array.copy() for array in arguments))):
                after[row] = _checked(function(*values), shape)
        except (Exception, SystemExit) as error:
            raise self._failure(error, [array[row : row + 1] for array in arguments]) from error
        return after

    def _together(self, arguments: list[Floats]) -> Floats:
        try:
            answer = self._function(*(array.copy() for array in arguments))
            return _checked(answer, arguments[0].shape).astype(np.float64)
        except (Exception, SystemExit) as error:
            failure = error
        if not isinstance(failure, _BadAnswer) and (half := len(arguments[0]) // 2):
            self._together([array[:half] for array in arguments])  # narrow it down to one row
            self._together([array[half:] for array in arguments])
        raise self._failure(failure, arguments) from failure

    def _failure(self, error: BaseException, arguments: list[Floats]) -> PlantError:
        problem, batch = self._problem, len(arguments[0])
        kinds = {
            "state": problem.grid.names,
            "input": problem.inputs.names,
            "disturbance": tuple(d.name for d in problem.disturbances),
        }
        shown = (f"the {k} {describe(n, a[0])}" for (k, n), a in zip(kinds.items(), arguments))
        where = "at" if batch == 1 else f"on a batch of {batch} that begins with"
        return PlantError(
            f"the plant {self._target.path.name}:{self._target.name} failed {where} "
            f"{' and '.join(shown)}: "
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


def _load(target: PythonFunction) -> Callable[..., Any]:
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
