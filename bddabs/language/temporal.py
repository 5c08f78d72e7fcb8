"""Temporal formulas: from parse trees to `Formula` graphs."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lark import Token

from bddabs.language.problem import Source
from bddabs.language.syntax import Document, Node
from bddabs.language.terms import Names, Scope
from bddabs.logic.automaton import Automaton
from bddabs.logic.formulas import Formula, atom, formula, is_always, without_negation
from bddabs.logic.ltlf import translate
from bddabs.logic.stopping import asks_only_always, settles, with_full_waits
from bddabs.space.expressions import walk
from bddabs.symbolic.diagram import tidied

_CONNECTIVES: dict[str, Callable[..., Formula]] = {
    "bracket": lambda p: p,
    "f_not": Formula.__invert__,
    "f_and": Formula.__and__,
    "f_or": Formula.__or__,
    "implies": lambda p, q: ~p | q,
    "iff": lambda p, q: formula("iff", p, q),
    "until": lambda p, q: formula("U", p, q),
    "release": lambda p, q: formula("R", p, q),
}
_PREFIX = "WX|[XFG]"


def read_formula(document: Document, constants: Scope, root: Node) -> Formula:
    built: dict[int, Formula] = {}
    for tree in root.iter_subtrees():  # children first, without recursion
        parts: list[Any] = tree.children
        if tree.data == "proposition":
            built[id(tree)] = _proposition(document, parts[0])
        elif tree.data == "temporal":
            built[id(tree)] = _temporal(document, constants, tree, built[id(parts[-1])])
        elif tree.data in _CONNECTIVES:
            built[id(tree)] = _CONNECTIVES[tree.data](*(built[id(part)] for part in parts))
    return built[id(root)]


def _proposition(document: Document, name: Token) -> Formula:
    if re.fullmatch(_PREFIX, name):
        raise document.error(name, f"'{name}' is an operator, and needs a formula after it")
    if name.lower() in ("true", "false"):
        return formula(name.lower())
    return atom(str(name))


def _temporal(document: Document, constants: Scope, tree: Any, operand: Formula) -> Formula:
    """One operator, or several run together as in `GF a`."""
    word, first, last, _ = tree.children
    if not re.fullmatch(f"({_PREFIX})+", word):
        raise document.error(
            word,
            f"'{word}' is followed by a formula, but is not X, WX, F or G; "
            "operators are in capitals, and U, R, &, |, -> or <-> go between formulas",
        )
    steps = None
    if first is not None:
        steps = constants.whole(first, "a bound", 0), constants.whole(last, "a bound", 0)
        if word[-1] == "X" or steps[0] > steps[1]:
            raise document.error(first, "bounds are for F and G, with the lower first: F[0, 10]")
    for op in reversed(re.findall(_PREFIX, word)):
        operand, steps = formula(op, operand, value=steps), None
    return operand


def as_ltlf_task(document: Document, tree: Node, root: Formula) -> Formula:
    """In negation normal form. A run ends as soon as its trace satisfies the formula, so one that
    stopping would satisfy is an error."""
    positive = without_negation(root)
    if document.source.may_stop_early:
        return positive
    if settles(positive):
        raise document.error(
            tree,
            "a run that stops on arrival satisfies 'F G', since LTLf tasks end. To stay for ever "
            "use 'spec settle'; for a time, give the steps, as in 'F G[0, 10] dock'",
        )
    if asks_only_always(positive) and _accepts_one_step(translate(root)):
        repeats = any(is_always(node) and node.args[0].op == "F" for node in walk([positive]))
        raise document.error(
            tree,
            "a run that stops at once can satisfy this formula, since LTLf tasks end. For an "
            f"endless task use 'spec {'patrol' if repeats else 'stay'}'; else add a goal, as in "
            "'... & F dock'",
        )
    return with_full_waits(positive)


def _accepts_one_step(automaton: Automaton) -> bool:
    first_step = replace(automaton.guards, roots=automaton.guards.roots[:1])
    return tidied(first_step, automaton.accepting.astype(int)).roots != (0,)


def parse_formula(text: str, *, ltlf_task: bool = False) -> Formula:
    document = Document(Source(text, "formula", Path()), "lone_formula")
    (tree,) = document.statements
    root = read_formula(document, Scope(Names(document), "", {}), tree)
    return as_ltlf_task(document, tree, root) if ltlf_task else root


def ltlf(text: str) -> Automaton:
    """The minimal complete DFA of an LTLf formula, with `.states` and `.accepts(trace)`."""
    return translate(parse_formula(text))
