"""The `plant` statement."""

from __future__ import annotations

from typing import Any

from lark import Token

from bddabs import limits
from bddabs.errors import did_you_mean
from bddabs.language.problem import Map, Ode, PythonFunction
from bddabs.language.syntax import Document
from bddabs.language.terms import Scope
from bddabs.space.expressions import Expr
from bddabs.space.grid import Grid

_FORMS = {"rate": "{}' = ...", "next": "next {} = ..."}


def read_plant(
    document: Document, constants: Scope, scope: Scope, grid: Grid, statement: Any
) -> Ode | Map | PythonFunction:
    if statement.data == "python":
        return _python_function(document, *statement.children)
    *settings, block = statement.children
    if statement.data == "map":
        return Map(read_equations(document, scope, grid, block, "next"))
    period, steps = settings
    count = steps and constants.whole(steps, "'steps'")
    limits.require(count or 1, limits.INTEGRATOR_STEPS, "integrator steps", "Shorten the period.")
    rates = read_equations(document, scope, grid, block, "rate")
    return Ode(rates, constants.positive(period, "the period"), count)


def read_equations(
    document: Document, scope: Scope, grid: Grid, block: Any, form: str
) -> tuple[Expr, ...]:
    """One right-hand side for each state, from a block whose equations are all of one form."""
    scope.define((line for line in block.children if line.data == "let"), scope.either)
    sides: dict[str, Expr] = {}
    for line in (line for line in block.children if line.data != "let"):
        token, body = line.children
        name = token[:-1] if line.data == "rate" else str(token)
        if line.data != form:
            raise document.error(line, f"in this block, write: {_FORMS[form].format(name)}")
        if name not in grid.names:
            raise document.error(token, f"'{name}' is not a state{did_you_mean(name, grid.names)}")
        if name in sides:
            raise document.error(token, f"'{name}' already has an equation")
        sides[name] = scope.number(body)
    for name in grid.names:
        if name not in sides:
            message = f"the state '{name}' has no equation; add: {_FORMS[form].format(name)}"
            raise document.error(block, message)
    return tuple(sides[name] for name in grid.names)


def _python_function(document: Document, target: Token, batched: Token | None) -> PythonFunction:
    file, _, name = target[1:-1].rpartition(":")
    if not file or not name.isidentifier():
        raise document.error(target, 'name the file and the function, as in "sim.py:step"')
    path = document.source.folder / file
    return PythonFunction(path, name, batched is not None, document.place(target))
