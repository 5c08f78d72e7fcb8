"""The MDP of a spec's plant: exact where it can be, and else counts of sampled steps."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bddabs.abstraction.base import Abstraction, Transitions
from bddabs.abstraction.job import Job
from bddabs.abstraction.mdp import Mdp, require_fits
from bddabs.abstraction.sampled.points import ExtremePoints, drawn_by_user
from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints, offsets
from bddabs.core.seeds import stream
from bddabs.core.threads import in_order
from bddabs.language.problem import Choice, Problem
from bddabs.plants.base import with_draws
from bddabs.space.grid import OUTSIDE, describe

_POINTS_AT_ONCE = 2**17
_LEAST_SAMPLES, _LEAST_IF_DEAR = 100, 30  # for a pair
_BUDGET, _BUDGET_IF_DEAR = 3 * 10**7, 10**6
_MOST_FOR_A_PAIR = 2**17
_MOST_WITHOUT_CHANCE = 200  # where only which successors occur matters
_MOST_CASES = 4096  # of finite noise, that are listed


class Choices(NamedTuple):
    """What some pairs lead to. With n cells, the target n is a failure, and a target is n + 2
    times the bits of the path conditions that were broken, plus its cell."""

    sizes: Ints  # for each pair, the number of its targets
    targets: Ints
    chances: Floats


_NO_CHOICES = Choices(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


class MarkovModel(Abstraction):
    """Pairs are examined when they are asked for."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._problem = problem = job.problem
        self._table = self._cases = None
        self._whole: Mdp | None = None
        self._samples = 0
        self.plant_calls = 0
        noise = [d for d in problem.disturbances if isinstance(d, Choice)]
        if not problem.grid.widths.any() and len(noise) == len(problem.disturbances):
            self._table = job.plant.known_chances()
            if not job.plant.is_random and math.prod(len(d.values) for d in noise) <= _MOST_CASES:
                self._cases = _cases_of(noise)
        self.is_listed = self._table is not None or self._cases is not None
        # A black box that answered a few calls alike may still be random.
        self.is_exact = self._table is not None or (self.is_listed and not job.plant.is_dear)
        self.needs_audit = self.is_listed and job.plant.is_dear
        self._known = np.zeros(0, np.int64), _NO_CHOICES

    def whole(self) -> Mdp:
        """A state for each cell, then a failure and a success."""
        if self._whole is None:
            problem = self._problem
            require_fits(problem.pairs)
            sizes, targets, chances = self.choices(np.arange(problem.pairs), compares=True)
            firsts = np.arange(0, problem.pairs + 1, problem.inputs.size)
            self._whole = Mdp(firsts, offsets(sizes), targets, chances).with_sinks()
        return self._whole

    def choices(self, pairs: Ints, *, compares: bool = False) -> Choices:
        """For ascending `pairs`. A solver that `compares` them needs their probabilities."""
        if self._whole:
            starts, places = self._whole.transitions_of(pairs)
            return Choices(
                np.diff(starts), self._whole.targets[places], self._whole.chances[places]
            )
        with self._job.progress.stage("abstract"):
            if self._table is not None:
                found = _from_table(self._problem, self._table, pairs)
            else:
                found = self._stepped(pairs, self.points_for(len(pairs), compares))
        self._known = pairs, found
        return found

    def points_for(self, pairs: int, compares: bool) -> int:
        problem = self._problem
        if self._cases:
            return len(self._cases[1])
        least, budget = _LEAST_SAMPLES, _BUDGET
        if self._job.plant.is_dear:
            least, budget = _LEAST_IF_DEAR, _BUDGET_IF_DEAR
        most = _MOST_FOR_A_PAIR if compares or problem.by_chance else _MOST_WITHOUT_CHANCE
        points = problem.sampling.samples or min(max(budget // max(pairs, 1), least), most)
        limits.require(points, limits.SAMPLES_OF_A_PAIR, "samples for each pair", "Use fewer.")
        return points

    def _stepped(self, pairs: Ints, points: int) -> Choices:
        job, problem, grid = self._job, self._problem, self._problem.grid
        advice = "Use fewer cells or inputs, or fewer 'samples'."
        limits.require(points * len(pairs), limits.SAMPLED_POINTS / 10, "points to sample", advice)
        extremes = None
        if not (problem.by_chance or self._cases):
            extremes = ExtremePoints(job.plant, job.seed)
        size = max(_POINTS_AT_ONCE // points, 1)
        states = grid.size + 2

        def examine(first: int) -> tuple[Choices, int]:
            rng = stream(job.seed, first)
            cells, inputs = np.divmod(pairs[first : first + size], problem.inputs.size)
            owners = np.arange(len(cells)).repeat(points)
            begun = self._points(cells, points, rng)
            if extremes and extremes.count:
                owners = np.append(owners, np.arange(len(cells)).repeat(extremes.count))
                begun = np.hstack([begun, extremes.in_cells(problem, cells, inputs)])
            moved = job.plant.step(begun, inputs[owners], rng)
            reached = grid.locate(grid.blurred(moved.states, rng))
            targets = np.where(
                moved.unsafe | (reached < 0), grid.size, moved.touched * states + reached
            )
            chances = np.tile(self._cases[1], len(cells)) if self._cases else None
            return _merged(owners, targets, chances, len(cells)), len(owners)

        parts, transitions = [_NO_CHOICES], 0
        threads = job.plant.threads(job.resources.jobs)
        for part, calls in in_order(examine, range(0, len(pairs), size), threads):
            parts.append(part)
            self.plant_calls += calls
            transitions += len(part.targets)
            require_fits(0, transitions)
            job.progress.advance(min((len(parts) - 1) * size, len(pairs)), len(pairs))
        self._samples = points
        return Choices(*map(np.concatenate, zip(*parts)))

    def _points(self, cells: Ints, each: int, rng: np.random.Generator) -> Floats:
        """Arguments for `Plant.step`."""
        grid = self._problem.grid
        corners = grid.corners(cells).repeat(each, axis=1)
        if self._cases:
            return np.vstack([corners, np.tile(self._cases[0], len(cells))])
        if self._job.distribution:
            low, errors = corners - grid.errors[:, None], grid.errors[:, None]
            high = corners + grid.widths[:, None] + errors
            states = drawn_by_user(self._job.distribution, rng, low, high)
        else:
            states = grid.blurred(corners + grid.widths[:, None] * rng.random(corners.shape), rng)
        return with_draws(self._problem, states, rng)

    def contradiction(self, seen: Transitions, counts: Ints) -> str | None:
        """By Chernoff's bound, which is made to hold for any number of visits at once."""
        problem, (pairs, choices) = self._problem, self._known
        size = problem.grid.size
        listed = np.repeat(pairs, choices.sizes) * (size + 1) + choices.targets
        taken = seen.cells * problem.inputs.size + seen.inputs
        keys = taken * (size + 1) + np.where(seen.successors == OUTSIDE, size, seen.successors)
        places = np.minimum(listed.searchsorted(keys), len(listed) - 1)
        stated = np.where(listed[places] == keys, choices.chances[places], 0)
        _, which = np.unique(taken, return_inverse=True)
        visits = np.bincount(which, counts)[which]
        share = counts / visits
        with np.errstate(all="ignore"):
            rest = np.where(share < 1, (1 - share) * np.log((1 - share) / (1 - stated)), 0)
            surprise = visits * (share * np.log(share / stated) + rest)
        allowed = np.log(len(listed) * visits * (visits + 1) / problem.sampling.delta)
        if not (wrong := (share > stated) & (surprise > allowed)).any():
            return None
        k = int(np.argmax(wrong * counts))
        grid = problem.grid
        source = describe(grid.names, grid.centres(seen.cells[k : k + 1])[:, 0])
        action = describe(problem.inputs.names, problem.inputs.table[:, seen.inputs[k]])
        target = "outside the domain"
        if seen.successors[k] != OUTSIDE:
            target = describe(grid.names, grid.centres(seen.successors[k : k + 1])[:, 0])
        cure = "make it a state of the spec"
        if not problem.random:
            cure += "; if it is random on purpose, end its line with 'random'"
        return (
            f"the plant contradicts its model: from {source} under {action}, {counts[k]:,} of "
            f"{int(visits[k]):,} steps led to {target}, which has probability {stated[k]:.3g} in "
            f"the model. If it has hidden state, {cure}"
        )

    def facts(self) -> dict[str, Any]:
        method: dict[str, Any] = {"kind": "exact" if self.is_exact else "listed"}
        if not self.is_listed:
            method = {
                "kind": "counts",
                "samples_per_pair": self._samples,
                "distribution": "given" if self._job.distribution else "uniform",
            }
        transitions = len(self._known[1].targets)
        return {"abstraction": method, "transitions": transitions, "plant_calls": self.plant_calls}


def _cases_of(noise: Sequence[Choice]) -> tuple[Floats, Floats]:
    """Every combination of values, as columns, and its probability."""
    values = np.array(list(itertools.product(*(d.values for d in noise)))).T
    return values, functools.reduce(
        np.multiply.outer, (d.chances for d in noise), np.ones(1)
    ).ravel()


def _merged(owners: Ints, targets: Ints, chances: Floats | None, count: int) -> Choices:
    """Each owner's distinct targets. Without `chances`, its rows are equally likely."""
    bound = int(targets.max(initial=0)) + 1
    keys = owners * bound + targets
    if chances is None:
        keys, hits = np.unique(keys, return_counts=True)
        merged: Any = hits * (count / len(owners))
    else:
        keys, which = np.unique(keys[chances > 0], return_inverse=True)
        merged = np.bincount(which, chances[chances > 0]).astype(np.float64)
    owners, targets = np.divmod(keys, bound)
    return Choices(np.bincount(owners, minlength=count), targets, merged)


def _from_table(problem: Problem, rows: Floats, pairs: Ints) -> Choices:
    """A pair that the table lacks fails."""
    grid = problem.grid
    cells, targets = (grid.locate(rows[None, :, column]) for column in (0, 2))
    numbers = cells * problem.inputs.size + rows[:, 1].astype(np.int64)
    wanted, lacking = np.isin(numbers, pairs), np.flatnonzero(~np.isin(pairs, numbers))
    owners = np.append(pairs.searchsorted(numbers[wanted]), lacking)
    targets = np.append(targets[wanted], np.full(len(lacking), OUTSIDE))
    chances = np.append(rows[wanted, 3], np.ones(len(lacking)))
    return _merged(owners, np.where(targets == OUTSIDE, grid.size, targets), chances, len(pairs))
