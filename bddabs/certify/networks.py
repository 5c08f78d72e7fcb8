"""An ONNX network as a policy: what it observes, and what its first output means."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import FileError, UsageError, extra
from bddabs.language.reader import read_observations
from bddabs.plants.base import Plant
from bddabs.space.expressions import Evaluator

MEANINGS = {
    "values": "the input values",
    "scaled": "the input values, scaled from their ranges to [-1, 1]",
    "indices": "the place of each input's level",
    "scores": "a score for each level of each input in turn",
    "joint-scores": "a score for each combination of levels, the last input fastest",
}

_TYPES = {"double": np.float64, "float16": np.float16, "int64": np.int64, "int32": np.int32}
_PROBES = 64
_FAR = 1e3  # an observation that saturates a network which ends in tanh


class Network:
    """From a batch of states to input values."""

    def __init__(self, path: Path, plant: Plant, observe: str | None, actions: str | None) -> None:
        self._path, self._problem = path, plant.problem
        problem, runtime = plant.problem, extra("onnxruntime", "onnx")
        try:
            self._session = runtime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
            (self._port,) = self._session.get_inputs()
        except Exception as error:
            raise FileError(f"{path} is not an ONNX network with one input: {error}") from error
        observed = read_observations(problem, observe) if observe else problem.grid.variables
        self._observe = Evaluator(problem.grid.variables, observed)
        self._width = len(observed)
        self._require_width()
        # An environment numbers its own actions, whichever of them the spec lists.
        self._is_native = plant.action_counts is not None
        self._levels = [np.array(levels) for levels in problem.listed_levels]
        if plant.action_counts:
            self._levels = [np.arange(count, dtype=float) for count in plant.action_counts]
        self._counts = [len(levels) for levels in self._levels]
        self._low, self._high = problem.inputs.table.min(axis=1), problem.inputs.table.max(axis=1)
        self._meaning = self._meaning_of_output(actions)

    @property
    def reading(self) -> str:
        """For the summary."""
        words = f"Its first output is read as {MEANINGS[self._meaning]}"
        if self._meaning in ("values", "scaled"):
            return f"{words}."
        order = "the environment numbers its actions" if self._is_native else "the spec lists them"
        return f"{words}; levels count from 0, as {order}."

    def __call__(self, states: Floats) -> Floats:
        outputs = self._outputs(self._observations(states))
        if self._meaning == "values":
            return outputs
        if self._meaning == "scaled":
            return self._low + (outputs + 1) / 2 * (self._high - self._low)
        indices = self._indices(outputs)
        values = np.column_stack([levels[k] for levels, k in zip(self._levels, indices)])
        if (beyond := ((values < self._low) | (values > self._high)).any(axis=1)).any():
            raise UsageError(f"the spec's inputs lack the action {values[beyond][0].tolist()}")
        return np.where(np.isnan(outputs).any(axis=1, keepdims=True), np.nan, values)

    def _indices(self, outputs: Any) -> Any:
        """A row for each input."""
        if self._meaning == "joint-scores":
            return np.unravel_index(outputs.argmax(axis=1), self._counts)
        if self._meaning == "scores":
            parts = np.hsplit(outputs, np.cumsum(self._counts)[:-1])
            return [scores.argmax(axis=1) for scores in parts]
        is_joint = outputs.shape[1] < len(self._counts)
        bounds = math.prod(self._counts) if is_joint else np.array(self._counts)
        if (wrong := (outputs < 0) | (outputs >= bounds) | (outputs % 1 != 0)).any():
            raise UsageError(
                f"{outputs[wrong][0]:g} is not the place of a level; if the network gives the "
                "input values themselves, add --actions values"
            )
        indices = outputs.astype(np.int64).T
        return np.unravel_index(indices[0], self._counts) if is_joint else indices

    def _observations(self, states: Floats) -> Floats:
        return np.column_stack(np.broadcast_arrays(*self._observe(*states.T), states[:, 0])[:-1])

    def _outputs(self, observations: Floats) -> Any:
        port = self._port
        observations = observations.astype(_TYPES.get(port.type[len("tensor(") : -1], np.float32))
        if self._takes_batches:
            batches = [observations if len(port.shape) > 1 else observations[:, 0]]
        else:
            batches = [row.reshape([*port.shape[:-1], -1]) for row in observations]
        answers = [self._session.run(None, {port.name: batch})[0] for batch in batches]
        return np.reshape(answers, (len(observations), -1))

    @property
    def _takes_batches(self) -> bool:
        first, *rest = self._port.shape or [1]
        return not isinstance(first, int) and (bool(rest) or self._width == 1)

    def _require_width(self) -> None:
        width = self._width
        if isinstance(wanted := (self._port.shape or [1])[-1], int) and wanted != width:
            raise UsageError(
                f"{self._path} takes {wanted} numbers, and is given {width}. Say what it observes, "
                'as in --observe "cos(angle), sin(angle), speed"'
            )

    def _meaning_of_output(self, stated: str | None) -> str:
        grid, rng = self._problem.grid, np.random.default_rng(0)
        states = grid.uniform(rng.integers(grid.size, size=_PROBES), rng).T
        try:
            outputs = self._outputs(self._observations(states))
        except Exception as error:
            raise UsageError(f"{self._path} fails on the spec's states: {error}") from error
        widths = {
            "values": [len(self._counts)],
            "scaled": [len(self._counts)],
            "indices": [len(self._counts), 1],
            "scores": [sum(self._counts)],
            "joint-scores": [math.prod(self._counts)],
        }
        fitting = [meaning for meaning in MEANINGS if outputs.shape[1] in widths[meaning]]
        if stated is None:
            fitting = [m for m in fitting if self._is_likely(m, outputs)]
        elif stated not in MEANINGS:
            raise UsageError(f"the actions are one of {', '.join(MEANINGS)}, not '{stated}'")
        else:
            fitting = [stated] if stated in fitting else []
        if not fitting:
            raise UsageError(
                f"the first output of {self._path} has {outputs.shape[1]} numbers, which do not "
                f"fit {stated or 'values or scores'} for inputs with {self._counts} levels"
            )
        if len(fitting) > 1:
            choices = ", or ".join(f"{MEANINGS[m]} (--actions {m})" for m in fitting)
            raise UsageError(f"say what the output of {self._path} is: {choices}")
        return fitting[0]

    def _is_likely(self, meaning: str, outputs: Any) -> bool:
        """Of meanings that give the same inputs, only the first is."""
        if outputs.dtype.kind != "f":
            return meaning == "indices"
        match meaning:
            case "scaled":
                has_unit_range = (self._low == -1).all() and (self._high == 1).all()
                return not has_unit_range and self._saturates_at_one()
            case "indices":
                count_up = all((own == np.arange(len(own))).all() for own in self._levels)
                places = (outputs % 1 == 0) & (outputs >= 0) & (outputs < math.prod(self._counts))
                return not count_up and bool(places.all())
            case "scores":
                return sum(self._counts) > len(self._counts)
            case "joint-scores":
                return math.prod(self._counts) > len(self._counts) > 1
        return True

    def _saturates_at_one(self) -> bool:
        if "int" in self._port.type:
            return False
        outputs = self._outputs(np.random.default_rng(0).normal(0, _FAR, (_PROBES, self._width)))
        return bool(abs(np.abs(outputs).max() - 1) < 1e-3)
