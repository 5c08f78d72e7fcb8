"""Puts a spec's statements together into a `Problem`."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core import limits
from bddabs.core.errors import SpecError, UsageError
from bddabs.core.progress import Progress
from bddabs.language.black_boxes import KINDS, read_black_box
from bddabs.language.dynamics import read_growth, read_plant
from bddabs.language.goals import Goals
from bddabs.language.problem import (
    Equations,
    Growth,
    Log,
    Normal,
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
from bddabs.language.spaces import read_grid, read_inputs
from bddabs.language.syntax import Document, Node, read_source
from bddabs.language.terms import Names, Scope
from bddabs.language.uncertainty import read_uncertain
from bddabs.space.expressions import Evaluator, Expr, variables_in

_DECLARATIONS = {
    "const": "a constant",
    "state": "a state",
    "integer_state": "a state",
    "input": "an input",
    "input_set": "an input",
    "disturbance": "a disturbance",
    "noise": "noise",
    "region": "a region",
    "let": "a 'let' name",
}


def read_problem(source: Source) -> Problem:
    return _Reader(Document(source)).problem()


def read_observations(problem: Problem, text: str) -> list[Expr]:
    """Expressions in the spec's states and constants, separated by commas."""
    return _Reader(Document(problem.source)).observations(text)


def load_problem(path: str | os.PathLike[str], progress: Progress | None = None) -> Problem:
    with (progress or Progress()).stage("read"):
        return read_problem(read_source(Path(path)))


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
        self._inputs, self._listed = read_inputs(
            document, constants, self._all("input", "input_set")
        )
        names.periodic = {axis.variable: axis for axis in grid.axes if axis.periodic}
        self._regions = constants.extended("a region", grid.names)
        self._regions.define(self._all("region"), self._regions.predicate)

        plant = self._one("plant", "ode", "map", *KINDS)
        if plant is None:
            raise document.missing(
                "the spec has no plant; add one, as in 'plant map { next x = x }'"
            )
        statements = self._all("disturbance", "noise")
        self._disturbances = tuple(read_uncertain(document, constants, s) for s in statements)
        limits.require(len(self._disturbances), limits.AXES, "disturbances", "Merge some.")
        uncertain = [disturbance.name for disturbance in self._disturbances]
        self._equations = self._regions.extended("an equation", [*self._inputs.names, *uncertain])
        self._plant: Equations | Opaque
        if plant.data in KINDS:
            others = [*self._inputs.names, *uncertain]
            self._plant = read_black_box(document, constants, plant, grid.names, others)
            if plant.data == "gym" and not grid.widths.any():  # most such worlds are slippery
                self._plant = replace(self._plant, random=True)
        else:
            self._plant = read_plant(document, constants, self._equations, grid, plant)
        self._is_ode = plant.data == "ode"
        self._checks_path = self._is_ode and not self._all("at_samples")
        if plant.data not in ("python", "fmu"):
            mentioned = {name.children[0] for name in plant.find_data("name")}
            for name in (statement.children[0] for statement in statements):
                if plant.data in KINDS:
                    raise document.error(
                        name, f"'plant {plant.data}' takes no disturbance or noise"
                    )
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
        is_log = isinstance(self._plant, Log)
        if is_log and certify:
            raise self._document.error(certify, "a log cannot be simulated, so not certified")
        needs_runs = certify or (isinstance(abstraction, Sampled) and not is_log)
        goals = Goals(
            self._document, self._constants, self._regions, self._grid, period_of(self._plant)
        )
        problem = Problem(
            source=self._document.source,
            grid=self._grid,
            inputs=self._inputs,
            disturbances=self._disturbances,
            plant=self._plant,
            requirement=goals.requirement(task, self._checks_path),
            task_text=self._document.words(spec).split(maxsplit=1)[1],
            avoid=avoid and goals.region(avoid),
            start=start and goals.region(start.children[0]),
            abstraction=abstraction,
            certify=settings.certify(certify and certify.children[0]) if needs_runs else None,
            cost=self._cost(),
            regions=tuple(goals.named.values()),
            listed_levels=self._listed,
            stated_holds=self._holds(),
        )
        if problem.holds != (1,) and (problem.noisy or is_log):
            why = "a log shows single steps" if is_log else "with noise, each period has its choice"
            raise self._document.error(self._one("hold", "hold"), f"{why}; leave the hold out")
        if problem.noisy and problem.cost is not None:
            message = "with noise, the input is chosen for its probability; leave the cost out"
            raise self._document.error(self._one("cost", "cost"), message)
        for noise, statement in zip(self._disturbances, self._all("disturbance", "noise")):
            if problem.proves and isinstance(noise, Normal):
                message = "a proof needs noise with bounds: use uniform, choice or a disturbance"
                raise self._document.error(statement, message)
        return problem

    def observations(self, text: str) -> list[Expr]:
        document = Document(Source(text, "the observations", Path()), "observations")
        scope = self._regions.elsewhere(document, "an observation")
        return [scope.number(tree) for tree in document.statements]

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
        if self._checks_path:
            raise error(
                statement, "a growth bound covers only the period's end; add 'check at samples'"
            )
        if growth.is_ode and not self._is_ode:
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

    def _holds(self) -> tuple[int, ...]:
        if (statement := self._one("hold", "hold")) is None:
            return ()
        holds = sorted({self._constants.whole(tree, "a hold") for tree in statement.children})
        limits.require(holds[-1], limits.HELD_PERIODS, "periods in a hold", "Use a longer period.")
        return tuple(holds)

    def _cost(self) -> Expr | None:
        if (statement := self._one("cost", "cost")) is None:
            return None
        names = [*self._inputs.names, *(last(name).value for name in self._inputs.names)]
        cost = self._constants.extended("a cost", names).number(*statement.children)
        values = {u.variable: u.values for u in self._inputs.axes}
        values |= {last(u.name): u.values for u in self._inputs.axes}
        mentioned = list(variables_in(cost))
        rows = math.prod(len(values[u]) for u in mentioned)
        advice = "Use fewer levels, or fewer last inputs."
        limits.require(rows, limits.COST_ROWS, "combinations of inputs in the cost", advice)
        table = np.meshgrid(*(values[u] for u in mentioned), sparse=True)
        if not np.isfinite(Evaluator(mentioned, [cost])(*table)).all():
            raise self._document.error(statement, "this cost is not finite for every input")
        return cost


def read_number(text: str) -> float:
    """The value of a constant expression, such as -pi/3."""
    try:
        document = Document(Source(f"const value = {text}", "", Path()))
        return Scope(Names(document), "", {}).value(document.statements[0].children[1])
    except SpecError:
        raise UsageError(f"'{text}' is not a number or an expression such as -pi/3") from None
