"""What a task asks of the path between two samples. docs/language.md gives the meaning.

A task is rewritten to mention one more atom for each condition on a path. Such an atom is true at
a sample if its condition held on all of the way there, and at the first sample.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from bddabs.core import limits
from bddabs.logic.conditions import prime_form
from bddabs.logic.formulas import (
    BOTTOM,
    TEMPORAL,
    TOP,
    Formula,
    atom,
    conjunction,
    disjunction,
    formula,
    is_always,
    without_negation,
)
from bddabs.space.expressions import walk

State = TypeVar("State", bound=Hashable)
_Clause = tuple[Formula, ...]
_NEXT = ("X", "WX")


class PathAtoms:
    """Names conditions as they are met."""

    def __init__(self) -> None:
        self.conditions: dict[str, Formula] = {}

    def kept(self, condition: Formula) -> Formula:
        """That `condition` held on the way to this sample."""
        condition = prime_form(condition)
        if not condition.args and condition.op != "atom":
            return condition
        name = f"{_words(condition)}, on the way"  # which no region can be named
        self.conditions[name] = condition
        return atom(name)


def _words(condition: Formula) -> str:
    words: dict[Formula, str] = {}
    for node in walk([condition]):
        parts = [f"({words[a]})" if a.args and a.op != node.op else words[a] for a in node.args]
        words[node] = f" {node.op} ".join(parts) or str(node.value or node.op).replace("!", "not ")
    return words[condition]


class FormulaOnPaths(PathAtoms):
    """For a formula in negation normal form. What `G`, `U` and `R` ask to hold from one sample to
    the next must also hold at every point between them."""

    def __init__(self, root: Formula) -> None:
        super().__init__()
        self.begins_on_the_way = False  # whether an obligation to keep something can
        self.skips_the_way = False  # whether an `X` that is kept asks for samples alone
        self._at: dict[Formula, Formula] = {}
        self._ways: dict[Formula, Formula] = {}
        self._temporal: set[Formula] = set()
        for node in walk([root]):
            if node.op in TEMPORAL or self._temporal.intersection(node.args):
                self._temporal.add(node)
            self._at[node] = self._at_a_sample(node)
        self.formula = self._at[root]

    def _at_a_sample(self, node: Formula) -> Formula:
        args = [self._at[arg] for arg in node.args]
        if node.op == "U":
            return formula("U", conjunction([args[0], self._onward(*node.args)]), args[1])
        if node.op == "R":
            until_released = disjunction([args[0], self._onward(node.args[1])])
            return formula("R", args[0], args[1] & until_released)
        if is_always(node):
            return formula("G", conjunction([args[0], self._onward(node.args[0])]))
        if node.op == "G" and node.value[0] < node.value[1]:
            step = conjunction([args[0], self._onward(node.args[0]), formula("WX", args[0])])
            return formula("G", step, value=(node.value[0], node.value[1] - 1))
        return formula(node.op, *args, value=node.value)

    def _onward(self, *either: Formula) -> Formula:
        """That one of these holds at each point from this sample to the next."""
        return conjunction(map(self._clause_onward, self._clauses(either)))

    def _clauses(self, either: Sequence[Formula]) -> list[_Clause]:
        """A conjunction of disjunctions, each of conditions and temporal operators."""
        clauses: list[_Clause] = []
        pending = [tuple(either)]
        while pending:
            clause = pending.pop()
            mixed = next((p for p in clause if p in self._temporal and p.op not in TEMPORAL), None)
            if mixed is None:
                clauses.append(clause)
                continue
            rest = tuple(part for part in clause if part is not mixed)
            if mixed.op == "or":
                pending.append((*rest, *mixed.args))
            else:
                pending += [(*rest, arg) for arg in mixed.args]
            what = "cases or more of the formula between samples"
            limits.require(len(clauses), limits.FORMULA_SIZE, what, "Add 'check at samples'.")
        return clauses

    def _clause_onward(self, clause: _Clause) -> Formula:
        if len(clause) == 1 and clause[0].op in _NEXT:  # as `G X p` is `X G p`
            return formula("WX", self._onward(*clause[0].args))
        operators = [part for part in clause if part in self._temporal]
        condition = disjunction(part for part in clause if part not in self._temporal)
        for part in operators:
            # As in `a -> F !a`, where the next sample decides whatever happens on the way.
            if part.op == "F" and part.args[0] is condition and not (part.value or [0])[0]:
                return TOP
        kept = self.kept(condition)
        if kept is TOP:
            return TOP
        ways = [] if kept is BOTTOM and operators else [formula("WX", kept)]
        return disjunction([*ways, *map(self._operator_onward, operators)])

    def _operator_onward(self, node: Formula) -> Formula:
        if node not in self._ways:
            now, then = self._at[node], formula("WX", self._at[node])
            if node.op == "U":
                then &= self._rest_of_the_way(*node.args)
            elif node.op in ("G", "R") and not (node.value or [0])[0]:
                then &= self._rest_of_the_way(node.args[-1])
            self.skips_the_way |= node.op in _NEXT
            counts_steps = node.op in _NEXT or node.value
            self._ways[node] = now | then if counts_steps else then
        return self._ways[node]

    def _rest_of_the_way(self, *either: Formula) -> Formula:
        """For an obligation that begins on the way. It is not known where, so it is asked of the
        whole way, unless the way begins where it does not hold: `a -> G a` must let a run in."""
        self.begins_on_the_way = True
        if self._temporal.intersection(either):
            return self._onward(*either)
        return disjunction([self._onward(*either), without_negation(~disjunction(either))])


def tolerated(edges: Mapping[State, Sequence[tuple[Formula, State]]]) -> dict[State, Formula]:
    """For an automaton's states, the condition under which a point on the way loses nothing.

    `edges` are the guards and targets from which the task can still be met. A state that cannot
    wait counts samples, so it is held only to what some state tolerates.
    """
    own = {state: disjunction(guard for guard, _ in out) for state, out in edges.items()}
    anywhere = disjunction(own.values())

    def waits(state: State) -> bool:
        loops = (guard for guard, target in edges[state] if target == state)
        return prime_form(disjunction(loops)) is not BOTTOM

    return {state: own[state] if waits(state) else anywhere for state in edges}


def leading_to(goals: Iterable[State], edges: Iterable[tuple[State, State]]) -> set[State]:
    """`goals`, and the states from which edges lead to one."""
    sources: dict[State, list[State]] = defaultdict(list)
    for source, target in edges:
        sources[target].append(source)
    found = set(goals)
    pending = list(found)
    while pending:
        new = set(sources[pending.pop()]) - found
        found |= new
        pending += new
    return found
