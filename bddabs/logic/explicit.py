"""Generalised Buchi automata that are given by their edges, as in a HOA file."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bddabs.logic.buchi import Buchi, Move, least_demanding
from bddabs.logic.conditions import completions, holds, prime_form
from bddabs.logic.formulas import TOP, Formula, conjunction, disjunction
from bddabs.logic.monitor import Labels
from bddabs.logic.paths import PathAtoms, leading_to, tolerated


class GuardedEdge(NamedTuple):
    guard: Formula
    target: int
    owed: frozenset[int]  # the acceptance sets that it is not in


class ExplicitBuchi(Buchi):
    """It need not be good for MDPs: `limit_deterministic` makes it so."""

    def __init__(
        self,
        atoms: Sequence[str],
        first: frozenset[int],
        edges: Mapping[int, Sequence[GuardedEdge]],
    ) -> None:
        """Acceptance sets that no edge owes are left out, and the rest numbered from 0."""
        owed = sorted({k for out in edges.values() for edge in out for k in edge.owed})
        self.atoms = atoms
        self.first = first
        self.sets = len(owed)
        self.edges = {
            state: [edge._replace(owed=frozenset(map(owed.index, edge.owed))) for edge in out]
            for state, out in edges.items()
        }
        self._sinks = {state for state in edges if self._is_sink(state)}
        others = [e for q, out in self.edges.items() if q not in self._sinks for e in out]
        self.ends = any(
            all(k in edge.owed or edge.target in self._sinks for edge in others)
            for k in range(self.sets)
        )

    def _is_sink(self, state: int) -> bool:
        loops = (edge.guard for edge in self.edges[state] if edge.target == state and not edge.owed)
        return prime_form(disjunction(loops)) is TOP

    def moves(self, state: int, letter: frozenset[str]) -> list[Move]:
        return [edge[1:] for edge in self.edges.get(state, ()) if holds(edge.guard, letter)]

    def accepts_all(self, state: int) -> bool:
        return state in self._sinks

    def reading(self, labels: Labels) -> Buchi:
        decided = all(len(completions(letter, self.atoms)) == 1 for letter in labels.letters)
        return self if decided else _OnBothSides(self)

    def on_paths(self, atoms: PathAtoms) -> ExplicitBuchi:
        """A run ends on a path that passes where its state has no edge."""
        arrows = [(state, edge.target) for state, out in self.edges.items() for edge in out]
        hopeful = set(self.edges)
        for k in range(self.sets):
            serving = (q for q, out in self.edges.items() if any(k not in e.owed for e in out))
            hopeful &= leading_to(serving, arrows)
        onward = {
            state: [edge[:2] for edge in self.edges[state] if edge.target in hopeful]
            for state in sorted(hopeful - self._sinks)
        }
        kept = {state: atoms.kept(condition) for state, condition in tolerated(onward).items()}
        edges = {
            state: [e._replace(guard=conjunction([e.guard, kept.get(state, TOP)])) for e in out]
            for state, out in self.edges.items()
        }
        return ExplicitBuchi(self.atoms, self.first, edges)


class _Branches(NamedTuple):
    """A state for each way that the borders may have fallen, and those that still owe `turn`."""

    states: frozenset[int]
    owing: frozenset[int]
    turn: int


class _OnBothSides(Buchi):
    """Accepts a run of cells if the automaton accepts on whichever side of each border the plant
    was. This is the breakpoint construction of Miyano and Hayashi."""

    def __init__(self, automaton: ExplicitBuchi) -> None:
        self._automaton = automaton
        self._moves = functools.cache(automaton.moves)
        self.atoms = automaton.atoms
        self.first = frozenset(_Branches(frozenset([q]), frozenset(), 0) for q in automaton.first)
        self.sets = min(automaton.sets, 1)
        self.ends = automaton.ends

    def accepts_all(self, state: _Branches) -> bool:
        return not state.states

    def moves(self, state: _Branches, letter: frozenset[str]) -> list[Move]:
        automaton, nothing = self._automaton, frozenset[int]()
        owing = state.owing or state.states
        options = [(nothing, nothing)]
        for q, case in itertools.product(sorted(state.states), completions(letter, self.atoms)):
            own = []
            for target, owed in self._moves(q, case):
                after = nothing if automaton.accepts_all(target) else frozenset([target])
                own.append((after, after if q in owing and state.turn in owed else nothing))
            options = least_demanding([(a | c, b | d) for a, b in options for c, d in own])

        moves: list[Move] = []
        for states, still_owing in options:
            turn = state.turn if still_owing else (state.turn + 1) % max(automaton.sets, 1)
            unmet = frozenset([0] if still_owing else [])
            moves.append((_Branches(states, still_owing, turn if states else 0), unmet))
        return moves
