"""The `abstraction sampled` and `certify` statements."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from bddabs.core import limits
from bddabs.core.errors import did_you_mean
from bddabs.language.problem import Certify, Sampled
from bddabs.language.syntax import Document, Node
from bddabs.language.terms import Scope

_LEAST_PROBABILITY = 1e-100


class Settings:
    def __init__(self, document: Document, constants: Scope) -> None:
        self._document = document
        self._constants = constants

    def sampled(self, options: Any) -> Sampled:
        readers: dict[str, Callable[[Node], Any]] = {
            "mu": self._probability,
            "delta": self._probability,
            "bound": self._bound,
            "factored": self._truth,
            "lazy": self._truth,
            "rows": lambda tree: self._constants.whole(tree, "'rows'"),
            "samples": lambda tree: self._constants.whole(tree, "'samples'"),
        }
        settings = Sampled(**self._read(options, readers))
        if [settings.factored, settings.lazy, settings.bound == "paper"].count(True) > 1:
            message = "'factored', 'lazy' and 'bound = paper' exclude each other; keep one"
            raise self._document.error(options, message)
        return settings

    def certify(self, options: Any) -> Certify:
        readers: dict[str, Callable[[Node], Any]] = {
            "risk": self._probability,
            "delta": self._probability,
            "horizon": self._steps,
            "shield": self._truth,
        }
        stated = self._read(options, readers)
        return Certify(**stated, risk_is_stated="risk" in stated)

    def _read(self, options: Any, readers: Mapping[str, Callable[[Node], Any]]) -> dict[str, Any]:
        values = {}
        for option in options.children if options else []:
            name, value = option.children
            key = name.lower()
            if key not in readers:
                hint = did_you_mean(name, readers) or f"; the settings are {', '.join(readers)}"
                raise self._document.error(name, f"unknown setting '{name}'{hint}")
            if key in values:
                raise self._document.error(name, f"'{name}' is set twice")
            values[key] = readers[key](value)
        return values

    def _probability(self, tree: Node) -> float:
        if not _LEAST_PROBABILITY <= (value := self._constants.value(tree)) < 1:
            message = f"this probability must be in [{_LEAST_PROBABILITY:g}, 1), not {value:g}"
            raise self._document.error(tree, message)
        return value

    def _truth(self, tree: Node) -> bool:
        return self._constants.predicate(tree).value

    def _steps(self, tree: Node) -> int:
        steps = self._constants.whole(tree, "the horizon")
        limits.require(steps, limits.TASK_STEPS, "steps in the horizon", "Use a shorter one.")
        return steps

    def _bound(self, tree: Node) -> str:
        word, known = self._document.words(tree).lower(), ("sequential", "paper")
        if word not in known:
            message = f"the bound is sequential or paper{did_you_mean(word, known)}"
            raise self._document.error(tree, message)
        return word
