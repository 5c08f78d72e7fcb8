"""What every black box has in common, in the process that runs it."""

from __future__ import annotations

import random
import struct
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import BddabsError, PlantError
from bddabs.language.problem import Opaque
from bddabs.space.grid import Inputs, describe


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to load a plant. A row of a batch has the states, the inputs and
    then the disturbances."""

    target: Opaque
    states: tuple[str, ...]
    inputs: Inputs
    disturbances: tuple[str, ...]
    has_integer_states: bool  # and no others

    @property
    def folder(self) -> Path:
        return self.target.path if self.target.path.is_dir() else self.target.path.parent

    @property
    def label(self) -> str:
        file = "" if self.target.path.is_dir() else self.target.path.name
        return "the plant " + ":".join(filter(None, [file, getattr(self.target, "name", "")]))

    def split(self, rows: Floats) -> list[Floats]:
        """Copies of x, u and, if there are disturbances, d: a plant may write to its arguments."""
        parts = np.hsplit(rows, np.cumsum([len(self.states), len(self.inputs.axes)]))
        return [part.copy() for part in (parts if self.disturbances else parts[:2])]

    def at(self, rows: Floats) -> str:
        """Where something happened, for a message."""
        kinds = {"state": self.states, "input": self.inputs.names, "disturbance": self.disturbances}
        parts = zip(kinds.items(), self.split(rows[:1]))
        shown = " and ".join(f"the {kind} {describe(names, a[0])}" for (kind, names), a in parts)
        if len(rows) == 1:
            return f"at {shown}"
        return f"on a batch of {len(rows)} that begins with {shown}"


class BadAnswer(Exception):
    pass


class Simulator:
    """Calls `function(x, u)`, or `function(x, u, d)`, for each row."""

    function: Callable[..., Any]
    holds_state = False  # so the state is set on it, which it may ignore
    episodes_at_once = 0  # if a whole run may differ from its steps taken one by one
    scratch: Path | None = None  # a folder of files that it made for itself
    action_counts: tuple[int, ...] | None = None  # for each input, if it is an action's number

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def restart(self, seed: int) -> None:
        """Called before each batch."""
        if self.recipe.target.random:
            random.seed(seed)
            np.random.seed(seed % 2**32)

    def two_periods(self, rows: Floats) -> Floats | None:
        """For a plant that is restarted at each call: the states after two periods without that."""
        return None

    def begin_episodes(self, rows: Floats, episodes: Ints, seeds: Ints) -> None:
        raise NotImplementedError

    def continue_episodes(self, rows: Floats, episodes: Ints) -> Floats:
        """The next states, under the inputs of `rows`."""
        raise NotImplementedError

    def chances(self) -> Floats | None:
        """Rows of state, input, next state and probability, for a plant that lists them."""
        return None

    def run(self, rows: Floats, seed: int = 0) -> Floats:
        self.restart(seed)
        with self.calling():
            return self.answer(rows)

    @contextmanager
    def calling(self) -> Iterator[None]:
        with np.errstate(all="ignore"), warnings.catch_warnings():  # NaN is an answer, and counted
            warnings.simplefilter("error", np.exceptions.ComplexWarning)
            yield

    def answer(self, rows: Floats) -> Floats:
        return self.gathered(map(self.function, *self.recipe.split(rows)), rows)

    def gathered(self, answers: Iterator[Any], rows: Floats) -> Floats:
        size, row = len(self.recipe.states), 0
        after = np.empty((len(rows), size))
        # Per call, this loop costs about as much as a small plant: `pack` is the quickest way to
        # check and copy a tuple or a list, and assignment for an array.
        pack, stride, shape = struct.Struct(f"{size}d").pack_into, 8 * size, (size,)
        memory, array = after.reshape(-1).data, np.ndarray
        try:
            for state in answers:
                try:
                    if type(state) is array and state.shape == shape:
                        after[row] = state
                    else:
                        pack(memory, row * stride, *state)
                except (TypeError, ValueError, struct.error, np.exceptions.ComplexWarning):
                    after[row] = checked(state, shape)
                row += 1
            if row < len(rows):
                raise BadAnswer("it raised StopIteration")
        except (Exception, SystemExit) as error:
            raise self.failure(error, rows[row : row + 1]) from error
        return after

    def failure(self, error: BaseException, rows: Floats) -> BddabsError:
        why = error if isinstance(error, BadAnswer) else own_words(error, self.recipe.folder)
        return PlantError(f"{self.recipe.label} failed {self.recipe.at(rows)}: {why}")


def checked(answer: Any, shape: tuple[int, ...]) -> Any:
    array = np.asarray(answer)
    if array.dtype.kind not in "fiub":
        raise BadAnswer(f"it returned {answer!r:.80}, not real numbers")
    if array.shape != shape:
        if shape[-1] == 1 and array.shape == shape[:-1]:
            return array[..., None]
        raise BadAnswer(f"it returned shape {array.shape}, but the next state has shape {shape}")
    return array


def own_words(error: BaseException, folder: Path) -> str:
    """The error, with the last line of the user's own code that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == folder]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"
