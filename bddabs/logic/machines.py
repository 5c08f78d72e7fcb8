"""Reward machines, and their usual text format, which is parsed and never evaluated."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import Place, SpecError
from bddabs.logic.formulas import Formula, atoms_of, conjunction, formula, without_negation
from bddabs.logic.traces import satisfied

LOST, WON = 1, 2  # of every machine and monitor; a run begins in state 0

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
_LINES = (
    ("the first state, a whole number", r"(\d+)"),
    ("the terminal states, as in [2, 3]", r"\[((?:\d+,)*\d*)\]"),
    (
        "an edge, as in (0,1,'a&!b',ConstantRewardFunction(1))",
        rf"""\((\d+),(\d+),['"](!?\w+(?:[&|]!?\w+)*)['"],ConstantRewardFunction\(({_NUMBER})\)\),?""",
    ),
)


class Edge(NamedTuple):
    source: str
    target: str
    guard: Formula
    reward: float


@dataclass(frozen=True)
class Machine:
    """The first edge that fits is taken. One that ends the run wins if it pays, and else loses."""

    first: str
    edges: tuple[Edge, ...]
    terminal: frozenset[str]
    waits: bool  # where no edge fits; else that ends the run, and pays nothing

    @property
    def atoms(self) -> list[str]:
        return list(dict.fromkeys(atom for edge in self.edges for atom in atoms_of(edge.guard)))

    def table(self, literals: Mapping[str, Bools], count: int) -> tuple[Ints, Floats]:
        """The next state and the reward, for each state and each of `count` letters."""
        numbers = {self.first: 0}
        for name in (name for edge in self.edges for name in edge[:2] if name not in self.terminal):
            numbers.setdefault(name, len(numbers) + WON)
        size = len(numbers) + WON
        limits.require(size * count, limits.MONITOR_ENTRIES, "states times labels", "Use fewer.")
        following = np.arange(size)[:, None].repeat(count, axis=1)
        if not self.waits:
            following[list(numbers.values())] = LOST
        rewards, rows = np.zeros(following.shape), {n: v[None] for n, v in literals.items()}
        for source, target, guard, reward in reversed(self.edges):
            if source not in self.terminal:
                fits = satisfied(without_negation(guard), rows, (1, count))
                following[numbers[source], fits] = numbers.get(target, WON if reward > 0 else LOST)
                rewards[numbers[source], fits] = reward
        return following, rewards


def parse_machine(text: str, name: str) -> Machine:
    found: list[tuple[str, ...]] = []
    for number, line in enumerate(text.split("\n"), start=1):
        if code := "".join(line.partition("#")[0].split()):
            what, pattern = _LINES[min(len(found), 2)]
            if not (match := re.fullmatch(pattern, code)):
                raise SpecError(f"expected {what}", Place(name, number, 1, line))
            found.append(match.groups())
    if len(found) < len(_LINES):
        raise SpecError(f"{name} ends before {_LINES[len(found)][0]}")
    (first,), (terminal,), *edges = found
    if first in terminal.split(","):
        raise SpecError(f"the first state of {name} is terminal")
    parsed = (Edge(a, b, _guard(guard), float(reward)) for a, b, guard, reward in edges)
    return Machine(first, tuple(parsed), frozenset(terminal.split(",")), waits=False)


def _guard(text: str) -> Formula:
    def literals(term: str) -> Iterable[Formula]:
        for word in term.split("&"):
            name = word.lstrip("!")
            atom = (
                formula(name.lower()) if name in ("True", "False") else formula("atom", value=name)
            )
            yield ~atom if word[0] == "!" else atom

    return functools.reduce(Formula.__or__, (conjunction(literals(t)) for t in text.split("|")))
