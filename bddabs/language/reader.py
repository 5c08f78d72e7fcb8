"""Puts a spec's statements together into a `Problem`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from bddabs import limits
from bddabs.errors import SpecError, UsageError
from bddabs.language.dynamics import read_plant
from bddabs.language.problem import Ode, Problem, Reach, Source, Stay, Task
from bddabs.language.settings import Settings
from bddabs.language.spaces import read_grid, read_inputs
from bddabs.language.syntax import Document, Node
from bddabs.language.terms import Names, Scope
from bddabs.space.expressions import Expr
from bddabs.space.regions import Region, aligned

_DECLARATIONS = {
    "const": "a constant",
    "state": "a state",
    "integer_state": "a state",
    "input": "an input",
    "input_set": "an input",
    "region": "a region",
    "let": "a 'let' name",
}


def read_problem(source: Source) -> Problem:
    return _Reader(Document(source)).problem()


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        names = Names(document)
        for statement in document.statements:
            for part in [statement, *statement.find_data("let")]:
                if part.data in _DECLARATIONS:
                    names.declare(part.children[0], _DECLARATIONS[part.data])

        self._constants = constants = Scope(names, "a constant", {})
        constants.define(self._all("const"), self._constant)
        self._grid = grid = read_grid(document, constants, self._all("state", "integer_state"))
        self._inputs = read_inputs(document, constants, self._all("input", "input_set"))
        names.periodic = {axis.variable: axis for axis in grid.axes if axis.periodic}
        self._regions = constants.extended("a region", grid.names)
        self._regions.define(self._all("region"), self._regions.predicate)

        plant = self._one("plant", "ode", "map", "python")
        if plant is None:
            raise document.missing("the spec has no plant; add 'plant ode', 'map' or 'python'")
        equations = self._regions.extended("an equation", self._inputs.names)
        self._plant = read_plant(document, constants, equations, grid, plant)

    def problem(self) -> Problem:
        spec = self._one("spec", "task")
        if spec is None:
            raise self._document.missing("the spec has no task; add one, as in 'spec reach x > 1'")
        task, avoid = spec.children
        start = self._one("start", "initial")
        settings = Settings(self._document, self._constants)
        abstraction = self._one("abstraction", "abstraction")
        certify = self._one("certify", "certify")
        return Problem(
            source=self._document.source,
            grid=self._grid,
            inputs=self._inputs,
            plant=self._plant,
            task=self._task(task),
            task_text=self._document.words(spec).split(maxsplit=1)[1],
            avoid=avoid and self._region(avoid),
            start=start and self._region(start.children[0]),
            abstraction=settings.sampled(abstraction and abstraction.children[0]),
            certify=settings.certify(certify and certify.children[0]),
            at_samples=bool(self._all("at_samples")),
        )

    def _all(self, *kinds: str) -> list[Any]:
        return [statement for statement in self._document.statements if statement.data in kinds]

    def _one(self, keyword: str, *kinds: str) -> Any:
        found = self._all(*kinds)
        if len(found) > 1:
            message = f"a spec has one '{keyword}', and there is one on line {found[0].meta.line}"
            raise self._document.error(found[1], message)
        return found[0] if found else None

    def _constant(self, tree: Node) -> Expr:
        self._constants.value(tree)
        return self._constants.number(tree)

    def _region(self, tree: Node) -> Region:
        predicate = aligned(self._regions.predicate(tree), self._grid.axes)
        return Region(predicate, self._document.words(tree), self._document.place(tree))

    def _task(self, task: Any) -> Task:
        region, *deadline = task.children
        if task.data == "stay":
            return Stay(self._region(region))
        return Reach(self._region(region), self._deadline(*deadline))

    def _deadline(self, amount: Node | None, in_seconds: object) -> int | None:
        if amount is None:
            return None
        if not in_seconds:
            steps: float = self._constants.whole(amount, "the number of steps", 0)
        elif isinstance(self._plant, Ode):
            steps = self._constants.positive(amount, "the time") / self._plant.period * (1 + 1e-12)
        else:
            raise self._document.error(amount, "this plant has no period; count steps, without 's'")
        limits.require(steps, limits.TASK_STEPS, "steps in the deadline", "Leave 'within' out.")
        return math.floor(steps)


def read_number(text: str) -> float:
    """The value of a constant expression, such as -pi/3."""
    try:
        document = Document(Source(f"const value = {text}", "", Path()))
        return Scope(Names(document), "", {}).value(document.statements[0].children[1])
    except SpecError:
        raise UsageError(f"'{text}' is not a number or an expression such as -pi/3") from None
