"""Formulas without a temporal operator, over atoms or over literals such as "!a"."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Collection, Iterable

import numpy as np

from bddabs.core import limits
from bddabs.logic.formulas import (
    TOP,
    Formula,
    atom,
    atoms_of,
    conjunction,
    disjunction,
    opposite,
    without_negation,
)
from bddabs.logic.traces import satisfied, with_negations
from bddabs.space.expressions import walk

_MOST_ATOMS = 12  # past this, a truth table is too dear

_Cube = frozenset[str]


def holds(condition: Formula, true: Collection[str]) -> bool:
    truth: dict[Formula, bool] = {}
    for node in walk([condition := without_negation(condition)]):
        if node.args:
            truth[node] = (all if node.op == "and" else any)(truth[arg] for arg in node.args)
        else:
            truth[node] = node is TOP or node.value in true
    return truth[condition]


def completions(letter: frozenset[str], atoms: Iterable[str]) -> list[frozenset[str]]:
    """What may be true in a cell that lies on the border of some regions."""
    undecided = [(a, opposite(a)) for a in atoms if a not in letter and opposite(a) not in letter]
    limits.require(len(undecided), limits.FREE_ATOMS, "borders in one cell", "Use more cells.")
    return [letter.union(choice) for choice in itertools.product(*undecided)]


def prime_form(condition: Formula) -> Formula:
    """The union of all prime implicants: the same for equal conditions, and decided on a border
    wherever both sides agree. A condition with very many atoms is left as it is."""
    condition = without_negation(condition)
    atoms = sorted({literal.lstrip("!") for literal in atoms_of(condition)})
    if len(atoms) > _MOST_ATOMS:
        return condition
    codes = np.arange(1 << len(atoms))[None]
    truths = with_negations({a: codes >> k & 1 == 1 for k, a in enumerate(atoms)})

    @functools.cache
    def primes(table: tuple[bool, ...]) -> frozenset[_Cube]:
        if len(set(table)) == 1:
            return frozenset([_Cube()] if table[0] else [])
        half = len(table) // 2
        name, low, high = atoms[half.bit_length() - 1], table[:half], table[half:]
        either = primes(tuple(map(operator.and_, low, high)))
        without = (cube | {opposite(name)} for cube in primes(low) - either)
        return either.union(without, (cube | {name} for cube in primes(high) - either))

    cubes = primes(tuple(satisfied(condition, truths, codes.shape).tolist()))
    return disjunction(conjunction(map(atom, cube)) for cube in sorted(map(sorted, cubes)))
