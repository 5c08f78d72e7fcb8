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
from bddabs.control.holding import DONE, NO_INPUT
from bddabs.control.policy import Policy, Roots, number_of_bits
from bddabs.control.quantiser import PYTHON, statements
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import OutsideDomain, UsageError
from bddabs.space.grid import describe
from bddabs.symbolic.diagram import Diagram
from bddabs.symbolic.layout import PAIR, Layout, Role

if TYPE_CHECKING:
    from bddabs.language.problem import Source

_REMEMBERED_INPUTS = 2**21
_SETS = ("allowed", "winning", "done")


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
    band k. An input is kept for one of the `holds`, in periods. `report` is what
    `synth --json` prints.
    """

    def __init__(
        self,
        layout: Layout,
        diagram: Diagram,
        steps: int,
        bands: tuple[int, ...],
        source: Source,
        holds: tuple[int, ...] = (1,),
        is_permissive: bool = True,
    ) -> None:
        self.layout = layout
        self.grid = layout.grid
        self.inputs = layout.inputs
        self.diagram = diagram
        self.steps = steps
        self.bands = bands
        self.source = source
        self.holds = holds
        self.is_permissive = is_permissive  # or else it allows only the input that it uses
        self.roots = Roots.of(diagram.roots, layout, len(holds), len(bands))
        self.report: dict[str, Any] = {}

    @cached_property
    def policy(self) -> Policy:
        return Policy(self.layout, self.diagram, self.roots, self.holds, self.bands)

    @property
    def has_holds(self) -> bool:
        return self.holds != (1,)

    @property
    def memories(self) -> int:
        """How many values `run.memory` can have."""
        holding = self.policy.holding
        return holding.memories if holding else self.layout.memory.size

    def require_no_holds(self, form: str) -> None:
        if self.has_holds:
            raise UsageError(
                f"{form} cannot say for how long an input is held. Export to c or python, or add "
                "'hold 1' to the spec"
            )

    @cached_property
    def flat(self) -> Flat:
        return Flat.of(self.layout, self.policy)

    @cached_property
    def _one_state(self) -> Callable[[list[float], int], tuple[int, int] | None]:
        """Generated Python, which is far quicker than NumPy for one state, unless it is large."""
        if self.policy.is_large:
            return self._looked_up
        flat = self.flat
        names: dict[str, Any] = {"_BRANCHES": flat.diagram.branches.data, "_LEAVES": flat.leaves()}
        exec(flat.python(), names)
        return names["_decide"]

    def _looked_up(self, state: list[float], memory: int) -> tuple[int, int] | None:
        if (cell := self._cell(state)) is None:
            return None
        number = np.ravel_multi_index(cell, self.grid.shape).reshape(1)
        (answer,), (later,) = self.policy.at(number, np.array([memory]))
        return int(answer), int(later)

    def wins(self, states: ArrayLike) -> Bools:
        """For states of shape (batch, n): whether a run that begins at each of them wins."""
        cells = self.grid.locate(self.as_states(states, 2))
        return self.policy.wins(cells, self.as_memory(None))

    def lookup(self, states: ArrayLike, memory: ArrayLike | None = None) -> Lookup:
        """One step of many runs, for states of shape (batch, n). Without `memory`, their first."""
        cells, recalled = self.grid.locate(self.as_states(states, 2)), self.as_memory(memory)
        if len(recalled) not in (1, len(cells)):
            raise UsageError(f"there are {len(cells)} states, but {len(recalled)} memories")
        answers, later = self.policy.at(cells, recalled)
        # The last two rows are for `DONE` and `NO_INPUT`.
        inputs = np.vstack([self.inputs.table.T, np.full((2, len(self.inputs.axes)), np.nan)])
        status = np.append(np.zeros(self.inputs.size, np.int64), [1, -1])
        return Lookup(inputs.take(answers, axis=0), status.take(answers), later)

    def memory_after(self, cells: Ints, memory: Ints, inputs: Ints) -> Ints:
        """For runs that take other allowed inputs than the controller's own."""
        if not self.has_holds:
            return self.policy.at(cells, memory)[1]
        columns = {
            Role.MEMORY: memory % self.layout.memory.size,
            Role.STATE: cells,
            Role.INPUT: inputs,
        }
        indices = self.layout.split(
            {role: np.maximum(column, 0) for role, column in columns.items()}
        )
        roots = np.array(self.roots.hold_of_pair, np.int64)[:, None].repeat(len(cells), axis=1)
        holds = np.take(
            self.holds, number_of_bits(self.layout.descend(self.diagram, roots, indices))
        )
        return self.policy.held_at(cells, memory, inputs, holds)[1]

    def start(self, memory: int | None = None) -> Run:
        """A new run, or one that goes on from another's `memory`."""
        return Run(self, int(self.as_memory(memory)[0]))

    def allowed(self, state: ArrayLike, memory: int | None = None) -> Floats:
        """Every input that makes progress at `state`, one a row. Only `step`'s is certified.
        During a hold, it is the one that is held."""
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
            recalled = self.as_memory(memory)
            if cell is None:
                return table[:0]
            number = np.ravel_multi_index(cell, self.grid.shape).reshape(1)
            if not self.is_permissive:
                answers, _ = self.policy.at(number, recalled)
                return table[answers[answers >= 0]]
            if memory >= layout.memory.size:
                answers, _, keeps = self.policy.held_at(number, recalled)
                if keeps[0]:
                    return table[answers]
            indices: dict[Any, Any] = inputs | layout.split(
                {Role.MEMORY: recalled % layout.memory.size}
            )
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

        if which not in (*_SETS, "chosen"):
            raise UsageError(f"'which' is one of {', '.join(_SETS)} or chosen, not '{which}'")
        if which in ("allowed", "chosen"):
            self.require_no_holds("a BDD")
        levels = self.layout.levels_of(Role.MEMORY, *PAIR)
        engine = DdEngine([self.layout.names[level] for level in levels], bdd)
        variables = dict(zip(levels, engine.variables))
        roots = engine.load(self.diagram, variables)
        if not self.is_permissive:
            roots[0] = roots[1] & ~roots[2]
        if which in _SETS and (self.is_permissive or which != "allowed"):
            return roots[_SETS.index(which)]
        bits = [variables[level] for level in self.layout.levels_of(Role.INPUT)]
        agree = (engine.ite(bit, on, ~on) for bit, on in zip(bits, roots[len(_SETS) :]))
        return roots[0] & engine.intersection(agree)

    def save(self, path: str | os.PathLike[str]) -> None:
        from bddabs.control.storage import save_controller

        save_controller(self, Path(path))

    def as_memory(self, memory: ArrayLike | None) -> Ints:
        numbers = np.ravel(self.layout.memory.neutral if memory is None else memory)
        if numbers.dtype.kind not in "iu" or ((numbers < 0) | (numbers >= self.memories)).any():
            raise UsageError(
                f"this controller's memory is a whole number from 0 to {self.memories - 1}"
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
        self._decide = controller._one_state
        self._inputs = controller.inputs.table.T
        self.memory = memory
        self.done = False

    def step(self, x: ArrayLike) -> Floats | None:
        """The input to hold until the next sample, or None once the task is done."""
        if self.done:
            return None
        controller = self._controller
        state = controller.as_states(x, 1)[:, 0].tolist()
        decided = self._decide(state, self.memory)
        answer, memory = decided or (NO_INPUT, 0)
        if answer == NO_INPUT:
            why = "outside the domain" if decided is None else "in a cell that does not win"
            raise OutsideDomain(
                f"no input: the state {describe(controller.grid.names, state)} is {why}"
            )
        self.done, self.memory = answer == DONE, memory
        return None if self.done else self._inputs[answer].copy()
