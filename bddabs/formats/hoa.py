"""The Hanoi Omega-Automata format, version 1: generalised Buchi automata with explicit labels."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedInput

from bddabs.core.errors import Place, SpecError
from bddabs.logic.buchi import Buchi, Move
from bddabs.logic.machines import LOST
from bddabs.logic.monitor import Monitor


@functools.cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("hoa.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


class Hoa(Buchi):
    """An automaton from a file. It need not be good for MDPs: `limit_deterministic` makes it so."""

    def __init__(self, text: str, name: str) -> None:
        self._name, self._lines = name, text.split("\n")
        try:
            tree: Any = _parser().parse(text)
        except UnexpectedInput as error:
            message = "this is not HOA with explicit labels, or the file ends too soon"
            raise self._error(error, message) from None
        self.atoms = [
            re.sub(r"\\(.)", r"\1", s[1:-1])
            for t in tree.find_data("atoms")
            for s in t.children[1:]
        ]
        self.first = frozenset(int(start.children[0]) for start in tree.find_data("first"))
        required = self._required(tree)
        self.sets = len(required)
        self._aliases = [alias.children for alias in tree.find_data("alias")]
        self._edges: dict[int, list[tuple[Any, Move]]] = defaultdict(list)
        for label, source, _, marks, *edges in (
            state.children for state in tree.find_data("state")
        ):
            for guard, target, own in (edge.children for edge in edges):
                if (guard or label) is None:
                    raise self._error(target, "this edge has no label; write them explicitly")
                met = {int(mark) for sets in (marks, own) if sets for mark in sets.children}
                owed = frozenset(k for k, mark in enumerate(required) if mark not in met)
                self._edges[int(source)].append((guard or label, (int(target), owed)))

    def _required(self, tree: Any) -> list[int]:
        conditions = [found.children[1] for found in tree.find_data("acceptance")]
        if len(conditions) != 1:
            raise SpecError(f"{self._name} needs one 'Acceptance:' line")
        parts = list(conditions[0].iter_subtrees())
        if any(part.data not in ("both", "true", "infinitely") for part in parts):
            message = "only Buchi acceptance is read: Inf(0), or several joined by &"
            raise self._error(conditions[0].meta, message)
        return sorted({int(part.children[0]) for part in parts if part.data == "infinitely"})

    def _error(self, at: Any, message: str) -> SpecError:
        line = at.line if at.line > 0 else len(self._lines)
        return SpecError(message, Place(self._name, line, max(at.column, 1), self._lines[line - 1]))

    def moves(self, state: int, letter: frozenset[str]) -> Iterable[Move]:
        names = {
            str(k): (atom in letter, f"!{atom}" in letter) for k, atom in enumerate(self.atoms)
        }
        for name, guard in self._aliases:
            names[str(name)] = self._verdict(guard, names)
        return [move for guard, move in self._edges[state] if self._verdict(guard, names)[0]]

    def _verdict(self, guard: Any, names: dict[str, tuple[bool, bool]]) -> tuple[bool, bool]:
        """Whether it surely holds, and surely fails; on a region's border, neither."""
        known: dict[int, tuple[bool, bool]] = {}
        for part in guard.iter_subtrees():
            args = [known[id(arg)] for arg in part.children if not isinstance(arg, Token)]
            holds, fails = zip(*args) if args else ((), ())
            if part.data == "name" and part.children[0] in names:
                known[id(part)] = names[part.children[0]]
            elif part.data in ("both", "true"):
                known[id(part)] = all(holds), any(fails)
            elif part.data in ("either", "false"):
                known[id(part)] = any(holds), all(fails)
            elif part.data == "negation":
                known[id(part)] = fails[0], holds[0]
            else:
                raise self._error(part.meta, "this is no proposition's number, and no alias")
        return known[id(guard)]


def hoa_text(monitor: Monitor, atoms: Sequence[str]) -> Iterator[str]:
    """For a monitor over `Labels.all_over(atoms)`. A jump is folded into the edge before it."""
    names = "".join(' "' + re.sub(r'(["\\])', r"\\\1", atom) + '"' for atom in atoms)
    yield f"HOA: v1\nStates: {monitor.states}\nStart: 0\nAP: {len(atoms)}{names}\n"
    yield "acc-name: Buchi\nAcceptance: 1 Inf(0)\n"
    yield "properties: trans-labels explicit-labels state-acc semi-deterministic\n--BODY--\n"
    for state, row in enumerate(monitor.following.tolist()):
        yield f"State: {state}{' {0}' * bool(monitor.accepting[state])}\n"
        for cube, after in _cubes(row, len(atoms)):
            label = "&".join(cube) or "t"
            yield from (f"[{label}] {q}\n" for q in (after, *monitor.jumps[after]) if q != LOST)
    yield "--END--\n"


def _cubes(row: list[int], atoms: int) -> list[tuple[list[str], int]]:
    if not atoms:
        return [([], row[0])]
    low, high = row[: len(row) // 2], row[len(row) // 2 :]
    if low == high:
        return _cubes(low, atoms - 1)
    halves = ((f"!{atoms - 1}", low), (str(atoms - 1), high))
    return [([*cube, word], q) for word, half in halves for cube, q in _cubes(half, atoms - 1)]
