"""The statements that hold equations: `plant` and `abstraction growth`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bddabs.core import limits
from bddabs.core.errors import did_you_mean
from bddabs.language.problem import Equations, Growth, radius
from bddabs.language.syntax import Document
from bddabs.language.terms import Scope
from bddabs.space.expressions import ZERO, Expr
from bddabs.space.grid import Grid

_FORMS = {"rate": "{}' = ...", "next": "next {} = ..."}


def read_plant(
    document: Document, constants: Scope, scope: Scope, grid: Grid, statement: Any
) -> Equations:
    *settings, block = statement.children
    if statement.data == "map":
        return Equations(_equations(document, scope, grid.names, block, "next"))
    period, steps = settings
    count = steps and constants.whole(steps, "'steps'")
    limits.require(count or 1, limits.INTEGRATOR_STEPS, "integrator steps", "Shorten the period.")
    rates = _equations(document, scope, grid.names, block, "rate")
    for axis, rate in zip(grid.axes, rates):
        if axis.integer and rate is not ZERO:
            message = f"an integer state cannot flow: write {axis.name}' = 0, or use 'plant map'"
            raise document.error(block, message)
    return Equations(rates, constants.positive(period, "the period"), count)


def read_growth(document: Document, scope: Scope, grid: Grid, block: Any) -> Growth:
    is_ode = any(line.data == "rate" for line in block.children)
    names = [radius(name).value for name in grid.names]
    sides = _equations(document, scope, names, block, "rate" if is_ode else "next")
    return Growth(sides, is_ode, document.place(block))


def _equations(
    document: Document, scope: Scope, names: Sequence[str], block: Any, form: str
) -> tuple[Expr, ...]:
    """One right-hand side for each name, from a block whose equations are all of one form."""
    scope.define((line for line in block.children if line.data == "let"), scope.either)
    sides: dict[str, Expr] = {}
    for line in (line for line in block.children if line.data != "let"):
        token, body = line.children
        name = token[:-1] if line.data == "rate" else str(token)
        if line.data != form:
            raise document.error(line, f"in this block, write: {_FORMS[form].format(name)}")
        if name not in names:
            hint = did_you_mean(name, names) or f"; they are for {', '.join(names)}"
            raise document.error(token, f"no equation here can be for '{name}'{hint}")
        if name in sides:
            raise document.error(token, f"'{name}' already has an equation")
        sides[name] = scope.number(body)
    for name in names:
        if name not in sides:
            message = f"'{name}' has no equation; add: {_FORMS[form].format(name)}"
            raise document.error(block, message)
    return tuple(sides[name] for name in names)
