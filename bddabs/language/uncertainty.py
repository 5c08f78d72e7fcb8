"""The `disturbance` and `noise` statements."""

from __future__ import annotations

from typing import Any

from bddabs.core.errors import did_you_mean
from bddabs.language.problem import Choice, Disturbance, Noise, Normal
from bddabs.language.spaces import read_range
from bddabs.language.syntax import Document
from bddabs.language.terms import Scope

_FORMS = {
    "normal": "normal(mean, deviation)",
    "uniform": "uniform(low, high)",
    "choice": "choice(value: probability, ...)",
}


def read_uncertain(document: Document, constants: Scope, statement: Any) -> Disturbance:
    name, *rest = statement.children
    if statement.data == "disturbance":
        return Disturbance(str(name), *read_range(document, constants, *rest))
    word, kind = rest[0], rest[0].lower()
    values, chances = zip(*(argument.children for argument in rest[1:]))
    if kind not in _FORMS:
        hint = did_you_mean(word, _FORMS) or f"; they are {', '.join(_FORMS)}"
        raise document.error(word, f"unknown distribution '{word}'{hint}")
    if None in chances if kind == "choice" else chances != (None, None):
        raise document.error(word, f"write {_FORMS[kind]}")
    if kind == "uniform":
        return Noise(str(name), *read_range(document, constants, *values))
    if kind == "normal":
        mean, reach = constants.value(values[0]), constants.positive(values[1], "the deviation")
        return Normal(str(name), mean - Normal.SPREAD * reach, mean + Normal.SPREAD * reach)
    numbers, weights = (tuple(map(constants.value, trees)) for trees in (values, chances))
    if min(weights) < 0 or abs(sum(weights) - 1) > 1e-9:
        message = (
            f"probabilities are at least 0 and add up to 1, but these give {sum(weights):.10g}"
        )
        raise document.error(word, message)
    return Choice(str(name), min(numbers), max(numbers), numbers, weights)
