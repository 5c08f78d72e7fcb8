"""Puts a spec's statements together into a `Problem`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
from lark import Tree

from bddabs import limits
from bddabs.errors import SpecError, UsageError
from bddabs.language.black_boxes import KINDS, read_black_box
from bddabs.language.dynamics import read_growth, read_plant
from bddabs.language.problem import (
    Disturbance,
    Growth,
    Log,
    Map,
    Ode,
    Opaque,
    Problem,
    Sampled,
    Sound,
    Source,
    last,
    period_of,
    radius,
)
from bddabs.language.settings import Settings
from bddabs.language.spaces import read_grid, read_inputs, read_range
from bddabs.language.syntax import Document, Node
from bddabs.language.tasks import Mission, Patrol, Reach, Settle, Stay, Task
from bddabs.language.temporal import read_formula, require_a_goal
from bddabs.language.terms import Names, Scope
from bddabs.logic.formulas import atoms_of
from bddabs.space.expressions import Evaluator, Expr, variables_in
from bddabs.space.regions import Region, aligned

_DECLARATIONS = {
    "const": "a constant",
    "state": "a state",
    "integer_state": "a state",
    "input": "an input",
    "input_set": "an input",
    "disturbance": "a disturbance",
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

        plant = self._one("plant", "ode", "map", *KINDS)
        if plant is None:
            raise document.missing(
                "the spec has no plant; add one, as in 'plant map { next x = x }'"
            )
        self._disturbances = tuple(
            Disturbance(str(name), *read_range(document, constants, low, high))
            for name, low, high in (statement.children for statement in self._all("disturbance"))
        )
        limits.require(len(self._disturbances), limits.AXES, "disturbances", "Merge some.")
        uncertain = [disturbance.name for disturbance in self._disturbances]
        self._equations = self._regions.extended("an equation", [*self._inputs.names, *uncertain])
        self._plant: Ode | Map | Opaque
        if plant.data in KINDS:
            others = [*self._inputs.names, *uncertain]
            self._plant = read_black_box(document, constants, plant, grid.names, others)
        else:
            self._plant = read_plant(document, constants, self._equations, grid, plant)
        if plant.data not in ("python", "fmu"):
            mentioned = {name.children[0] for name in plant.find_data("name")}
            for name in (statement.children[0] for statement in self._all("disturbance")):
                if plant.data in KINDS:
                    raise document.error(name, f"'plant {plant.data}' takes no disturbance")
                if name not in mentioned:
                    raise document.error(name, f"no equation uses '{name}'; add it to one")

    def problem(self) -> Problem:
        spec = self._one("spec", "task")
        if spec is None:
            raise self._document.missing("the spec has no task; add one, as in 'spec reach x > 1'")
        task, avoid = spec.children
        start = self._one("start", "initial")
        settings = Settings(self._document, self._constants)
        abstraction = self._abstraction(settings)
        certify = self._one("certify", "certify")
        needs_runs = certify is not None or isinstance(abstraction, Sampled)
        if isinstance(self._plant, Log) and (needs_runs := certify is not None):
            raise self._document.error(certify, "a log cannot be simulated, so not certified")
        return Problem(
            source=self._document.source,
            grid=self._grid,
            inputs=self._inputs,
            disturbances=self._disturbances,
            plant=self._plant,
            task=self._task(task),
            task_text=self._document.words(spec).split(maxsplit=1)[1],
            avoid=avoid and self._region(avoid),
            start=start and self._region(start.children[0]),
            abstraction=abstraction,
            certify=settings.certify(certify and certify.children[0]) if needs_runs else None,
            at_samples=bool(self._all("at_samples")),
            cost=self._cost(),
        )

    def _abstraction(self, settings: Settings) -> Sampled | Sound | Growth:
        statement = self._one("abstraction", "sampled", "sound", "growth")
        if statement is None:
            return Sampled()
        if statement.data == "growth":
            if isinstance(self._plant, Log) or (
                isinstance(self._plant, Opaque) and self._plant.random
            ):
                message = "a growth bound needs a plant that can be run, and is not random"
                raise self._document.error(statement, message)
            return self._growth(statement)
        chosen = Sound() if statement.data == "sound" else settings.sampled(*statement.children)
        if isinstance(self._plant, Opaque) and (isinstance(chosen, Sound) or chosen.factored):
            message = "this abstraction reads the equations, so it needs 'plant ode' or 'plant map'"
            raise self._document.error(statement, message)
        return chosen

    def _growth(self, statement: Any) -> Growth:
        error, uncertain = self._document.error, [d.name for d in self._disturbances]
        radii = [radius(name).value for name in (*self._grid.names, *uncertain)]
        scope = self._equations.extended("a growth bound", radii)
        growth = read_growth(self._document, scope, self._grid, *statement.children)
        if isinstance(self._plant, Ode) and not self._all("at_samples"):
            raise error(
                statement, "a growth bound covers only the period's end; add 'check at samples'"
            )
        if growth.is_ode and not isinstance(self._plant, Ode):
            raise error(statement, "this plant has no period; write 'next radius.NAME = ...'")
        for name in uncertain:
            if radius(name) not in variables_in(*growth.sides):
                raise error(
                    statement, f"the bound must cover '{name}'; use its half-range, radius.{name}"
                )
        return growth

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
        if task.data == "ltlf":
            return self._mission(*task.children)
        if task.data == "reach":
            region, *deadline = task.children
            return Reach((self._region(region),), self._deadline(*deadline))
        kinds: dict[str, type[Task]] = {"stay": Stay, "settle": Settle, "patrol": Patrol}
        return kinds[task.data](tuple(map(self._region, task.children)))

    def _mission(self, tree: Node) -> Mission:
        formula = read_formula(self._document, self._constants, tree)
        places = {atom.children[0]: atom for atom in tree.find_data("proposition")}
        regions = [
            self._region(Tree("name", places[name].children, places[name].meta))
            for name in atoms_of(formula)
        ]
        require_a_goal(self._document, tree, formula)
        return Mission(tuple(regions), formula)

    def _cost(self) -> Expr | None:
        if (statement := self._one("cost", "cost")) is None:
            return None
        names = [*self._inputs.names, *(last(name).value for name in self._inputs.names)]
        cost = self._constants.extended("a cost", names).number(*statement.children)
        values = {u.variable: u.values for u in self._inputs.axes}
        values |= {last(u.name): u.values for u in self._inputs.axes}
        mentioned = list(variables_in(cost))
        limits.require(
            math.prod(len(values[u]) for u in mentioned), limits.COST_ROWS,
            "combinations of inputs in the cost", "Use fewer levels, or fewer last inputs.",
        )  # fmt: skip
        table = np.meshgrid(*(values[u] for u in mentioned), sparse=True)
        if not np.isfinite(Evaluator(mentioned, [cost])(*table)).all():
            raise self._document.error(statement, "this cost is not finite for every input")
        return cost

    def _deadline(self, amount: Node | None, in_seconds: object) -> int | None:
        if amount is None:
            return None
        if not in_seconds:
            steps: float = self._constants.whole(amount, "the number of steps", 0)
        elif period := period_of(self._plant):
            steps = self._constants.positive(amount, "the time") / period * (1 + 1e-12)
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
