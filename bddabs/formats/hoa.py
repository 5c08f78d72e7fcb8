"""The Hanoi Omega-Automata format, version 1: generalised Buchi automata with explicit labels."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedInput

from bddabs.core.errors import Place, SpecError
from bddabs.logic.explicit import ExplicitBuchi, GuardedEdge
from bddabs.logic.formulas import Formula, atom, conjunction, disjunction
from bddabs.logic.machines import LOST
from bddabs.logic.monitor import Monitor


@functools.cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("hoa.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


def parse_hoa(text: str, name: str) -> ExplicitBuchi:
    return _Reader(text, name).automaton()


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._lines = text.split("\n")
        try:
            tree: Any = _parser().parse(text)
        except UnexpectedInput as error:
            message = "this is not HOA with explicit labels, or the file ends too soon"
            raise self._error(error, message) from None
        self._tree: Any = tree
        self._atoms = [
            re.sub(r"\\(.)", r"\1", quoted[1:-1])
            for line in tree.find_data("atoms")
            for quoted in line.children[1:]
        ]
        self._guards = {str(k): atom(name) for k, name in enumerate(self._atoms)}
        for alias, guard in (line.children for line in self._tree.find_data("alias")):
            self._guards[str(alias)] = self._guard(guard)

    def automaton(self) -> ExplicitBuchi:
        first = frozenset(int(start.children[0]) for start in self._tree.find_data("first"))
        required = self._required()
        edges: dict[int, list[GuardedEdge]] = defaultdict(list)
        for state in self._tree.find_data("state"):
            label, source, _, marks, *out = state.children
            for guard, target, own in (edge.children for edge in out):
                if (guard or label) is None:
                    raise self._error(target, "this edge has no label; write them explicitly")
                met = {int(mark) for sets in (marks, own) if sets for mark in sets.children}
                edge = GuardedEdge(self._guard(guard or label), int(target), required - met)
                edges[int(source)].append(edge)
        return ExplicitBuchi(self._atoms, first, edges)

    def _required(self) -> frozenset[int]:
        conditions = [found.children[1] for found in self._tree.find_data("acceptance")]
        if len(conditions) != 1:
            raise SpecError(f"{self._name} needs one 'Acceptance:' line")
        parts = list(conditions[0].iter_subtrees())
        if any(part.data not in ("both", "true", "infinitely") for part in parts):
            message = "only Buchi acceptance is read: Inf(0), or several joined by &"
            raise self._error(conditions[0].meta, message)
        return frozenset(int(part.children[0]) for part in parts if part.data == "infinitely")

    def _guard(self, tree: Any) -> Formula:
        built: dict[int, Formula] = {}
        for part in tree.iter_subtrees():
            args = [built[id(arg)] for arg in part.children if not isinstance(arg, Token)]
            if part.data == "name" and part.children[0] in self._guards:
                built[id(part)] = self._guards[part.children[0]]
            elif part.data in ("both", "true"):
                built[id(part)] = conjunction(args)
            elif part.data in ("either", "false"):
                built[id(part)] = disjunction(args)
            elif part.data == "negation":
                built[id(part)] = ~args[0]
            else:
                raise self._error(part.meta, "this is no proposition's number, and no alias")
        return built[id(tree)]

    def _error(self, at: Any, message: str) -> SpecError:
        line = at.line if at.line > 0 else len(self._lines)
        return SpecError(message, Place(self._name, line, max(at.column, 1), self._lines[line - 1]))


def hoa_text(monitor: Monitor, atoms: Sequence[str]) -> Iterator[str]:
    """For a monitor over `Labels.all_over(atoms)`. An epsilon move joins the edge before it."""
    names = "".join(' "' + re.sub(r'(["\\])', r"\\\1", atom) + '"' for atom in atoms)
    yield f"HOA: v1\nStates: {monitor.states}\nStart: 0\nAP: {len(atoms)}{names}\n"
    yield "acc-name: Buchi\nAcceptance: 1 Inf(0)\n"
    yield "properties: trans-labels explicit-labels state-acc semi-deterministic\n--BODY--\n"
    for state, row in enumerate(monitor.following.tolist()):
        yield f"State: {state} {{0}}\n" if monitor.accepting[state] else f"State: {state}\n"
        for cube, after in _cubes(row, len(atoms)):
            label = "&".join(cube) or "t"
            targets = after, *monitor.epsilon_moves[after]
            yield from (f"[{label}] {q}\n" for q in targets if LOST not in (state, q))
    yield "--END--\n"


def _cubes(row: list[int], atoms: int) -> list[tuple[list[str], int]]:
    if not atoms:
        return [([], row[0])]
    low, high = row[: len(row) // 2], row[len(row) // 2 :]
    if low == high:
        return _cubes(low, atoms - 1)
    halves = ((f"!{atoms - 1}", low), (str(atoms - 1), high))
    return [([*cube, word], q) for word, half in halves for cube, q in _cubes(half, atoms - 1)]
