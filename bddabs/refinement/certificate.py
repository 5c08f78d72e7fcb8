"""A bound on how often a frozen controller fails, from a number of runs fixed in advance."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bddabs import limits
from bddabs.abstraction.points import stream
from bddabs.language.problem import Certify
from bddabs.native import Floats, Ints
from bddabs.refinement.closed_loop import ClosedLoop, Sample
from bddabs.refinement.judges import Ending
from bddabs.space.grid import OUTSIDE
from bddabs.work import Progress, in_order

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
) -> Trial:
    def job(first: int) -> Trial:
        rng = stream(seed, first)
        return _run_batch(loop, rng, *starts(rng, min(_RUNS_AT_ONCE, runs - first)))

    failures, calls, evidence = 0, 0, np.empty((0, 3), np.int64)
    for done, batch in enumerate(in_order(job, range(0, runs, _RUNS_AT_ONCE), jobs), start=1):
        failures += batch.failures
        calls += batch.plant_calls
        evidence = np.unique(np.vstack([evidence, batch.evidence]), axis=0)
        progress.advance(min(done * _RUNS_AT_ONCE, runs), runs)
    return Trial(failures, calls, evidence)


def _run_batch(
    loop: ClosedLoop, rng: np.random.Generator, states: Floats, readings: Floats | None
) -> Trial:
    failed = np.zeros(states.shape[1], bool)
    recent: deque[Sample] = deque(maxlen=2 if loop.fails_only_at_once else _STEPS_REMEMBERED)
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
