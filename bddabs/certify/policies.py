"""A user's policy: a function, a class with memory or a controller."""

from __future__ import annotations

import copy
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.control.controller import Controller
from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import BddabsError, UsageError
from bddabs.plants.black_box.python import load_function
from bddabs.plants.black_box.simulator import own_words

Act = Callable[[Floats], Any]  # from (batch, n) to input values


class Law:
    """A policy without memory."""

    has_memory = False

    def __init__(self, act: Act, *, batched: bool) -> None:
        self._act = act
        self._batched = batched

    def begin(self, count: int) -> Callable[[Floats, Ints], Any]:
        """For a batch of runs: from the readings of some of them, and their numbers, to inputs."""
        if self._batched:
            return lambda readings, runs: self._act(readings)
        return lambda readings, runs: [np.array(self._act(x), float) for x in readings]


class LawWithMemory(Law):
    """Each run has an instance of its own. If it is `batched`, a whole batch has one, and keeps its
    rows to the end."""

    has_memory = True

    def __init__(self, make: Callable[[], Act], *, batched: bool) -> None:
        self._make = make
        self._batched = batched

    def begin(self, count: int) -> Callable[[Floats, Ints], Any]:
        if not self._batched:
            own = [self._make() for _ in range(count)]
            return lambda readings, runs: [
                np.array(own[k](x), float) for k, x in zip(runs, readings)
            ]
        shared, latest = self._make(), list[Floats]()

        def act(readings: Floats, runs: Ints) -> Any:
            if not latest:
                latest.append(np.resize(readings, (count, readings.shape[1])))
            latest[0][runs] = readings
            return np.asarray(shared(latest[0].copy()))[runs]

        return act


def law_of(policy: Any, batched: bool) -> Law:
    """A class, or an object with `reset`, has memory."""
    if isinstance(policy, type):
        return LawWithMemory(policy, batched=batched)
    if not callable(policy):
        raise UsageError(f"a policy is a function, a class or a file's name, not {policy!r:.60}")
    if not hasattr(policy, "reset"):
        return Law(policy, batched=batched)

    def make() -> Act:
        fresh = copy.deepcopy(policy)
        fresh.reset()
        return fresh

    return LawWithMemory(make, batched=batched)


def load_policy(policy: str | os.PathLike[str], batched: bool) -> Law:
    """From "file.py:function"."""
    file, _, name = str(policy).rpartition(":")
    if not (file and name.isidentifier()):
        raise UsageError(f"a policy is FILE.py:function, FILE.onnx or FILE.ctl, not '{policy}'")
    path = Path(file).absolute()
    sys.path.insert(0, str(path.parent))
    try:
        return law_of(load_function(path, name)[0], batched)
    except BddabsError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load {file}: {own_words(error, path.parent)}") from error
    finally:
        sys.path.remove(str(path.parent))


def law_of_controller(controller: Controller) -> Law:
    """For a spec with another grid than the controller's own."""
    if controller.memories > 1:
        raise UsageError("a controller with memory needs a spec with its own states and inputs")
    return Law(lambda states: controller.lookup(states).inputs, batched=True)
