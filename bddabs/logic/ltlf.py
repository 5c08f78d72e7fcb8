"""From an LTLf formula to its minimal DFA.

The kind of a trace is the truth of each `X` subformula just before it. A state is the set of kinds
that the rest of the trace may have, as a BDD. Only kinds that some trace has are kept, so equal
languages are equal BDDs, and the automaton is minimal as it is built.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from bddabs.core import limits
from bddabs.core.errors import LimitError
from bddabs.logic.automaton import Automaton, require_small
from bddabs.logic.formulas import Formula, atoms_of, conjunction, conjuncts, formula
from bddabs.space.expressions import linked, walk
from bddabs.symbolic.diagram import LEAF, Diagram, tidied
from bddabs.symbolic.engine import Set, open_engine

_ENGINE_BYTES = 2**28
_MOST_AWAITED = 10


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


def _most_atoms_awaited(nodes: Sequence[Formula]) -> int:
    """At any place in `nodes`: those that have been used, and will be again."""
    uses: dict[Formula, list[int]] = {}
    for place, node in enumerate(nodes):
        for atom in (arg for arg in node.args if arg.op == "atom"):
            uses.setdefault(atom, []).append(place)
    awaited = np.zeros(len(nodes), np.int64)
    for places in uses.values():
        awaited[places[0] : places[-1]] += 1
    return int(awaited.max())


class _Translation:
    """Levels: the atoms; then, in the formula's order, each atom again and each promise twice.

    A promise is a formula whose truth one step later matters. The first atoms put a state's guards
    above its successors; the second keep the relation between kinds small. That doubles with each
    atom that is awaited, so with many, each use has its own level. This admits kinds that no trace
    has, and the automaton must then be minimised.
    """

    def __init__(self, root: Formula) -> None:
        self._root, self._nodes = root, walk([root])
        self._atoms = tuple(atoms_of(root))
        promised = {root, *(node for node in self._nodes if node.op == "U")}
        promised |= {node.args[0] for node in self._nodes if node.op == "X"}
        self._unties = _most_atoms_awaited(self._nodes) > _MOST_AWAITED
        self._inner_atoms: dict[tuple[Formula, Formula], int] = {}  # by the user and the atom
        self._promises: dict[Formula, int] = {}
        first: dict[Formula, int] = {}
        count = len(self._atoms)
        for node in self._nodes:
            for atom in (part for part in (*node.args, node) if part.op == "atom"):
                if atom is node and node not in promised:
                    continue
                if self._unties or atom not in first:  # beside the first formula that uses it
                    first[atom], count = count, count + 1
                self._inner_atoms[node, atom] = first[atom]
            if node in promised:
                self._promises[node], count = count, count + 2
        work = 2 ** min(5 + len(promised), 16)
        self._engine = open_engine("oxidd", [""] * count, work, memory=_ENGINE_BYTES)

    def _now(self) -> dict[int, Set]:
        """Each promise's truth, from the present letter and the kind of what follows."""
        engine = self._engine
        truth: dict[Formula, Set] = {}
        atoms = {use: engine.variables[level] for use, level in self._inner_atoms.items()}
        later = {node: engine.variables[level] for node, level in self._promises.items()}
        for node in self._nodes:
            args = [atoms[node, arg] if arg.op == "atom" else truth[arg] for arg in node.args]
            match node.op:
                case "atom":
                    value = atoms.get((node, node), engine.false)  # unused, unless it is promised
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
            truth[node] = value
        return {level: truth[node] for node, level in self._promises.items()}

    def _longer(self) -> Set:
        """From a kind and a letter to the kind of the trace that is one letter longer, as twins."""
        engine = self._engine
        return engine.intersection(
            engine.ite(engine.variables[level + 1], f, ~f) for level, f in self._now().items()
        )

    def _kinds(self, empty: Set, longer: Set) -> Set:
        engine, promises = self._engine, self._promises.values()
        back = engine.substitution({level + 1: engine.variables[level] for level in promises})
        levels = sorted({*promises, *self._inner_atoms.values()})
        kinds = empty
        while (more := kinds | back(engine.and_exists(levels, longer, kinds))) != kinds:
            kinds = more
            engine.tidy()
        return kinds

    def _reader(self, longer: Set) -> Callable[[Set], Set]:
        """From a state to its guards, with the next states below them."""
        engine, promises = self._engine, self._promises.values()
        twins = [level + 1 for level in promises]
        as_twins = engine.substitution({level: engine.variables[level + 1] for level in promises})
        on_top = engine.substitution(
            {
                level: engine.variables[self._atoms.index(atom.value)]
                for (_, atom), level in self._inner_atoms.items()
            }
        )
        return lambda state: on_top(engine.and_exists(twins, longer, as_twins(state)))

    def automaton(self) -> Automaton:
        engine, first_promise = self._engine, len(self._atoms)
        empty = engine.intersection(~engine.variables[k] for k in self._promises.values())
        kinds = self._kinds(empty, longer := self._longer())
        read = self._reader(longer & kinds)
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
            roots.append(number(read(node)))
            accepting.append(node & empty != engine.false)
            require_small(len(roots), len(nodes))
            engine.tidy()
        table = np.array(rows)
        order = np.argsort(table[:, 0] != LEAF, kind="stable")
        place = np.argsort(order)
        levels, lows, highs = table[order].T
        guards = Diagram(levels, place[lows], place[highs], tuple(place[roots].tolist()))
        automaton = Automaton(self._atoms, tidied(guards), np.array(accepting))
        return automaton.minimal() if self._unties else automaton
