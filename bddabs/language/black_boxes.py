"""The `plant` statements that name a file or an environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bddabs.core import limits
from bddabs.core.errors import did_you_mean
from bddabs.language.problem import Fmu, Gym, Log, Opaque, PythonFunction
from bddabs.language.syntax import Document
from bddabs.language.terms import Scope

KINDS = ("python", "gym", "fmu", "log")

_DEEPEST_LIST = 32


def read_black_box(
    document: Document,
    constants: Scope,
    statement: Any,
    states: Sequence[str],
    others: Sequence[str],
) -> Opaque:
    quoted, *rest = statement.children
    text, folder, place = quoted[1:-1], document.source.folder, document.place(quoted)
    if statement.data == "python":
        file, _, name = text.rpartition(":")
        if not file or not name.isidentifier():
            raise document.error(quoted, 'name the file and the function, as in "sim.py:step"')
        batched, random = map(bool, rest)
        return PythonFunction(folder / file, place, random, name, batched)
    if statement.data == "gym":
        repeat = constants.whole(rest[0], "'repeat'") if rest[0] else 1
        limits.require(repeat, limits.INTEGRATOR_STEPS, "repeats", "Use fewer.")
        arguments = {}
        for name, value in (a.children for a in rest[2].children) if rest[2] else ():
            if name in arguments:
                raise document.error(name, f"'{name}' is set twice")
            arguments[str(name)] = _argument(document, constants, value)
        return Gym(folder, place, bool(rest[1]), text, repeat, arguments)
    names = [*states, *others, *(f"{name}'" for name in states)]
    if statement.data == "fmu":
        period = constants.positive(rest[0], "the period")
        aliases = _aliases(document, rest[2], names)
        return Fmu(folder / text, place, bool(rest[1]), period, aliases)
    names += ["episode", "time"]
    return Log(folder / text, place, False, _aliases(document, rest[0], names))


def _argument(document: Document, constants: Scope, value: Any, depth: int = 0) -> Any:
    """As Python would read it: a whole number is an int, unless it is written with a point."""
    if isinstance(value, str):
        return value[1:-1]
    if value.data == "values":
        if depth == _DEEPEST_LIST:
            raise document.error(value, f"lists nest at most {_DEEPEST_LIST} deep")
        return [_argument(document, constants, item, depth + 1) for item in value.children]
    if (words := document.words(value)).lower() == "none":
        return None
    if constants.either(value).is_predicate:
        return bool(constants.predicate(value).value)
    number = constants.value(value)
    return int(number) if number.is_integer() and "." not in words else number


def _aliases(document: Document, block: Any, known: Sequence[str]) -> dict[str, str]:
    aliases = {}
    for token, quoted in (alias.children for alias in block.children) if block else ():
        name = token[:-1] + "'" if token.type == "PRIMED" else str(token)
        if name not in known:
            hint = did_you_mean(name, known) or f"; the names are {', '.join(known)}"
            raise document.error(token, f"'{name}' is not a name of this plant{hint}")
        aliases[name] = quoted[1:-1]
    return aliases
