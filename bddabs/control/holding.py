"""Holds at run time: an input is kept until its periods are up, or deciding again is safe.

The rule is written once, as expressions on whole numbers, for NumPy and for generated programs.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from bddabs.control.quantiser import Dialect, computed
from bddabs.core.arrays import Bools, Ints
from bddabs.space.expressions import Evaluator, Expr, floor, variable, where
from bddabs.symbolic.layout import Layout

NO_INPUT, DONE = -1, -2
STAGE = "task.stage"

# The run's memory; then what the diagram has for the cell and the task's part of that memory.
ARGUMENTS = "memory", "answer", "later", "hold", "rank"


def _divmod(number: Expr, divisor: int) -> tuple[Expr, Expr]:
    quotient = floor(number / divisor) if divisor > 1 else number
    return quotient, number - quotient * divisor


class Holding:
    """Above the task's own memory, a run's has digits for the periods that are left, the input, and
    the steps in which the goal is due. A cell that wins within those ends the hold."""

    def __init__(self, layout: Layout, longest: int, ranks: int) -> None:
        own, inputs = layout.memory.size, max(layout.inputs.size, 1)
        # The last inputs, and what the hold's path may touch, stay as they are during a hold.
        steady = own // layout.memory.shape[0] if STAGE in layout.memory.names else own
        self.memories = own * longest * inputs * ranks
        memory, answer, later, hold, rank = self._arguments = list(map(variable, ARGUMENTS))
        pending, task = _divmod(memory, own)
        rest, left = _divmod(pending, longest)
        due, kept = _divmod(rest, inputs)

        wins = (answer < NO_INPUT) | (answer > NO_INPUT)
        keeps = (left > 0) & ~(wins & (rank <= due))
        answer = where(keeps, kept, answer)
        left = where(keeps, left, hold) - 1
        due = where(keeps, due, rank)
        due = where(due > 0, due - 1, 0)
        task = where(keeps, _divmod(later, steady)[0] * steady + _divmod(task, steady)[1], later)
        pending = where(left > 0, left + longest * (answer + inputs * due), 0)
        self._keeps = keeps
        self._results = [answer, where(answer < 0, 0, task + own * pending)]

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._arguments, [*self._results, self._keeps])

    def step(self, *arguments: Any) -> tuple[Ints, Ints, Bools]:
        """The answers, the next memories, and where an earlier input is kept."""
        answers, memories, keeps = self._evaluator(*arguments)
        return answers.astype(np.int64), memories.astype(np.int64), keeps

    def statements(self, dialect: Dialect) -> Iterator[str]:
        """From the `ARGUMENTS` to the results 0 and 1: the answer and the next memory."""
        names = dict(zip(self._arguments, ARGUMENTS))
        for k, result in enumerate(self._results):
            yield from computed(result, names, dialect, lambda value: str(int(value)))
            yield dialect.result.format(k, names[result])
