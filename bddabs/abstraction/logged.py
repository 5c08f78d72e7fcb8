"""The abstraction that a log shows. Its rows may depend on each other, so it has no bound."""

from __future__ import annotations

import math

import numpy as np

from bddabs.abstraction.relation import Relation
from bddabs.abstraction.successors import listed_successors
from bddabs.core import limits
from bddabs.core.arrays import Ints
from bddabs.core.errors import FileError
from bddabs.core.progress import Progress
from bddabs.language.problem import Problem
from bddabs.plants.logs.steps import Steps
from bddabs.symbolic.universe import Universe

_KEYS_AT_ONCE = 2**20


def from_log(problem: Problem, steps: Steps, universe: Universe, progress: Progress) -> Relation:
    """A pair is usable if it has enough rows, and at most a share mu of them show a successor that
    no other does: that share is the Good-Turing estimate of what has not been seen."""
    settings, outcomes = problem.sampling, problem.grid.size + 1
    limits.require(problem.pairs * outcomes, 2**63, "possible transitions", "Use fewer cells.")
    keys = counts = np.zeros(0, np.int64)
    waiting: list[Ints] = []
    for pairs, successors in steps:
        waiting.append(pairs * outcomes + successors + 1)
        if sum(map(len, waiting)) > max(len(keys), _KEYS_AT_ONCE):
            keys, counts = _counted(keys, counts, waiting)
            waiting = []
        progress.advance(steps.rows)
    keys, counts = _counted(keys, counts, waiting)
    if not len(keys):
        skipped = (f", {n:,} {why}" for why, n in steps.skipped.items() if n)
        message = f"{steps.path} shows no usable step: it has {steps.rows:,} rows{''.join(skipped)}"
        if steps.trajectories and steps.clocks["episode"] and not steps.clocks["time"]:
            message += ". If its runs are interleaved, it needs a column for the time"
        raise FileError(message)

    owners, successors = np.divmod(keys, outcomes)
    pairs, firsts = np.unique(owners, return_index=True)
    rows = np.add.reduceat(counts, firsts)
    lone = np.add.reduceat((counts == 1).astype(np.int64), firsts)
    least = settings.rows or math.ceil(3 / settings.mu)
    left = successors[firsts] == 0
    enough = rows >= least
    if settings.rows is None:
        enough &= lone <= settings.mu * rows
    seen = successors > 0
    columns = *np.divmod(owners[seen], problem.inputs.size), successors[seen] - 1
    transitions = listed_successors(universe)
    transitions.add(transitions.prepared(*columns))
    relation = Relation(transitions, path_conditions=0)
    relation.allowed = universe.pairs(pairs[enough & ~left])
    relation.forbidden = {
        "left_domain": universe.pairs(pairs[left]),
        "too_few_rows": universe.pairs(pairs[~enough & ~left]),
    }
    relation.method = {
        "kind": "log",
        "rows": steps.rows,
        "steps": int(counts.sum()),
        "skipped": steps.skipped,
        "trajectories": steps.trajectories,
        "clocks": steps.clocks if steps.trajectories else {},
        "least_rows": least,
    }
    return relation


def _counted(keys: Ints, counts: Ints, more: list[Ints]) -> tuple[Ints, Ints]:
    """The distinct keys and their counts, with `more` added."""
    new, added = np.unique(np.concatenate([keys[:0], *more]), return_counts=True)
    merged, places = np.unique(np.concatenate([keys, new]), return_inverse=True)
    return merged, np.bincount(places, np.concatenate([counts, added])).astype(np.int64)
