"""The `spec` statement."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from bddabs.core import limits
from bddabs.core.errors import did_you_mean
from bddabs.language.requirements import (
    Ltl,
    Ltlf,
    Patrol,
    Reach,
    Requirement,
    RewardMachine,
    Settle,
    Stay,
)
from bddabs.language.syntax import Document, Node, read_source
from bddabs.language.temporal import as_ltlf_task, read_formula
from bddabs.language.terms import Scope
from bddabs.logic.formulas import atoms_of, is_temporal, without_negation
from bddabs.logic.machines import Edge, Machine, parse_machine
from bddabs.space.grid import Grid
from bddabs.space.regions import Region, aligned

_OF_REGIONS: dict[str, type[Requirement]] = {"stay": Stay, "settle": Settle, "patrol": Patrol}


class Goals:
    def __init__(
        self, document: Document, constants: Scope, regions: Scope, grid: Grid, period: float | None
    ) -> None:
        self._document, self._constants, self._regions = document, constants, regions
        self._grid, self._period = grid, period
        definitions = (s.children for s in document.statements if s.data == "region")
        self.named: Mapping[str, Region] = {
            str(name): self.region(body, str(name)) for name, body in definitions
        }

    def region(self, tree: Node, name: str | None = None) -> Region:
        predicate = aligned(self._regions.predicate(tree), self._grid.axes)
        return Region(predicate, name or self._document.words(tree), self._document.place(tree))

    def requirement(self, task: Any, between_samples: bool) -> Requirement:
        if task.data in _OF_REGIONS:
            return _OF_REGIONS[task.data](tuple(map(self.region, task.children)), between_samples)
        if task.data == "reach":
            region, *deadline = task.children
            return Reach((self.region(region),), between_samples, self._deadline(*deadline))
        if task.data == "machine":
            machine = self._machine(task)
            return RewardMachine(self._atoms(machine.atoms, task), between_samples, machine)
        (tree,) = task.children
        formula = read_formula(self._document, self._constants, tree)
        regions = self._atoms(atoms_of(formula), tree)
        if task.data == "ltl":
            return Ltl(regions, between_samples, without_negation(formula))
        return Ltlf(regions, between_samples, as_ltlf_task(self._document, tree, formula))

    def _atoms(self, names: list[str], tree: Any) -> tuple[Region, ...]:
        for name in names:
            if name not in self.named:
                uses = (atom for atom in tree.find_data("proposition") if atom.children == [name])
                hint = did_you_mean(name, self.named) or f"; add 'region {name} = ...'"
                raise self._document.error(next(uses, tree), f"unknown region '{name}'{hint}")
        return tuple(self.named[name] for name in names)

    def _machine(self, task: Any) -> Machine:
        if isinstance(file := task.children[0], str):
            source = read_source(self._document.source.folder / file[1:-1])
            return parse_machine(source.text, source.name)
        edges = []
        for source, target, tree, reward in (edge.children for edge in task.children):
            guard = read_formula(self._document, self._constants, tree)
            if is_temporal(guard):
                raise self._document.error(tree, "an edge's condition has no temporal operator")
            pay = self._constants.value(reward) if reward else 0.0
            edges.append(Edge(str(source), str(target), guard, pay))
        terminal = {edge.target for edge in edges} - {edge.source for edge in edges}
        return Machine(edges[0].source, tuple(edges), frozenset(terminal), waits=True)

    def _deadline(self, amount: Node | None, in_seconds: object) -> int | None:
        if amount is None:
            return None
        if not in_seconds:
            steps: float = self._constants.whole(amount, "the number of steps", 0)
        elif self._period:
            steps = self._constants.positive(amount, "the time") / self._period * (1 + 1e-12)
        else:
            raise self._document.error(amount, "this plant has no period; count steps, without 's'")
        limits.require(steps, limits.TASK_STEPS, "steps in the deadline", "Leave 'within' out.")
        return math.floor(steps)
