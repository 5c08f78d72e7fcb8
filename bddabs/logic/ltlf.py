"""From an LTLf formula to its minimal DFA.

The kind of a trace is the truth of each `X` subformula just before it. A state is the set of kinds
that the rest of the trace may have, as a BDD. Only kinds that some trace has are kept, so equal
languages are equal BDDs, and the automaton is minimal as it is built.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping

import numpy as np

from bddabs.core import limits
from bddabs.core.errors import LimitError
from bddabs.logic.automaton import Automaton, require_small
from bddabs.logic.formulas import Formula, atoms_of, conjunction, conjuncts, formula
from bddabs.space.expressions import linked, walk
from bddabs.symbolic.diagram import LEAF, Diagram, tidied
from bddabs.symbolic.engine import Set, open_engine

_ENGINE_BYTES = 2**28


def translate(root: Formula) -> Automaton:
    """The minimal complete automaton, which rejects the empty trace."""
    parts = linked(conjuncts(in_core(root)), atoms_of)
    try:
        automata = [_Translation(conjunction(part)).automaton() for part in parts]
    except MemoryError:
        raise LimitError("the formula's automaton is too large. Split the task.") from None
    return functools.reduce(Automaton.both, sorted(automata, key=lambda a: a.states))


def in_core(root: Formula) -> Formula:
    """The same formula with `X` and `U` as its only temporal operators."""
    nodes = walk([root])
    size = sum(1 + (node.value[1] if node.op in ("F", "G") and node.value else 0) for node in nodes)
    what = "operators in the formula, with one for each step of a bound"
    limits.require(size, limits.FORMULA_SIZE, what, "Use a longer period, or split the task.")

    def eventually(p: Formula, steps: tuple[int, int] | None) -> Formula:
        if steps is None:
            return formula("U", formula("true"), p)
        soon = p
        for step in reversed(range(steps[1])):
            soon = p | formula("X", soon) if step >= steps[0] else formula("X", soon)
        return soon

    done: dict[Formula, Formula] = {}
    for node in nodes:
        args = [done[arg] for arg in node.args]
        match node.op:
            case "not":
                done[node] = ~args[0]
            case "WX":
                done[node] = ~formula("X", ~args[0])
            case "F":
                done[node] = eventually(args[0], node.value)
            case "G":
                done[node] = ~eventually(~args[0], node.value)
            case "R":
                done[node] = ~formula("U", ~args[0], ~args[1])
            case _:
                done[node] = formula(node.op, *args, value=node.value)
    return done[root]


class _Translation:
    """Levels: the atoms; then, in the formula's order, each atom again and each promise twice.

    A promise is a formula whose truth one step later matters. The first atoms put a state's guards
    above its successors; the second keep the relation between kinds small.
    """

    def __init__(self, root: Formula) -> None:
        self._root, self._nodes = root, walk([root])
        self._atoms = tuple(atoms_of(root))
        promised = {root, *(node for node in self._nodes if node.op == "U")}
        promised |= {node.args[0] for node in self._nodes if node.op == "X"}
        self._inner_atoms: dict[str, int] = {}
        self._promises: dict[Formula, int] = {}
        count = len(self._atoms)
        for node in self._nodes:
            for atom in (*node.args, root):  # beside the first formula that uses it
                if atom.op == "atom" and atom.value not in self._inner_atoms:
                    self._inner_atoms[atom.value], count = count, count + 1
            if node in promised:
                self._promises[node], count = count, count + 2
        work = 2 ** min(5 + len(promised), 16)
        self._engine = open_engine("oxidd", [""] * count, work, memory=_ENGINE_BYTES)

    def _now(self, atoms: Mapping[str, int], kinds: Set) -> dict[int, Set]:
        """Each promise's truth, from the present letter and the kind of what follows."""
        engine = self._engine
        truth: dict[Formula, Set] = {}
        later = {node: engine.variables[level] for node, level in self._promises.items()}
        for node in self._nodes:
            args = [truth[arg] for arg in node.args]
            match node.op:
                case "atom":
                    value = engine.variables[atoms[node.value]]
                case "true" | "false":
                    value = engine.true if node.op == "true" else engine.false
                case "not":
                    value = ~args[0]
                case "and":
                    value = args[0] & args[1]
                case "or":
                    value = args[0] | args[1]
                case "iff":
                    value = engine.ite(args[0], args[1], ~args[1])
                case "X":
                    value = later[node.args[0]]
                case _:
                    value = args[1] | args[0] & later[node]
            truth[node] = value & kinds
        return {level: truth[node] for node, level in self._promises.items()}

    def _kinds(self, empty: Set) -> Set:
        engine, now = self._engine, self._now(self._inner_atoms, self._engine.true)
        twins = {level: engine.variables[level + 1] for level in now}
        longer = engine.intersection(engine.ite(twins[k], f, ~f) for k, f in now.items())
        back = engine.substitution({level + 1: engine.variables[level] for level in now})
        levels = sorted([*now, *self._inner_atoms.values()])
        kinds = empty
        while (more := kinds | back(engine.and_exists(levels, longer, kinds))) != kinds:
            kinds = more
            engine.tidy()
        return kinds

    def automaton(self) -> Automaton:
        engine, first_promise = self._engine, len(self._atoms)
        empty = engine.intersection(~engine.variables[k] for k in self._promises.values())
        kinds = self._kinds(empty)
        read = engine.substitution(self._now({a: k for k, a in enumerate(self._atoms)}, kinds))
        nodes = [engine.variables[self._promises[self._root]] & kinds]
        numbers = {nodes[0]: 0}

        def number(node: Set) -> int:
            if (found := numbers.setdefault(node, len(nodes))) == len(nodes):
                nodes.append(node)
            return found

        rows, roots, accepting = [], [], []
        for k, node in enumerate(nodes):  # which grows on the way
            if node not in (engine.true, engine.false):
                level, low, high = engine.branches(node)
                if level < first_promise:
                    rows.append((level, number(low), number(high)))
                    continue
            rows.append((LEAF, k, k))
            roots.append(number(read(node) & kinds))
            accepting.append(node & empty != engine.false)
            require_small(len(roots), len(nodes))
            engine.tidy()
        table = np.array(rows)
        order = np.argsort(table[:, 0] != LEAF, kind="stable")
        place = np.argsort(order)
        levels, lows, highs = table[order].T
        guards = Diagram(levels, place[lows], place[highs], tuple(place[roots].tolist()))
        return Automaton(self._atoms, tidied(guards), np.array(accepting))
