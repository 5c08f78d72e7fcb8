"""Complete deterministic automata whose guards are one shared decision diagram."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Bools, Ints
from bddabs.core.errors import UsageError
from bddabs.symbolic.diagram import LEAF, Diagram, distinct, tidied


def require_small(states: float, nodes: float) -> None:
    advice = "Split the task, or give its parts an order."
    limits.require(states, limits.AUTOMATON_STATES, "automaton states or more", advice)
    limits.require(nodes, limits.AUTOMATON_NODES, "nodes or more in the automaton's guards", advice)


@dataclass(frozen=True)
class Automaton:
    """It begins in state 0. Level k of `guards` tests `atoms[k]`, and a letter leads from root q to
    the leaf that is the state after q."""

    atoms: tuple[str, ...]
    guards: Diagram
    accepting: Bools

    @property
    def states(self) -> int:
        return len(self.accepting)

    def accepts(self, trace: Iterable[Collection[str]]) -> bool:
        """`trace` gives, for each step, the atoms that are true."""
        state = 0
        for letter in trace:
            if isinstance(letter, str):
                raise UsageError(f"a step is a set of atoms, such as {{'{letter}'}}, not a string")
            state = self.after(state, letter)
        return bool(self.accepting[state])

    def after(self, state: int, letter: Collection[str]) -> int:
        return self.guards.leaf(state, lambda level: self.atoms[level] in letter)

    @property
    def hopeless(self) -> Bools:
        """The state of a minimal automaton from which nothing is accepted, if it has one."""
        return ~self.accepting & (np.array(self.guards.roots) == np.arange(self.states))

    def both(self, other: Automaton) -> Automaton:
        """The minimal automaton for the traces that both accept. They have no atom in common."""
        above, below = self.guards, other.guards
        n, m = self.states, other.states
        sizes = n * len(below.level), m * (len(above.level) - n)
        require_small(n * m / 4, sum(sizes) / 4)  # the full product may well shrink
        # First `below`'s nodes, once for each next state of ours; then `above`'s inner nodes,
        # once for each present state of theirs.
        ours, theirs = np.arange(n), np.arange(m)

        def lower(nodes: Ints) -> Ints:
            return (nodes[:, None] * n + ours).ravel()

        def upper(nodes: Ints) -> Ints:
            handed_over = np.array(below.roots) * n + nodes[:, None]
            inner = sizes[0] + (nodes[:, None] - n) * m + theirs
            return np.where(nodes[:, None] < n, handed_over, inner)

        levels = np.where(below.level == LEAF, LEAF, below.level + len(self.atoms))
        guards = Diagram(
            np.concatenate([levels.repeat(n), above.level[n:].repeat(m)]),
            np.concatenate([lower(below.low), upper(above.low[n:]).ravel()]),
            np.concatenate([lower(below.high), upper(above.high[n:]).ravel()]),
            tuple(upper(np.array(above.roots)).T.ravel().tolist()),
        )
        accepting = np.outer(other.accepting, self.accepting).ravel()
        product = Automaton(self.atoms + other.atoms, guards, accepting).minimal()
        require_small(product.states, len(product.guards.level))
        return product

    def minimal(self) -> Automaton:
        """Moore's refinement: states stay together while their guards lead to the same classes."""
        kept = self._reachable()
        guards = replace(self.guards, roots=tuple(np.array(self.guards.roots)[kept].tolist()))
        leaves = np.zeros(self.states, np.int64)
        found, classes = distinct(self.accepting[kept].astype(np.int64), 2)
        while True:
            leaves[kept], count = classes, len(found)
            merged = tidied(guards, leaves)
            roots, size = np.array(merged.roots), len(merged.level)
            found, finer = distinct(classes * size + roots, count * size)
            if len(found) == count:
                break
            classes = finer
        members = np.sort(np.unique(classes, return_index=True)[1])  # so state 0 stays first
        merged = replace(merged, roots=tuple(roots[members].tolist()))
        guards = tidied(merged, np.argsort(classes[members]))
        return Automaton(self.atoms, guards, self.accepting[kept][members])

    def _reachable(self) -> Ints:
        guards = self.guards
        low, high = guards.low.copy(), guards.high.copy()
        low[: self.states] = high[: self.states] = guards.roots  # a leaf goes on at its root
        seen, new = np.zeros(len(low), bool), np.array([0])
        while len(new):
            seen[new] = True
            new = np.concatenate([low[new], high[new]])
            new = distinct(new[~seen[new]], len(seen))[0]
        return np.flatnonzero(seen[: self.states])
