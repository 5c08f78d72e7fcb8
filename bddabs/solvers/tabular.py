"""From a table of answers to a controller, with the certificate that carries its claim."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bddabs.abstraction.ordering import plain_universe
from bddabs.certify.certificate import Certificate, Starts, certify_once, in_cells, in_start_set
from bddabs.certify.closed_loop import ClosedLoop, Driver
from bddabs.control.controller import Controller
from bddabs.control.policy import DONE, NO_INPUT
from bddabs.core.arrays import Bools, Ints
from bddabs.core.resources import Resources
from bddabs.language.problem import Certify, Problem
from bddabs.language.requirements import Reach, Settle
from bddabs.logic.machines import LOST, WON
from bddabs.logic.monitor import Monitor
from bddabs.plants.base import Plant
from bddabs.solvers.extraction import extract
from bddabs.solvers.games.fixed_points import Strategy
from bddabs.space.grid import InputAxis, Inputs
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Role


def step_bound(problem: Problem) -> int:
    """No solver bounds the steps here, so the horizon does. To settle is to be outside the region
    for at most half of it."""
    task, horizon = problem.task, (problem.certify or Certify()).horizon
    if isinstance(task, Reach) and task.deadline is not None:
        return task.deadline
    return horizon // 2 if isinstance(task, Settle) else horizon


def starts_of(problem: Problem, cells: Ints) -> Starts:
    if problem.start:
        return in_start_set(problem.start, problem.grid)
    return in_cells(problem.grid, cells.take, len(cells))


def objection(settings: Certify, certificate: Certificate) -> str | None:
    """Where success is a matter of chance, `risk` binds only if the spec states it."""
    failed = f"{certificate.failures:,} of {certificate.runs:,} closed-loop runs failed"
    too_many = settings.demanded and certificate.risk > settings.risk
    return failed if too_many or certificate.failures == certificate.runs else None


@dataclass(frozen=True)
class Table:
    """For each memory and cell: the answer, and the next memory. A run begins with memory 0."""

    answers: Ints
    later: Ints

    @classmethod
    def of(cls, monitor: Monitor, letters: Ints, inputs: Ints, landings: Ints) -> Table:
        """For each state that has read its cell: the input there, and the state after any jump."""
        read, cells = monitor.following[:, letters[:-2]], np.arange(len(letters) - 2)
        answers = np.select([read == WON, read == LOST], [DONE, NO_INPUT], inputs[read, cells])
        return cls(answers, landings[read, cells])

    def controller(self, problem: Problem) -> Controller:
        used, found = [0], {0}
        for memory in used:  # which grows on the way
            new = set(np.unique(self.later[memory][self.answers[memory] >= 0]).tolist()) - found
            used += sorted(new)
            found |= new
        numbers = np.zeros(len(self.answers), np.int64)
        numbers[used] = np.arange(len(used))
        answers, later = self.answers[used], numbers[self.later[used]]
        stages = InputAxis("task.stage", tuple(map(float, range(len(used)))))
        universe = plain_universe(problem.grid, problem.inputs, Inputs((stages,) * (len(used) > 1)))

        def where(flags: Bools, with_input: bool = False) -> Set:
            columns = dict(zip((Role.MEMORY, Role.STATE), np.nonzero(flags)))
            if not flags.any():
                return universe.engine.false
            return universe.numbered(columns | ({Role.INPUT: answers[flags]} if with_input else {}))

        going = answers >= 0
        update = [where(going & (later >> k & 1 == 1)) for k in range(len(universe.memory_levels))]
        winning, done = where(answers != NO_INPUT), where(answers == DONE)
        strategy = Strategy(
            winning, done, where(going, with_input=True), step_bound(problem), update[::-1]
        )
        return extract(universe, strategy, problem.source)


@dataclass(frozen=True)
class Certified:
    """A controller that was not made by a game, with all that a result says of it."""

    controller: Controller
    certificate: Certificate | None
    report: dict[str, Any]

    @classmethod
    def of(
        cls,
        table: Table,
        problem: Problem,
        plant: Plant,
        facts: dict[str, Any],
        seed: np.random.SeedSequence,
        resources: Resources,
    ) -> Certified:
        with resources.progress.stage("extract"):
            controller = table.controller(problem)
        settings, first = problem.certify or Certify(), table.answers[0]
        certificate, status = None, "unrealizable"
        reason: str | None = "no cell has a chance"
        if len(cells := np.flatnonzero(first >= 0 if (first >= 0).any() else first == DONE)):
            loop, jobs = (
                ClosedLoop(problem, plant.finer(), Driver.of(controller)),
                plant.threads(resources.jobs),
            )
            certificate = certify_once(
                loop, starts_of(problem, cells), settings, seed, jobs, resources.progress
            )
            reason = objection(settings, certificate)
            status = "uncertified" if reason else "certified"
        controller.report = {
            "status": status,
            "reason": reason,
            **problem.facts(),
            "winning_cells": int(np.count_nonzero(first != NO_INPUT)),
            "controller_nodes": len(controller.diagram.level),
            "bdd_nodes": len(controller.diagram.level),
            "steps": controller.steps,
            "memory": controller.layout.memory.size,
            "certificate": certificate and asdict(certificate),
            "integrator": plant.facts(),
            **facts,
            "seconds": resources.progress.seconds,
        }
        return cls(controller, certificate, controller.report)
