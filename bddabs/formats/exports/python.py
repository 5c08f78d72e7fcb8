"""One Python file that needs only the standard library."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bddabs.control.controller import Controller
from bddabs.control.holding import DONE, NO_INPUT
from bddabs.core.files import write_atomically
from bddabs.formats.exports.text import description, listed

_HEAD = '''\
"""{description}

Call `run = start()` once, and then `u = run.step(x)` once a period.
"""

from array import array

STATES = {states!a}
INPUTS = {inputs!a}


class OutsideDomain(Exception):
    """The controller has no input for this state."""


class Run:
    def __init__(self, memory):
        self.memory = memory
        self.done = False

    def step(self, x):
        """The inputs, as a tuple, or None once the task is done."""
        if self.done:
            return None
        x = [float(value) for value in x]
        if len(x) != len(STATES):
            raise ValueError(f"expected a value for each of {{STATES}}, not {{x}}")
        answer, memory = _decide(x, self.memory) or (None, 0)
        if answer not in _ANSWERS:
            raise OutsideDomain(f"no input for the state {{x}}")
        u, self.memory = _ANSWERS[answer], memory
        self.done = u is None
        return u


def start(memory={neutral}):
    """A new run, or one that goes on from another's `memory`."""
    return Run(memory)


'''


def write(controller: Controller, path: Path) -> dict[str, Any]:
    flat, table = controller.flat.smallest(), controller.inputs.table.T

    used = sorted(set(flat.answers.tolist()) - {DONE, NO_INPUT})
    answers = [(DONE, None), *((answer, tuple(table[answer].tolist())) for answer in used)]

    def text() -> Iterator[str]:
        yield _HEAD.format(
            description="\n".join(description(controller)),
            states=controller.grid.names,
            inputs=controller.inputs.names,
            neutral=flat.layout.memory.neutral,
        )
        yield f"{flat.python()}\n\n_ANSWERS = dict((\n"
        yield from listed(answers, 1)
        yield "))\n\n_LEAVES = (\n"
        yield from listed(flat.leaves(), 1)
        # As text, since Python compiles a long tuple slowly.
        yield ')\n\n_BRANCHES = array("l", map(int, """\n'
        yield from (line.replace(",", "") for line in listed(flat.diagram.branches.tolist()))
        yield '""".split()))\n'

    write_atomically(path, text())
    return {"nodes": len(flat.diagram.level), "worst_case_steps": len(flat.tests())}
