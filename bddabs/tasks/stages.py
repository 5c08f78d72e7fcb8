"""Deterministic automata with marked edges: the one form of reach, stay, settle, patrol, LTLf."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bddabs.core.arrays import Bools, Ints
from bddabs.logic.automaton import Automaton
from bddabs.symbolic.diagram import Builder, Diagram


@dataclass(frozen=True)
class Stages:
    """It begins in stage 0. Level k of `guards` tests `atoms[k]`, and a letter leads from root q to
    the leaf that is the edge to take from stage q."""

    atoms: tuple[str, ...]
    guards: Diagram
    targets: Ints  # of each edge
    marked: Bools
    fatal: Bools

    @classmethod
    def of_automaton(cls, automaton: Automaton) -> Stages:
        """An edge is marked if it completes the trace."""
        targets = np.arange(automaton.states)
        return cls(
            automaton.atoms, automaton.guards, targets, automaton.accepting, automaton.hopeless
        )

    @classmethod
    def visiting(cls, atoms: Sequence[str]) -> Stages:
        """Stage k waits for atom k on edge 2k, and goes on to the next stage by edge 2k + 1."""
        count = len(atoms)
        builder, roots = Builder(2 * count), np.zeros(count, np.int64)
        for k in reversed(range(count)):
            (roots[k],) = builder.join(k, np.array([2 * k]), np.array([2 * k + 1]))
        stage, visits = np.divmod(np.arange(2 * count), 2)
        targets, fatal = (stage + visits) % count, np.zeros(2 * count, bool)
        return cls(tuple(atoms), builder.finish(roots), targets, visits == 1, fatal)

    @property
    def count(self) -> int:
        return len(self.guards.roots)

    def edge(self, stage: int, letter: Collection[str]) -> int:
        return self.guards.leaf(stage, lambda level: self.atoms[level] in letter)
