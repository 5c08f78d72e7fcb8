"""The Hanoi Omega-Automata format, versions 1 and 1.1: generalised Buchi automata."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedInput

from bddabs.core.errors import Place, SpecError
from bddabs.logic.explicit import ExplicitBuchi, GuardedEdge
from bddabs.logic.formulas import Formula, atom, conjunction, disjunction
from bddabs.logic.machines import LOST
from bddabs.logic.monitor import Monitor

_OUTSIDE_COMMENTS = re.compile(r'/\*|"(\\.|[^"\\])*"')
_IN_A_COMMENT = re.compile(r"/\*|\*/")


@functools.cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("hoa.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


def parse_hoa(text: str, name: str) -> ExplicitBuchi:
    return _Reader(text, name).automaton()


def _without_comments(text: str) -> str:
    """They nest. Blanks take their place, so that errors point to the right column."""
    pieces, depth, at = [], 0, 0
    while found := (_IN_A_COMMENT if depth else _OUTSIDE_COMMENTS).search(text, at):
        piece = text[at : found.end()]
        if depth:
            piece = re.sub(r"\S", " ", piece)
            depth += 1 if found[0] == "/*" else -1
        elif found[0] == "/*":
            piece, depth = f"{piece[:-2]}  ", 1
        pieces.append(piece)
        at = found.end()
    return "".join(pieces) + ("" if depth else text[at:])


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._lines = text.split("\n")
        try:
            tree: Any = _parser().parse(_without_comments(text))
        except UnexpectedInput as error:
            message = "this is not HOA without alternation, or the file ends too soon"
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
        states = list(self._tree.find_data("state"))
        known: Container[int] = {int(state.children[1]) for state in states}
        for size in self._tree.find_data("size"):
            known = range(int(size.children[0]))
        sets, visited, left = self._acceptance()
        first = frozenset(
            self._declared(start.children[0], known, "state")
            for start in self._tree.find_data("first")
        )
        edges: dict[int, list[GuardedEdge]] = defaultdict(list)
        for state in states:
            label, source, _, marks, *out = state.children
            for edge, guard in zip(out, self._guards_of(label, source, out)):
                _, target, own = edge.children
                tokens = (mark for group in (marks, own) if group for mark in group.children)
                met = {self._declared(mark, sets, "acceptance set") for mark in tokens}
                # The complement of a set is one more set.
                missed = (visited - met) | {len(sets) + k for k in left & met}
                edges[self._declared(source, known, "state")].append(
                    GuardedEdge(guard, self._declared(target, known, "state"), missed)
                )
        return ExplicitBuchi(self._atoms, first, edges)

    def _declared(self, number: Token, known: Container[int], what: str) -> int:
        if int(number) not in known:
            raise self._error(number, f"the {what} {number} is not declared")
        return int(number)

    def _guards_of(self, label: Any, source: Token, edges: Sequence[Any]) -> list[Formula]:
        """Without labels, edge k is for the letter whose true atoms are the bits of k."""
        labels = [edge.children[0] or label for edge in edges]
        if all(labels):
            return list(map(self._guard, labels))
        if any(labels) or len(edges) != 2 ** len(self._atoms):
            message = "label each edge of this state, or else list one edge for each letter"
            raise self._error(source, message)
        atoms = list(map(atom, self._atoms))
        return [
            conjunction(a if letter >> k & 1 else ~a for k, a in enumerate(atoms))
            for letter in range(len(edges))
        ]

    def _acceptance(self) -> tuple[range, frozenset[int], frozenset[int]]:
        """All sets, those to visit again and again, and those to leave again and again."""
        lines = list(self._tree.find_data("acceptance"))
        if len(lines) != 1:
            raise SpecError(f"{self._name} needs one 'Acceptance:' line")
        count, condition = lines[0].children
        sets, parts = range(int(count)), list(condition.iter_subtrees())
        if any(p.data not in ("both", "true", "infinitely", "infinitely_not") for p in parts):
            message = "only Buchi acceptance is read: Inf(0), or several joined by &"
            raise self._error(condition.meta, message)
        visited, left = (
            frozenset(
                self._declared(part.children[0], sets, "acceptance set")
                for part in parts
                if part.data == kind
            )
            for kind in ("infinitely", "infinitely_not")
        )
        return sets, visited, left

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
