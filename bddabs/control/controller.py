"""A controller, and one run of it."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bddabs.control.policy import DONE, NO_INPUT, Policy
from bddabs.errors import OutsideDomain, UsageError
from bddabs.native import Bools, Floats, Ints
from bddabs.space.grid import describe
from bddabs.symbolic.diagram import Diagram
from bddabs.symbolic.layout import PAIR, Layout, Role

if TYPE_CHECKING:
    from bddabs.language.problem import Source

ROOTS = ("allowed", "winning", "done")  # then each bit of the chosen input and the next memory


class Controller:
    """The inputs that make progress in each cell, and the one of them that is used.

    `steps` is the most that a run needs to reach its goal; `report` is what `synth --json` prints.
    """

    def __init__(self, layout: Layout, diagram: Diagram, steps: int, source: Source) -> None:
        self.layout = layout
        self.grid = layout.grid
        self.inputs = layout.inputs
        self.diagram = diagram
        self.steps = steps
        self.source = source
        self.report: dict[str, Any] = {}

    @cached_property
    def policy(self) -> Policy:
        return Policy(self.layout, self.diagram, self.diagram.roots[1:])

    def wins(self, states: ArrayLike) -> Bools:
        """For states of shape (batch, n): whether a run that begins at each of them wins."""
        cells = self.grid.locate(self.as_states(states, 2))
        return self.policy.at(cells, self.as_memory(None))[0] != NO_INPUT

    def start(self, memory: int | None = None) -> Run:
        """A new run, or one that goes on from another's `memory`."""
        return Run(self, int(self.as_memory(memory)[0]))

    def allowed(self, state: ArrayLike, memory: int | None = None) -> Floats:
        """Every input that makes progress at `state`, one a row. Only `step`'s is certified."""
        cell, recalled = self.grid.locate(self.as_states(state, 1)), self.as_memory(memory)
        if cell[0] < 0:
            return self.inputs.table.T[:0].copy()
        numbers = np.arange(self.inputs.size)
        indices = self.layout.split({Role.STATE: cell, Role.INPUT: numbers, Role.MEMORY: recalled})
        nodes = np.full(len(numbers), self.diagram.roots[0])
        return self.inputs.table.T[self.layout.descend(self.diagram, nodes, indices) == 1]

    def to_dd(self, which: str = "allowed", bdd: Any = None) -> Any:
        """A `dd` function, in the manager `bdd` or a new one.

        `which` is "allowed" or "chosen" (over cells and inputs), or "winning" or "done" (over
        cells), and over the memory if there is any. The variable `x.2` is the bit worth 4 of the
        index along the axis `x`.
        """
        from bddabs.symbolic.dd_engine import DdEngine

        if which not in (*ROOTS, "chosen"):
            raise UsageError(f"'which' is one of {', '.join(ROOTS)} or chosen, not '{which}'")
        levels = self.layout.levels_of(Role.MEMORY, *PAIR)
        engine = DdEngine([self.layout.names[level] for level in levels], bdd)
        variables = dict(zip(levels, engine.variables))
        roots = engine.load(self.diagram, variables)
        if which in ROOTS:
            return roots[ROOTS.index(which)]
        bits = [variables[level] for level in self.layout.levels_of(Role.INPUT)]
        agree = (engine.ite(bit, on, ~on) for bit, on in zip(bits, roots[len(ROOTS) :]))
        return roots[0] & engine.intersection(agree)

    def save(self, path: str | os.PathLike[str]) -> None:
        from bddabs.control.storage import save_controller

        save_controller(self, Path(path))

    def as_memory(self, memory: int | None) -> Ints:
        known = self.layout.memory
        if memory is not None and not 0 <= memory < known.size:
            raise UsageError(
                f"this controller's memory is from 0 to {known.size - 1}, not {memory}"
            )
        return np.array([known.neutral if memory is None else memory], np.int64)

    def as_states(self, states: ArrayLike, dimensions: int) -> Floats:
        """A user's state (1 dimension) or batch (2), checked, in the shape (axes, batch)."""
        names = self.grid.names
        try:
            array = np.asarray(states, np.float64)
        except (TypeError, ValueError) as error:
            raise UsageError(f"states must be arrays of numbers: {error}") from error
        if dimensions == 1:
            array = np.atleast_1d(array)
        if array.ndim != dimensions or array.shape[-1] != len(names):
            shape = f"({len(names)},)" if dimensions == 1 else f"(batch, {len(names)})"
            raise UsageError(f"expected shape {shape}, for {', '.join(names)}; got {array.shape}")
        return array.reshape(-1, len(names)).T


class Run:
    """One pass through the task. Call `step` once a period."""

    def __init__(self, controller: Controller, memory: int) -> None:
        self._controller = controller
        self.memory = memory
        self.done = False

    def step(self, x: ArrayLike) -> Floats | None:
        """The input to hold until the next sample, or None once the task is done."""
        if self.done:
            return None
        controller = self._controller
        state = controller.as_states(x, 1)
        cell = controller.grid.locate(state)
        (answer,), (memory,) = controller.policy.at(cell, np.array([self.memory]))
        if answer == NO_INPUT:
            why = "outside the domain" if cell[0] < 0 else "in a cell that does not win"
            shown = describe(controller.grid.names, state[:, 0])
            raise OutsideDomain(f"no input: the state {shown} is {why}")
        self.done, self.memory = bool(answer == DONE), int(memory)
        return None if self.done else controller.inputs.table[:, answer].copy()
