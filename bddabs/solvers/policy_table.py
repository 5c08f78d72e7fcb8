"""A policy as arrays, and the same as a strategy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bddabs.abstraction.ordering import plain_universe
from bddabs.control.holding import DONE, NO_INPUT
from bddabs.core.arrays import Bools, Ints
from bddabs.language.problem import Problem
from bddabs.logic.machines import LOST, WON
from bddabs.solvers.base import Strategy
from bddabs.space.grid import NOTHING, InputAxis, Inputs
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Role
from bddabs.symbolic.universe import Universe
from bddabs.tasks.labelling import Monitored


@dataclass(frozen=True)
class PolicyTable:
    """For each memory and cell: the answer, and the next memory. A run begins with memory 0."""

    answers: Ints
    later: Ints

    @classmethod
    def of(cls, monitored: Monitored, inputs: Ints, landings: Ints) -> PolicyTable:
        """For each monitor state that has read its cell: the input there, and the state after any
        epsilon move."""
        read, cells = monitored.read, np.arange(monitored.size)
        answers = np.select([read == WON, read == LOST], [DONE, NO_INPUT], inputs[read, cells])
        return cls(answers, landings[read, cells])

    def trimmed(self) -> PolicyTable:
        """Without the memories that no run has."""
        used, found = [0], {0}
        for memory in used:  # which grows on the way
            new = set(np.unique(self.later[memory][self.answers[memory] >= 0]).tolist()) - found
            used += sorted(new)
            found |= new
        numbers = np.zeros(len(self.answers), np.int64)
        numbers[used] = np.arange(len(used))
        return PolicyTable(self.answers[used], numbers[self.later[used]])

    def strategy(self, problem: Problem, steps: int) -> tuple[Universe, Strategy]:
        stages = InputAxis("task.stage", tuple(map(float, range(len(self.answers)))))
        memory = Inputs((stages,)) if len(self.answers) > 1 else NOTHING
        universe = plain_universe(problem.grid, problem.inputs, memory)

        def where(flags: Bools, with_input: bool = False) -> Set:
            if not flags.any():
                return universe.engine.false
            columns = dict(zip((Role.MEMORY, Role.STATE), np.nonzero(flags)))
            if with_input:
                columns[Role.INPUT] = self.answers[flags]
            return universe.numbered(columns)

        going = self.answers >= 0
        positions = reversed(range(len(universe.memory_levels)))
        update = [where(going & (self.later >> position & 1 == 1)) for position in positions]
        winning, done = where(self.answers != NO_INPUT), where(self.answers == DONE)
        return universe, Strategy(winning, done, {1: where(going, with_input=True)}, steps, update)
