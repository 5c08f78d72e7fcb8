"""The MDP of a spec's plant: exact where it can be, and else counts of sampled steps."""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bddabs.abstraction.mdp import Mdp, require_fits
from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints, offsets
from bddabs.core.resources import Resources
from bddabs.core.seeds import stream
from bddabs.core.threads import in_order
from bddabs.language.problem import Choice, Problem, Sampled
from bddabs.plants.base import Plant, with_draws
from bddabs.plants.black_box.plant import BlackBox

_POINTS_AT_ONCE = 2**17
_SAMPLES = {"compiled": (100, 3 * 10**7), "black box": (30, 10**6)}  # least for a pair; budget
_MOST_FOR_A_PAIR = 2**17
_MOST_CASES = 4096  # of finite noise, that are listed

Steps = tuple[Ints, Ints, Floats]  # for each pair its number of successors; those; their chances


@dataclass(frozen=True)
class Model:
    """A choice for each of some pairs, whose targets are cells or, past them, a failure."""

    choices: Mdp  # with all of them in its one state
    plant_calls: int
    facts: dict[str, Any]

    def of_every_pair(self, problem: Problem) -> Mdp:
        firsts = np.arange(0, problem.pairs + 1, problem.inputs.size)
        return replace(self.choices, firsts=firsts).with_sinks()

    def doubted(self, problem: Problem, sink: int) -> Model:
        """Each chance at the low end of its confidence interval, and the rest given to `sink`."""
        from scipy.special import betaincinv

        mdp, points = self.choices, self.facts["samples_per_pair"]
        hits = np.arange(1, points + 1)
        share = self.facts["delta"] / (mdp.choices * (problem.grid.size + 1))
        chances = betaincinv(hits, points - hits + 1, share)[
            np.rint(mdp.chances * points).astype(int) - 1
        ]
        rest, ends = 1 - np.add.reduceat(chances, mdp.starts[:-1]), mdp.starts[1:]
        starts, targets = (
            mdp.starts + np.arange(mdp.choices + 1),
            np.insert(mdp.targets, ends, sink),
        )
        return replace(
            self, choices=Mdp(mdp.firsts, starts, targets, np.insert(chances, ends, rest))
        )


def model_of(
    problem: Problem, plant: Plant, pairs: Ints, seed: np.random.SeedSequence, resources: Resources
) -> Model:
    """`pairs` are ascending."""
    grid, noise = problem.grid, [d for d in problem.disturbances if isinstance(d, Choice)]
    discrete = not grid.widths.any() and len(noise) == len(problem.disturbances)
    facts: dict[str, Any] = {"kind": "exact"}
    if discrete and isinstance(plant, BlackBox) and (rows := plant.known_chances()) is not None:
        return _joined([_listed(problem, rows, pairs)], 0, facts)
    weights = None
    if discrete and not problem.random and math.prod(len(d.values) for d in noise) <= _MOST_CASES:
        cases = np.array(list(itertools.product(*(d.values for d in noise)))).T
        weights = functools.reduce(
            np.multiply.outer, (d.chances for d in noise), np.ones(1)
        ).ravel()
        points = len(weights)
    else:
        facts = sampling_facts(problem, plant, len(pairs))
        points = facts["samples_per_pair"]
    advice = "Use fewer cells or inputs, or fewer 'samples'."
    limits.require(points * len(pairs), limits.SAMPLED_POINTS / 10, "points to sample", advice)
    size = max(_POINTS_AT_ONCE // points, 1)

    def job(first: int) -> Steps:
        rng, (cells, inputs) = (
            stream(seed, first),
            np.divmod(pairs[first : first + size], problem.inputs.size),
        )
        states = grid.corners(cells).repeat(points, axis=1)
        if weights is None:
            states += grid.widths[:, None] * rng.random(states.shape)
            states = with_draws(problem, grid.blurred(states, rng), rng)
        else:
            states = np.vstack([states, np.tile(cases, len(cells))])
        after, hit = plant.step(states, inputs.repeat(points), rng)
        targets = grid.locate(grid.blurred(after, rng))
        targets[hit | (targets < 0)] = grid.size
        owners = np.arange(len(cells)).repeat(points)
        chances = None if weights is None else np.tile(weights, len(cells))
        return _merged(owners, targets, chances, len(cells), grid.size)

    parts, transitions = [], 0
    for part in in_order(job, range(0, len(pairs), size), plant.threads(resources.jobs)):
        parts.append(part)
        require_fits(0, transitions := transitions + len(part[1]))
        resources.progress.advance(min(len(parts) * size, len(pairs)), len(pairs))
    return _joined(parts, points * len(pairs), facts)


def sampling_facts(problem: Problem, plant: Plant, pairs: int) -> dict[str, Any]:
    settings = problem.abstraction if isinstance(problem.abstraction, Sampled) else Sampled()
    least, budget = _SAMPLES["black box" if isinstance(plant, BlackBox) else "compiled"]
    points = settings.samples or min(max(budget // max(pairs, 1), least), _MOST_FOR_A_PAIR)
    limits.require(points, limits.SAMPLES_OF_A_PAIR, "samples for each pair", "Use fewer.")
    # The Dvoretzky-Kiefer-Wolfowitz bound, twice: each chance is a step of a distribution function.
    margin = 2 * math.sqrt(math.log(2 * max(pairs, 1) / settings.delta) / (2 * points))
    return {
        "kind": "counts",
        "samples_per_pair": points,
        "delta": settings.delta,
        "margin": min(margin, 1),
    }


def _merged(owners: Ints, targets: Ints, chances: Floats | None, count: int, cells: int) -> Steps:
    """Each owner's distinct targets. Without `chances`, its rows are equally likely."""
    keys = owners * (cells + 1) + targets
    if chances is None:
        keys, hits = np.unique(keys, return_counts=True)
        merged: Any = hits * (count / len(owners))
    else:
        keys, which = np.unique(keys[chances > 0], return_inverse=True)
        merged = np.bincount(which, chances[chances > 0]).astype(np.float64)
    owners, targets = np.divmod(keys, cells + 1)
    return np.bincount(owners, minlength=count), targets, merged


def _listed(problem: Problem, rows: Floats, pairs: Ints) -> Steps:
    """A pair that the table lacks fails."""
    grid = problem.grid
    cells, targets = (grid.locate(rows[None, :, column]) for column in (0, 2))
    numbers = cells * problem.inputs.size + rows[:, 1].astype(np.int64)
    wanted, lacking = np.isin(numbers, pairs), np.flatnonzero(~np.isin(pairs, numbers))
    owners = np.append(pairs.searchsorted(numbers[wanted]), lacking)
    targets = np.append(targets[wanted], -1 + 0 * lacking) % (grid.size + 1)
    return _merged(
        owners, targets, np.append(rows[wanted, 3], 1 + 0 * lacking), len(pairs), grid.size
    )


def _joined(parts: list[Steps], calls: int, facts: dict[str, Any]) -> Model:
    none = np.zeros(0, np.int64)
    sizes, targets, chances = map(np.concatenate, zip(*parts, (none, none, np.zeros(0))))
    return Model(Mdp(np.array([0, len(sizes)]), offsets(sizes), targets, chances), calls, facts)
