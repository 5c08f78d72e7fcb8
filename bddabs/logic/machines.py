"""Reward machines, and their usual text format, which is parsed and never evaluated."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import Place, SpecError
from bddabs.logic.formulas import (
    BOTTOM,
    TOP,
    Formula,
    atom,
    atoms_of,
    conjunction,
    disjunction,
    without_negation,
)
from bddabs.logic.paths import PathAtoms, leading_to, tolerated
from bddabs.logic.traces import satisfied

LOST, WON = 1, 2  # of every machine and monitor; a run begins in state 0

_CRASHED = "lost on the way"  # which no state can be named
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

    def on_paths(self, atoms: PathAtoms) -> Machine:
        """A path that passes where the machine would lose, loses."""
        paying = (edge.source for edge in self.edges if edge.reward > 0)
        hopeful = leading_to(paying, (edge[:2] for edge in self.edges)) - self.terminal
        onward: dict[str, list[tuple[Formula, str]]] = {state: [] for state in sorted(hopeful)}
        none_fits = dict.fromkeys(onward, TOP)
        for source, target, guard, reward in self.edges:
            if source in hopeful:
                if target in hopeful or reward > 0:
                    onward[source].append((none_fits[source] & guard, target))
                none_fits[source] &= ~guard
        if self.waits:
            for state, guard in none_fits.items():
                onward[state].append((guard, state))
        kept = {state: atoms.kept(condition) for state, condition in tolerated(onward).items()}
        losing = [Edge(state, _CRASHED, ~way, 0.0) for state, way in kept.items() if way is not TOP]
        return replace(self, edges=(*losing, *self.edges), terminal=self.terminal | {_CRASHED})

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
        rewards = np.zeros(following.shape)
        rows = {literal: truth[None] for literal, truth in literals.items()}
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
    def literal(word: str) -> Formula:
        name = word.lstrip("!")
        positive = {"True": TOP, "False": BOTTOM}.get(name) or atom(name)
        return ~positive if word[0] == "!" else positive

    return disjunction(conjunction(map(literal, term.split("&"))) for term in text.split("|"))
