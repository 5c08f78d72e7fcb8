"""From LTL to a limit-deterministic Buchi automaton that is good for MDPs.

A tableau gives a generalised Buchi automaton. Its subset construction waits, and may jump to the
breakpoint construction from any one of its states. A policy can always put the jump off until the
run's fate is known, so no probability is lost.
"""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from bddabs.core import limits
from bddabs.logic.formulas import Formula, atoms_of, without_negation
from bddabs.logic.ltlf import in_core
from bddabs.logic.monitor import Labels, Monitor, explored
from bddabs.space.expressions import walk

Move = tuple[Any, frozenset[int]]  # the next state, and the acceptance sets that the edge is not in

_NONE: frozenset[Any] = frozenset()
_ADVICE = "Use fewer temporal operators, or 'ltlf' if the task ends."


class Buchi(ABC):
    """A run is accepted if, for each of `sets` numbers, endlessly many moves do not owe it."""

    first: frozenset[Any]
    sets: int
    atoms: Sequence[str]
    ends = False  # whether every accepted run comes to a point at which nothing more is asked

    @abstractmethod
    def moves(self, state: Any, letter: frozenset[str]) -> Iterable[Move]: ...

    def accepts_all(self, states: frozenset[Any]) -> bool:
        return False


class Tableau(Buchi):
    """A state is a set of formulas that must hold from now on, by their numbers."""

    def __init__(self, root: Formula) -> None:
        self.atoms = atoms_of(root)
        self._nodes = walk([without_negation(in_core(root))])
        self._numbers = {node: k for k, node in enumerate(self._nodes)}
        self._untils = {node: k for k, node in enumerate(n for n in self._nodes if n.op == "U")}
        self.first, self.sets = frozenset([frozenset([len(self._nodes) - 1])]), len(self._untils)
        self.ends = all(node.op != "R" for node in self._nodes)
        self._windows = self._nested_windows()
        self._ways = functools.cache(self._ways_to_hold)
        self._work = 0

    def _nested_windows(self) -> dict[int, tuple[tuple[str, Formula], int]]:
        """For each `F[0, k] p` and `G[0, k] p`: its family, and how strong it is within that."""
        windows: dict[int, tuple[tuple[str, Formula], int]] = {}
        for own, node in enumerate(self._nodes):
            if node.op in ("or", "and") and node.args[1].op in ("X", "WX"):
                family, (later,) = (node.op, node.args[0]), node.args[1].args
                inner = (family, 0) if later is node.args[0] else windows.get(self._numbers[later])
                if inner and inner[0] == family:
                    windows[own] = family, inner[1] + (1 if node.op == "and" else -1)
        return windows

    def _strongest(self, state: frozenset[int]) -> frozenset[int]:
        """Of several deadlines for one thing, only the nearest matters."""
        windows = sorted(state & self._windows.keys(), key=lambda own: self._windows[own][1])
        return state.difference(windows).union({self._windows[k][0]: k for k in windows}.values())

    def _ways_to_hold(self, letter: frozenset[str]) -> list[list[Move]]:
        ways: list[list[Move]] = []
        for own, node in enumerate(self._nodes):
            args = [ways[self._numbers[arg]] for arg in node.args]
            again = frozenset([own])
            match node.op:
                case "and":
                    found = self._both(*args)
                case "or":
                    found = args[0] + args[1]
                case "X" | "WX":
                    found = [(frozenset([self._numbers[node.args[0]]]), _NONE)]
                case "U":
                    found = args[1] + self._both(
                        args[0], [(again, frozenset([self._untils[node]]))]
                    )
                case "R":
                    found = self._both(args[1], [*args[0], (again, _NONE)])
                case _:
                    found = [(_NONE, _NONE)] * (node.op == "true" or node.value in letter)
            ways.append(self._best(found))
        return ways

    def _both(self, these: list[Move], those: list[Move]) -> list[Move]:
        self._spend(len(these) * len(those))
        return self._best([(self._strongest(a | c), b | d) for a, b in these for c, d in those])

    def _best(self, moves: list[Move]) -> list[Move]:
        kept: list[Move] = []
        for state, owed in sorted(dict.fromkeys(moves), key=lambda m: len(m[0]) + len(m[1])):
            self._spend(len(kept))
            if not any(other <= state and less <= owed for other, less in kept):
                kept.append((state, owed))
        return kept

    def _spend(self, work: int) -> None:
        self._work += work
        limits.require(
            self._work, 20 * limits.MONITOR_MOVES, "steps to build the automaton", _ADVICE
        )

    def moves(self, state: frozenset[int], letter: frozenset[str]) -> list[Move]:
        ways = self._ways(letter)
        return functools.reduce(self._both, (ways[k] for k in sorted(state)), [(_NONE, _NONE)])

    def accepts_all(self, states: frozenset[Any]) -> bool:
        return _NONE in states


def limit_deterministic(automaton: Buchi, labels: Labels, *, may_end: bool = True) -> Monitor:
    """With `may_end`, a run is won as soon as nothing more is asked of it.

    After the jump, a state has the runs that are alive, the acceptance set that is owed, and the
    runs that have been in it. When all have, the set is struck off and the next one is owed.
    """
    letters, moves = labels.letters, functools.cache(lambda *key: list(automaton.moves(*key)))

    def step(state: Any, letter: int) -> Hashable | bool:
        alive, owed, served, _ = state
        edges = [(q, *move) for q in alive for move in moves(q, letters[letter])]
        after = {target for _, target, _ in edges}
        if not after or (may_end and automaton.accepts_all(frozenset(after))):
            return bool(after)
        if owed is None:
            return frozenset(after), None, _NONE, False
        served = frozenset(target for q, target, lacks in edges if q in served or owed not in lacks)
        if served == after:
            return served, (owed + 1) % max(automaton.sets, 1), _NONE, True
        return frozenset(after), owed, served, False

    def jumps(state: Any) -> list[Hashable]:
        ordered = sorted(state[0], key=lambda q: sorted(q) if isinstance(q, frozenset) else [q])
        needed = state[1] is None and not (may_end and automaton.ends)
        return [(frozenset([q]), 0, _NONE, False) for q in ordered] if needed else []

    first = automaton.first, None, _NONE, False
    return explored(first, step, len(letters), accepting=lambda s: s[3], jumps=jumps).pruned()
