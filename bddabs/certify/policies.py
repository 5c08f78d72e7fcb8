"""A user's policy, as a function from a batch of states to input values, closed round the plant."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.control.controller import Controller
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import BddabsError, FileError, UsageError, extra
from bddabs.language.problem import Problem
from bddabs.plants.base import Plant
from bddabs.plants.black_box.python import load_function
from bddabs.plants.black_box.simulator import own_words
from bddabs.space.grid import describe

Act = Callable[[Floats], Any]  # from (batch, n)


def load_policy(policy: str | os.PathLike[str], problem: Problem, batched: bool) -> Act:
    """From "file.py:function" or "network.onnx"."""
    if Path(policy).suffix.lower() == ".onnx":
        return _network(Path(policy), problem)
    file, _, name = str(policy).rpartition(":")
    if not (file and name.isidentifier()):
        raise UsageError(f"a policy is FILE.py:function, FILE.onnx or FILE.ctl, not '{policy}'")
    path = Path(file).absolute()
    sys.path.insert(0, str(path.parent))
    try:
        return as_batched(load_function(path, name)[0], batched)
    except BddabsError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load {file}: {own_words(error, path.parent)}") from error
    finally:
        sys.path.remove(str(path.parent))


def as_batched(function: Act, batched: bool) -> Act:
    return function if batched else lambda states: [np.array(function(x), float) for x in states]


def of_controller(controller: Controller) -> Act:
    if controller.layout.memory.size > 1:
        raise UsageError("a controller with memory needs a spec with its own states and inputs")
    return lambda states: controller.lookup(states).inputs


def _network(path: Path, problem: Problem) -> Act:
    """Its first output has the input values, or else a score for each input."""
    runtime = extra("onnxruntime", "onnx")
    try:
        session = runtime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
        (port,) = session.get_inputs()
    except Exception as error:
        raise FileError(f"{path} is not an ONNX network with one input: {error}") from error
    kind, inputs = np.float64 if "double" in port.type else np.float32, problem.inputs

    def answer(states: Floats) -> Any:
        return session.run(None, {port.name: states.astype(kind)})[0]

    def act(states: Floats) -> Any:
        if len(port.shape) == 1 or port.shape[0] == 1:  # it takes one state at a time
            outputs = np.array([answer(x.reshape([*port.shape[:-1], -1])) for x in states])
        else:
            outputs = answer(states)
        outputs = outputs.reshape(len(states), -1)
        scores = outputs.shape[1] == inputs.size != len(inputs.axes)
        return inputs.table.T[outputs.argmax(axis=1)] if scores else outputs

    return act


class Steered(Plant):
    """The plant under a policy, which sees the sensor's readings. It has no input of its own."""

    def __init__(self, problem: Problem, plant: Plant, act: Act) -> None:
        self._problem, self._plant, self._act = problem, plant, act

    def inputs_at(self, readings: Floats) -> Floats:
        """Cut to each input's range, as an actuator would."""
        grid, axes = self._problem.grid, self._problem.inputs.axes
        try:
            values = np.array(self._act(readings.T.copy()), np.float64)
        except (Exception, SystemExit) as error:
            if (half := readings.shape[1] // 2) > 0:  # narrow it down to one state
                self.inputs_at(readings[:, :half])
                self.inputs_at(readings[:, half:])
            at, why = describe(grid.names, readings[:, 0]), f"{type(error).__name__}: {error}"
            raise UsageError(f"the policy failed at the state {at}: {why}") from error
        if (
            values.size != readings.shape[1] * len(axes)
            or len(np.atleast_1d(values)) != readings.shape[1]
        ):
            raise UsageError(
                f"for {readings.shape[1]} states the policy gave shape {values.shape}, but each "
                f"needs a value for {', '.join(self._problem.inputs.names)}"
            )
        low, high = (np.array([axis.values[end] for axis in axes]) for end in (0, -1))
        return values.reshape(readings.shape[1], -1).clip(low, high).T

    def step(
        self, states: Floats, inputs: Ints, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Bools]:
        grid = self._problem.grid
        readings = grid.blurred(states[: len(grid.axes)], rng or np.random.default_rng(0))
        values = self.inputs_at(readings)
        refused = np.isnan(values).any(axis=0)
        neutral = self._problem.inputs.table[:, [self._problem.inputs.neutral]]
        after, hit = self._plant.apply(states, np.where(refused, neutral, values), rng)
        return np.where(refused, np.nan, after), hit

    def apply(
        self, states: Floats, values: Floats, rng: np.random.Generator | None = None
    ) -> tuple[Floats, Bools]:
        return self.step(states, np.zeros(states.shape[1], np.int64), rng)

    def identity(self) -> object:
        return id(self)

    def threads(self, jobs: int) -> int:
        return 1

    def finer(self) -> Steered:
        return Steered(self._problem, self._plant.finer(), self._act)
