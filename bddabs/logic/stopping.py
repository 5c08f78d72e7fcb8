"""An LTLf task ends as soon as its trace satisfies the formula, and stopping must achieve nothing.

The formulas here are in negation normal form.
"""

from __future__ import annotations

from bddabs.logic.formulas import Formula, conjuncts, formula, held_to_the_end, is_always
from bddabs.space.expressions import walk

_EVENTUALITIES = ("F", "U", "X")


def _achieved(node: Formula) -> bool:
    return any(part.op in _EVENTUALITIES for part in walk([node]))


def with_full_waits(root: Formula) -> Formula:
    """A bounded `G` takes all its steps where it is to be achieved: under `F`, `X` or on the right
    of `U`, or in a formula with nothing else to achieve. As a rule to keep on the way, it asks
    nothing past the end."""
    as_rule: dict[Formula, Formula] = {}
    as_goal: dict[Formula, Formula] = {}
    for node in walk([root]):
        rules, goals = ([done[arg] for arg in node.args] for done in (as_rule, as_goal))
        if node.op in _EVENTUALITIES:
            rules = goals = [*rules[:-1], goals[-1]]
        elif node.op == "R" or is_always(node):
            goals = rules
        as_rule[node] = formula(node.op, *rules, value=node.value)
        if node.op == "G" and node.value:
            as_goal[node] = held_to_the_end(goals[0], node.value)
        else:
            as_goal[node] = formula(node.op, *goals, value=node.value)
    return as_rule[root] if _achieved(root) else as_goal[root]


def asks_only_always(root: Formula) -> bool:
    """Whether one way to meet it is made of unbounded `G` parts alone."""
    only: dict[Formula, bool] = {}
    for node in walk([root]):
        if node.op in ("and", "or"):
            only[node] = (all if node.op == "and" else any)(only[arg] for arg in node.args)
        else:
            only[node] = is_always(node)
    return only[root]


def settles(root: Formula) -> bool:
    """Whether it asks to get to an unbounded `G` that no other goal keeps the run in."""
    goals = [node for node in walk([root]) if node.op in _EVENTUALITIES]
    for goal in goals:
        target = goal.args[-1]
        if goal.op != "X" and asks_only_always(target):
            return True
        if any(map(is_always, conjuncts(target))) and all(goal in walk([g]) for g in goals):
            return True
    return False
