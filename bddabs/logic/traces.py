"""The meaning of LTLf, evaluated on traces directly. It shares nothing with the automata."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from bddabs.core.arrays import Bools, Ints
from bddabs.logic.formulas import Formula
from bddabs.space.expressions import walk


def satisfied(root: Formula, atoms: Mapping[str, Bools], shape: tuple[int, int]) -> Bools:
    """Whether each trace of a batch satisfies the formula. `shape` is (steps, traces)."""
    truth: dict[Formula, Bools] = {}
    for node in walk([root]):
        args = [truth[arg] for arg in node.args]
        if node.op == "atom":
            truth[node] = atoms[node.value]
        elif not args:
            truth[node] = np.full(shape, node.op == "true")
        else:
            truth[node] = _MEANINGS[node.op](*args, *(node.value or ()))
    return truth[root][0]


def _soonest(p: Bools) -> Ints:
    """For each step, the first one from there on at which `p` holds; past the end if none."""
    steps = np.where(p, np.arange(len(p))[:, None], len(p))
    return np.minimum.accumulate(steps[::-1])[::-1]


def _eventually(p: Bools, first: int = 0, last: int | None = None) -> Bools:
    end, now = len(p), np.arange(len(p))
    soonest = _soonest(p)[np.minimum(now + first, end - 1)]
    latest = np.minimum(now + (end if last is None else last), end - 1)
    return (now + first < end)[:, None] & (soonest <= latest[:, None])


def _until(p: Bools, q: Bools) -> Bools:
    return _soonest(q) <= np.minimum(_soonest(~p), len(p) - 1)


_MEANINGS: dict[str, Callable[..., Bools]] = {
    "not": np.logical_not,
    "and": np.logical_and,
    "or": np.logical_or,
    "iff": np.equal,
    "X": lambda p: _eventually(p, 1, 1),
    "WX": lambda p: ~_eventually(~p, 1, 1),
    "F": _eventually,
    "G": lambda p, *steps: ~_eventually(~p, *steps),
    "U": _until,
    "R": lambda p, q: ~_until(~p, ~q),
}


def with_negations(atoms: Mapping[str, Bools]) -> dict[str, Bools]:
    return {**atoms, **{f"!{name}": ~truth for name, truth in atoms.items()}}
