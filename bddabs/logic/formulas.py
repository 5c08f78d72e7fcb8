"""Temporal formulas as a shared graph. Equal formulas are one object, and no walk recurses."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

from bddabs.space.expressions import walk

_DUALS = {"and": "or", "X": "WX", "F": "G", "U": "R", "true": "false"}
_DUALS |= {dual: op for op, dual in _DUALS.items()}
TEMPORAL = {"X", "WX", "F", "G", "U", "R"}


class Formula:
    """`value` is the name of an "atom", or the steps (first, last) of a bounded "F" or "G"."""

    __slots__ = ("__weakref__", "args", "op", "value")

    def __init__(self, op: str, args: tuple[Formula, ...], value: Any) -> None:
        self.op, self.args, self.value = op, args, value

    def __and__(self, other: Formula) -> Formula:
        return formula("and", self, other)

    def __or__(self, other: Formula) -> Formula:
        return formula("or", self, other)

    def __invert__(self) -> Formula:
        return self.args[0] if self.op == "not" else formula("not", self)


_known: WeakValueDictionary[tuple[str, tuple[Formula, ...], Any], Formula] = WeakValueDictionary()


def formula(op: str, *args: Formula, value: Any = None) -> Formula:
    return _known.setdefault((op, args, value), Formula(op, args, value))


TOP, BOTTOM = formula("true"), formula("false")


def atom(name: str) -> Formula:
    return formula("atom", value=name)


def atoms_of(root: Formula) -> list[str]:
    return [node.value for node in walk([root]) if node.op == "atom"]


def is_temporal(root: Formula) -> bool:
    return any(node.op in TEMPORAL for node in walk([root]))


def conjunction(parts: Iterable[Formula]) -> Formula:
    return _joined("and", parts, TOP, BOTTOM)


def disjunction(parts: Iterable[Formula]) -> Formula:
    return _joined("or", parts, BOTTOM, TOP)


def _joined(op: str, parts: Iterable[Formula], neutral: Formula, decisive: Formula) -> Formula:
    kept = [part for part in dict.fromkeys(parts) if part is not neutral]
    if decisive in kept:
        return decisive
    return functools.reduce(functools.partial(formula, op), kept or [neutral])


def is_always(node: Formula) -> bool:
    """Whether it is a `G` without bounds."""
    return node.op == "G" and not node.value


def conjuncts(root: Formula) -> list[Formula]:
    parts, seen, stack = [], set(), [root]
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            if node.op == "and":
                stack += reversed(node.args)
            else:
                parts.append(node)
    return parts


def opposite(literal: str) -> str:
    return literal[1:] if literal.startswith("!") else f"!{literal}"


def without_negation(root: Formula) -> Formula:
    """Negation normal form, where `!a` becomes an atom of its own, named "!a"."""
    holds: dict[Formula, Formula] = {}
    fails: dict[Formula, Formula] = {}
    for node in walk([root]):
        yes, no = [holds[arg] for arg in node.args], [fails[arg] for arg in node.args]
        if node.op == "atom":
            both = node, atom(opposite(node.value))
        elif node.op == "not":
            both = no[0], yes[0]
        elif node.op == "iff":
            both = yes[0] & yes[1] | no[0] & no[1], yes[0] & no[1] | no[0] & yes[1]
        elif (node.op, *yes[:1]) == ("U", TOP):
            both = formula("F", yes[1]), formula("G", no[1])
        elif (node.op, *yes[:1]) == ("R", BOTTOM):
            both = formula("G", yes[1]), formula("F", no[1])
        else:
            both = (
                formula(node.op, *yes, value=node.value),
                formula(_DUALS[node.op], *no, value=node.value),
            )
        holds[node], fails[node] = both
    return holds[root]


def with_negation(root: Formula) -> Formula:
    """Each literal "!a" as the negation of `a` again."""
    done: dict[Formula, Formula] = {}
    for node in walk([root]):
        if node.op == "atom" and node.value.startswith("!"):
            done[node] = ~atom(opposite(node.value))
        else:
            done[node] = formula(node.op, *(done[arg] for arg in node.args), value=node.value)
    return done[root]


def weakened(root: Formula) -> Formula:
    """An LTLf formula over literals that a finite trace meets unless it already breaks `root`."""
    done: dict[Formula, Formula] = {}
    for node in walk([root := without_negation(root)]):
        args = [done[arg] for arg in node.args]
        if node.op == "U":
            done[node] = formula("R", args[1], args[0] | args[1])
        elif node.op == "F" and node.value:
            cut_off = formula("G", formula("false"), value=(node.value[1],) * 2)
            done[node] = formula("F", *args, value=node.value) | cut_off
        elif node.op == "F":
            done[node] = formula("true")
        else:
            done[node] = formula("WX" if node.op == "X" else node.op, *args, value=node.value)
    return done[root]


def strengthened(root: Formula) -> Formula:
    """An LTLf formula over literals that a finite trace meets only if `root` asks no more of it."""
    done: dict[Formula, Formula] = {}
    for node in walk([root := without_negation(root)]):
        args = [done[arg] for arg in node.args]
        if node.op == "R":
            done[node] = formula("U", args[1], args[0] & args[1])
        elif node.op == "G":
            done[node] = held_to_the_end(args[0], node.value) if node.value else BOTTOM
        else:
            done[node] = formula("X" if node.op == "WX" else node.op, *args, value=node.value)
    return done[root]


def held_to_the_end(body: Formula, steps: tuple[int, int]) -> Formula:
    """`G[first, last] body`, on a trace that lasts until `last`."""
    return formula("G", body, value=steps) & formula("F", TOP, value=(steps[1], steps[1]))
