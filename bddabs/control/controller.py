"""A controller, and one run of it."""

from __future__ import annotations

import functools
import os
import textwrap
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bddabs.control.flat import Flat
from bddabs.control.policy import DONE, NO_INPUT, Policy
from bddabs.control.quantiser import PYTHON, statements
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import OutsideDomain, UsageError
from bddabs.space.grid import describe
from bddabs.symbolic.diagram import Diagram
from bddabs.symbolic.layout import PAIR, Layout, Role

if TYPE_CHECKING:
    from bddabs.language.problem import Source

_REMEMBERED_INPUTS = 2**21
ROOTS = ("allowed", "winning", "done")  # then the bits of: chosen input, next memory, band


def is_from_a_table(report: Mapping[str, Any]) -> bool:
    """Whether an MDP's policy or a learner made the controller, and not a game."""
    return report.get("abstraction", {}).get("kind") in ("exact", "listed", "counts", "learned")


class Lookup(NamedTuple):
    inputs: Floats  # (batch, m); NaN unless the status is 0
    status: Ints  # 0: there is an input; 1: the task is done; -1: no input here
    memory: Ints  # for the next step


class Controller:
    """The inputs that make progress in each cell, and the one of them that is used.

    `steps` is the most that a run needs to reach its goal, and `bands[k]` the most from a cell in
    band k. `report` is what `synth --json` prints.
    """

    def __init__(
        self, layout: Layout, diagram: Diagram, steps: int, bands: tuple[int, ...], source: Source
    ) -> None:
        self.layout = layout
        self.grid = layout.grid
        self.inputs = layout.inputs
        self.diagram = diagram
        self.steps = steps
        self.bands = bands
        self.source = source
        self.report: dict[str, Any] = {}

    @cached_property
    def policy(self) -> Policy:
        bits = len(self.layout.levels_of(Role.INPUT, Role.MEMORY))
        return Policy(self.layout, self.diagram, self.diagram.roots[1 : len(ROOTS) + bits])

    @cached_property
    def flat(self) -> Flat:
        return Flat.of(self.layout, self.policy)

    @cached_property
    def _one_state(self) -> tuple[Callable[[list[float], int], int | None], list[Any]]:
        """Generated Python, which is far quicker than NumPy for one state, and its leaves."""
        flat = self.flat
        names: dict[str, Any] = {"_BRANCHES": flat.diagram.branches.data}
        exec(flat.python(), names)
        inputs = self.inputs.table.T[np.maximum(flat.answers, 0)]
        return names["_leaf"], list(zip(flat.answers.tolist(), flat.memories.tolist(), inputs))

    def wins(self, states: ArrayLike) -> Bools:
        """For states of shape (batch, n): whether a run that begins at each of them wins."""
        return (self.policy.answers != NO_INPUT).take(self._leaves(states, None))

    def lookup(self, states: ArrayLike, memory: ArrayLike | None = None) -> Lookup:
        """One step of many runs, for states of shape (batch, n). Without `memory`, their first."""
        leaves, answers = self._leaves(states, memory), self.policy.answers
        inputs = np.where(answers < 0, np.nan, self.inputs.table[:, np.maximum(answers, 0)]).T
        status = np.select([answers == DONE, answers == NO_INPUT], [1, -1], 0)
        return Lookup(inputs.copy().take(leaves, 0), status[leaves], self.policy.memories[leaves])

    def _leaves(self, states: ArrayLike, memory: ArrayLike | None) -> Ints:
        cells, recalled = self.grid.locate(self.as_states(states, 2)), self.as_memory(memory)
        if len(recalled) not in (1, len(cells)):
            raise UsageError(f"there are {len(cells)} states, but {len(recalled)} memories")
        return self.policy.leaves(cells, recalled)

    def start(self, memory: int | None = None) -> Run:
        """A new run, or one that goes on from another's `memory`."""
        return Run(self, int(self.as_memory(memory)[0]))

    def allowed(self, state: ArrayLike, memory: int | None = None) -> Floats:
        """Every input that makes progress at `state`, one a row. Only `step`'s is certified."""
        cell = self._cell(self.as_states(state, 1)[:, 0].tolist())
        recalled = self.layout.memory.neutral if memory is None else memory
        return self._allowed_in(cell, recalled).copy()

    @cached_property
    def _cell(self) -> Callable[[list[float]], tuple[int, ...] | None]:
        indices = "".join(f"i{k}, " for k in range(len(self.grid.axes)))
        body = "\n".join([*statements(self.grid, PYTHON), f"return {indices}"])
        names: dict[str, Any] = {}
        exec(f"def cell(x):\n{textwrap.indent(body, '    ')}", names)
        return names["cell"]

    @cached_property
    def _allowed_in(self) -> Callable[[tuple[int, ...] | None, int], Floats]:
        """With the answers for recent cells kept, since a shield asks at every step."""
        layout, table = self.layout, self.inputs.table.T
        inputs = layout.split({Role.INPUT: np.arange(len(table))})

        @functools.lru_cache(maxsize=max(_REMEMBERED_INPUTS // len(table), 1))
        def allowed(cell: tuple[int, ...] | None, memory: int) -> Floats:
            indices: dict[Any, Any] = inputs | layout.split({Role.MEMORY: self.as_memory(memory)})
            if cell is None:
                return table[:0]
            indices |= zip(layout.fields(Role.STATE), cell)
            nodes = np.full(len(table), self.diagram.roots[0])
            return table[layout.descend(self.diagram, nodes, indices) == 1]

        return allowed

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

    def as_memory(self, memory: ArrayLike | None) -> Ints:
        known = self.layout.memory
        numbers = np.ravel(known.neutral if memory is None else memory)
        if numbers.dtype.kind not in "iu" or ((numbers < 0) | (numbers >= known.size)).any():
            raise UsageError(
                f"this controller's memory is a whole number from 0 to {known.size - 1}"
            )
        return numbers.astype(np.int64)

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
        self._leaf, self._leaves = controller._one_state
        self.memory = memory
        self.done = False

    def step(self, x: ArrayLike) -> Floats | None:
        """The input to hold until the next sample, or None once the task is done."""
        if self.done:
            return None
        controller = self._controller
        state = controller.as_states(x, 1)[:, 0].tolist()
        leaf = self._leaf(state, self.memory)
        answer, memory, u = (NO_INPUT, 0, None) if leaf is None else self._leaves[leaf]
        if answer == NO_INPUT:
            why = "outside the domain" if leaf is None else "in a cell that does not win"
            raise OutsideDomain(
                f"no input: the state {describe(controller.grid.names, state)} is {why}"
            )
        self.done, self.memory = answer == DONE, memory
        return None if self.done or u is None else u.copy()
