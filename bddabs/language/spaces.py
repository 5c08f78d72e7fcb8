"""The `state` and `input` statements."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from bddabs.core import limits
from bddabs.language.syntax import Document
from bddabs.language.terms import Scope
from bddabs.space.grid import Axis, Grid, InputAxis, Inputs

_LARGEST_BOUND = 1e100


def read_grid(document: Document, constants: Scope, statements: list[Any]) -> Grid:
    if not statements:
        raise document.missing("the spec has no state; add one, as in 'state x in [0, 1] cells 10'")
    limits.require(len(statements), limits.AXES, "states", "Reduce the model.")
    grid = Grid(tuple(_axis(document, constants, statement) for statement in statements))
    limits.require(grid.size, limits.CELLS, "cells", "Use fewer cells.")
    return grid


def _axis(document: Document, constants: Scope, statement: Any) -> Axis:
    name, low, high, *rest = statement.children
    if statement.data == "integer_state":
        first, last = (constants.whole(end, "each end", -math.inf) for end in (low, high))
        if first > last:
            raise document.error(low, f"{first}..{last} is empty; put the lower end first")
        axis = Axis(str(name), float(first), float(last), last - first + 1, integer=True)
    else:
        cells, periodic, error = rest
        ends = read_range(document, constants, low, high)
        axis = Axis(str(name), *ends, constants.whole(cells, "'cells'"), periodic is not None)
        if error is not None:
            axis = replace(axis, error=constants.value(error))
            if not 0 <= axis.error < axis.span / 4:
                message = f"the error must be in [0, {axis.span / 4:g}), a quarter of the range"
                raise document.error(error, message)
    limits.require(axis.cells, limits.AXIS_CELLS, f"cells along '{name}'", "Use fewer.")
    if axis.pitch < max(1e4 * axis.tolerance, 1 / _LARGEST_BOUND):
        raise document.error(
            low, f"the cells of '{name}' are too small to tell apart; widen or shift its range"
        )
    return axis


def read_range(document: Document, constants: Scope, low: Any, high: Any) -> tuple[float, float]:
    first, last = constants.value(low), constants.value(high)
    if first > last:
        raise document.error(low, f"[{first:g}, {last:g}] is empty; put the lower end first")
    if max(-first, last) > _LARGEST_BOUND:
        raise document.error(low, f"a range must lie within {_LARGEST_BOUND:g}; use other units")
    return first, last


def read_inputs(
    document: Document, constants: Scope, statements: list[Any]
) -> tuple[Inputs, tuple[tuple[float, ...], ...]]:
    """The inputs, and each one's levels in the order in which they are listed."""
    limits.require(len(statements), limits.AXES, "input axes", "Reduce the model.")
    axes, listed = [], []
    for statement in statements:
        name, *parts = statement.children
        if statement.data == "input_set":
            _refuse_decimal_commas(document, statement)
            listed.append(tuple(constants.value(part) for part in parts))
            values = tuple(sorted(set(listed[-1])))
        else:
            listed.append(values := tuple(_levels(document, constants, *parts)))
        axes.append(InputAxis(str(name), values))
        limits.require(Inputs(tuple(axes)).size, limits.INPUTS, "inputs", "Use fewer levels.")
    return Inputs(tuple(axes)), tuple(listed)


def _refuse_decimal_commas(document: Document, statement: Any) -> None:
    """As in {-0,5, 0,5}: some commas join digits, and others have a space after them."""
    listed = document.words(statement).partition("{")[2].rstrip("} ")
    numbers = re.split(r",\s+", listed.strip())
    is_decimal = [bool(re.fullmatch(r"[-+]?\d+,\d+", number)) for number in numbers]
    if len(numbers) > 1 and any(is_decimal):
        raise document.error(
            statement,
            f"'{numbers[is_decimal.index(True)]}' may be one number or two: write decimals with a "
            "point, and put a space after each comma",
        )


def _levels(document: Document, constants: Scope, low: Any, high: Any, levels: Any) -> list[float]:
    first, last = read_range(document, constants, low, high)
    count = constants.whole(levels, "'levels'")
    limits.require(count, limits.INPUTS, "inputs", "Use fewer levels.")
    if first == last:
        return [first]
    if count == 1:
        raise document.error(levels, "the levels include both ends, so there are at least 2")
    k = np.arange(1, count - 1)
    inner = (first * (count - 1 - k) + last * k) / (count - 1)
    # Rounding to 15 digits of the range gives back the 0.3 and the 0 that the user has in mind.
    digits = 14 - math.floor(math.log10(max(-first, last)))
    return [first, *(round(value, digits) + 0.0 for value in inner.tolist()), last]
