"""A bound on how often a frozen controller fails, from a number of runs fixed in advance."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bddabs.certify.closed_loop import ClosedLoop, Sample
from bddabs.certify.judges import Ending
from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints
from bddabs.core.progress import Progress
from bddabs.core.seeds import stream
from bddabs.core.threads import in_order
from bddabs.language.problem import Certify
from bddabs.space.grid import OUTSIDE, Grid
from bddabs.space.paving import UniformPoints
from bddabs.space.regions import Region

ATTEMPTS = 10

Starts = Callable[[np.random.Generator, int], tuple[Floats, Floats | None]]  # states, readings

_RUNS_AT_ONCE = 8192
_STEPS_REMEMBERED = 256


@dataclass(frozen=True)
class Certificate:
    """With confidence 1 - `delta`, a run of `steps` steps fails with probability at most `risk`."""

    runs: int
    failures: int
    risk: float
    delta: float
    steps: int
    attempts: int
    plant_calls: int


@dataclass(frozen=True)
class Trial:
    failures: int
    plant_calls: int
    evidence: Ints  # rows of cell, input and successor (or `OUTSIDE`) from the failed runs


def runs_needed(settings: Certify) -> int:
    """Twice what a flawless trial would need, so that a few failures can pass."""
    runs = 2 * math.ceil(math.log(settings.delta / ATTEMPTS) / math.log1p(-settings.risk))
    limits.require(runs, limits.CERTIFICATE_RUNS, "runs for the certificate", "Raise its risk.")
    return runs


def failure_bound(failures: int, runs: int, delta: float) -> float:
    """The exact binomial (Clopper-Pearson) upper bound, at confidence 1 - `delta`."""
    if failures == runs:
        return 1.0
    if failures == 0:
        return -math.expm1(math.log(delta) / runs)
    from scipy.special import betainccinv  # slow to import, and most trials have no failure

    return float(betainccinv(failures + 1, runs - failures, delta))


def run_trial(
    loop: ClosedLoop,
    starts: Starts,
    runs: int,
    *,
    seed: np.random.SeedSequence,
    jobs: int,
    progress: Progress,
    keeps_evidence: bool = True,
) -> Trial:
    remembered = keeps_evidence * (2 if loop.fails_only_at_once else _STEPS_REMEMBERED)

    def job(first: int) -> Trial:
        rng = stream(seed, first)
        return _run_batch(loop, remembered, rng, *starts(rng, min(_RUNS_AT_ONCE, runs - first)))

    failures, calls, evidence = 0, 0, np.empty((0, 3), np.int64)
    for done, batch in enumerate(in_order(job, range(0, runs, _RUNS_AT_ONCE), jobs), start=1):
        failures += batch.failures
        calls += batch.plant_calls
        evidence = np.unique(np.vstack([evidence, batch.evidence]), axis=0)
        progress.advance(min(done * _RUNS_AT_ONCE, runs), runs)
    return Trial(failures, calls, evidence)


def certify_once(
    loop: ClosedLoop,
    starts: Starts,
    settings: Certify,
    seed: np.random.SeedSequence,
    jobs: int,
    progress: Progress,
) -> Certificate:
    """Where there is no repair, the one trial has all of delta."""
    runs = runs_needed(settings)
    with progress.stage("certify"):
        trial = run_trial(
            loop, starts, runs, seed=seed, jobs=jobs, progress=progress, keeps_evidence=False
        )
    risk = failure_bound(trial.failures, runs, settings.delta)
    return Certificate(runs, trial.failures, risk, settings.delta, loop.steps, 1, trial.plant_calls)


def in_start_set(start: Region, grid: Grid) -> Starts:
    points = UniformPoints(start, grid)
    return lambda rng, count: (points.draw(rng, count), None)


def in_cells(grid: Grid, select: Callable[[Ints], Ints], cells: int) -> Starts:
    """Uniform readings in some cells, which `select` gives by rank, and true states behind them."""
    ends = [(-math.inf, math.inf) if a.periodic else (a.low, a.high) for a in grid.axes]

    def draw(rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        corners = grid.corners(select(rng.integers(cells, size=count)))
        readings = corners + grid.widths[:, None] * rng.random(corners.shape)
        return grid.blurred(readings, rng).clip(*np.array(ends).T[..., None]), readings

    return draw


def _run_batch(
    loop: ClosedLoop,
    remembered: int,
    rng: np.random.Generator,
    states: Floats,
    readings: Floats | None,
) -> Trial:
    failed = np.zeros(states.shape[1], bool)
    recent: deque[Sample] = deque(maxlen=remembered)
    evidence, calls = [np.empty((0, 3), np.int64)], -len(failed)
    for sample in loop.run(states, rng, readings):
        calls += len(sample.runs)
        recent.append(sample)
        if len(runs := sample.runs[sample.endings > Ending.HORIZON]):
            failed[runs] = True
            evidence += [_transitions(runs, *pair) for pair in itertools.pairwise(recent)]
    return Trial(int(failed.sum()), calls, np.vstack(evidence))


def _transitions(runs: Ints, before: Sample, after: Sample) -> Ints:
    old, new = np.searchsorted(before.runs, runs), np.searchsorted(after.runs, runs)
    hit = after.endings[new] == Ending.UNSAFE_ON_THE_WAY
    successors = np.where(hit, OUTSIDE, after.cells[new])
    return np.column_stack([before.cells[old], before.inputs[old], successors])
