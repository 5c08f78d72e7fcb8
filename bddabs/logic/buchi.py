"""From LTL to a limit-deterministic Buchi automaton that is good for MDPs.

A tableau gives a generalised Buchi automaton. Its subset construction waits, and has an epsilon
move to the breakpoint construction from each of its states. A policy can always put that move off
until the run's fate is known, so no probability is lost.
"""

from __future__ import annotations

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from bddabs.core import limits
from bddabs.logic.formulas import TOP, Formula, atoms_of, without_negation
from bddabs.logic.ltlf import in_core
from bddabs.logic.machines import LOST, WON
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

    @abstractmethod
    def accepts_all(self, state: Any) -> bool:
        """Whether nothing more is asked of a run in this state."""

    def reading(self, labels: Labels) -> Buchi:
        """The automaton for letters in which an atom may be neither true nor false."""
        return self


def least_demanding(
    moves: list[Move], spend: Callable[[int], None] = lambda work: None
) -> list[Move]:
    """The moves such that no other asks for less and owes less."""
    kept: list[Move] = []
    for state, owed in sorted(dict.fromkeys(moves), key=lambda m: len(m[0]) + len(m[1])):
        spend(len(kept))
        if not any(other <= state and less <= owed for other, less in kept):
            kept.append((state, owed))
    return kept


class Tableau(Buchi):
    """A state is a set of formulas that must hold from now on, by their numbers."""

    def __init__(self, root: Formula) -> None:
        self.atoms = atoms_of(root)
        self._nodes = walk([without_negation(in_core(root))])
        self._numbers = {node: k for k, node in enumerate(self._nodes)}
        untils = [node for node in self._nodes if node.op in ("U", "F")]
        self._untils = {node: k for k, node in enumerate(untils)}
        self.first = frozenset([frozenset([len(self._nodes) - 1])])
        self.sets = len(self._untils)
        self.ends = all(node.op not in ("R", "G") for node in self._nodes)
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
                case "F":
                    found = [*args[0], (again, frozenset([self._untils[node]]))]
                case "U":
                    put_off = [(again, frozenset([self._untils[node]]))]
                    found = args[1] + self._both(args[0], put_off)
                case "G":
                    found = self._both(args[0], [(again, _NONE)])
                case "R":
                    found = self._both(args[1], [*args[0], (again, _NONE)])
                case _:
                    found = [(_NONE, _NONE)] if node is TOP or node.value in letter else []
            ways.append(self._best(found))
        return ways

    def _both(self, these: list[Move], those: list[Move]) -> list[Move]:
        self._spend(len(these) * len(those))
        return self._best([(self._strongest(a | c), b | d) for a, b in these for c, d in those])

    def _best(self, moves: list[Move]) -> list[Move]:
        return least_demanding(moves, self._spend)

    def _spend(self, work: int) -> None:
        self._work += work
        limits.require(
            self._work, 20 * limits.MONITOR_MOVES, "steps to build the automaton", _ADVICE
        )

    def moves(self, state: frozenset[int], letter: frozenset[str]) -> list[Move]:
        ways = self._ways(letter)
        return functools.reduce(self._both, (ways[k] for k in sorted(state)), [(_NONE, _NONE)])

    def accepts_all(self, state: frozenset[int]) -> bool:
        return not state


class _Breakpoint(NamedTuple):
    """The runs that are `alive`. After the epsilon move, also the acceptance set that is `owed`
    and the runs that have `served` it. When all have, it is struck off and the next one is owed."""

    alive: frozenset[Any]
    owed: int | None
    served: frozenset[Any] = _NONE
    accepting: bool = False


def limit_deterministic(automaton: Buchi, labels: Labels, *, may_end: bool = True) -> Monitor:
    """With `may_end`, a run is won as soon as nothing more is asked of it."""
    automaton, letters = automaton.reading(labels), labels.letters
    moves = functools.cache(lambda *key: list(automaton.moves(*key)))
    is_safety = automaton.sets == 0  # so any run that stays alive is accepted

    def step(state: _Breakpoint, letter: int) -> Hashable:
        edges = [(q, *move) for q in state.alive for move in moves(q, letters[letter])]
        alive = frozenset(target for _, target, _ in edges)
        if not alive:
            return LOST
        if may_end and any(map(automaton.accepts_all, alive)):
            return WON
        if state.owed is None:
            return state._replace(alive=alive)
        served = frozenset(
            target for q, target, owes in edges if q in state.served or state.owed not in owes
        )
        if served == alive:
            return _Breakpoint(alive, (state.owed + 1) % automaton.sets, accepting=True)
        return _Breakpoint(alive, state.owed, served)

    def epsilon_moves(state: _Breakpoint) -> list[Hashable]:
        if state.owed is not None or is_safety or (may_end and automaton.ends):
            return []
        return [_Breakpoint(frozenset([q]), 0) for q in sorted(state.alive, key=_in_order)]

    first = _Breakpoint(
        automaton.first, None, accepting=is_safety and not (may_end and automaton.ends)
    )
    accepting = operator.attrgetter("accepting")
    monitor = explored(first, step, len(letters), accepting=accepting, epsilon_moves=epsilon_moves)
    return monitor.pruned()


def _in_order(state: Any) -> Any:
    """A key that does not depend on hashes, so that a monitor is the same each time."""
    if isinstance(state, frozenset):
        return sorted(state)
    return [_in_order(part) for part in state] if isinstance(state, tuple) else state
