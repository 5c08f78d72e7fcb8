"""Many closed-loop runs, and what they showed."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from bddabs.abstraction.base import Transitions
from bddabs.certify.closed_loop import ClosedLoop, Sample
from bddabs.certify.judges import Ending
from bddabs.core.arrays import Ints
from bddabs.core.resources import Resources
from bddabs.core.seeds import stream
from bddabs.core.threads import in_order
from bddabs.plants.starts import Starts
from bddabs.space.grid import OUTSIDE

_STEPS_REMEMBERED = 256


class Keep(Enum):
    """Which steps of the runs are wanted."""

    NOTHING = 0
    FAILED_RUNS = 1
    EVERY_STEP = 2


@dataclass(frozen=True)
class Findings:
    failures: int = 0
    plant_calls: int = 0
    # The distinct steps that were kept, as rows like `Transitions`, and how often each was taken.
    steps: Ints = field(default_factory=lambda: np.zeros((len(Transitions._fields), 0), np.int64))
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def __add__(self, other: Findings) -> Findings:
        steps, counts = np.hstack([self.steps, other.steps]), np.append(self.counts, other.counts)
        totals = self.failures + other.failures, self.plant_calls + other.plant_calls
        return Findings(*totals, *_merged(steps, counts))

    @property
    def transitions(self) -> Transitions:
        return Transitions(*self.steps)


def _merged(steps: Ints, counts: Ints) -> tuple[Ints, Ints]:
    if not len(counts):
        return steps, counts
    order = np.lexsort(steps)
    steps = steps[:, order]
    firsts = np.flatnonzero(np.append(True, np.diff(steps).any(axis=0)))
    return steps[:, firsts], np.add.reduceat(counts[order], firsts)


def run_trial(
    loop: ClosedLoop,
    starts: Starts,
    runs: int,
    keep: Keep,
    seed: np.random.SeedSequence,
    resources: Resources,
) -> Findings:
    size = loop.plant.runs_at_once

    def run(first: int) -> Findings:
        rng = stream(seed, first)
        states, readings = starts(rng, min(size, runs - first))
        return _followed(loop, loop.run(states, rng, readings), keep)

    findings, firsts = Findings(), range(0, runs, size)
    for first, found in zip(firsts, in_order(run, firsts, loop.plant.threads(resources.jobs))):
        findings += found
        resources.progress.advance(min(first + size, runs), runs)
    return findings


def _followed(loop: ClosedLoop, samples: Iterator[Sample], keep: Keep) -> Findings:
    looks_back = keep is Keep.FAILED_RUNS and not loop.fails_only_at_once
    longest = loop.plant.problem.holds[-1] if keep is Keep.FAILED_RUNS else 1
    recent: deque[Sample] = deque(maxlen=longest + (_STEPS_REMEMBERED - 1 if looks_back else 1))
    kept, failures, calls = [Findings().steps], 0, 0
    for sample in samples:
        if recent:
            calls += len(sample.runs)
        recent.append(sample)
        failed = sample.runs[sample.endings > Ending.HORIZON]
        failures += len(failed)
        wanted = sample.runs if keep is Keep.EVERY_STEP else failed
        if len(wanted) and keep is not Keep.NOTHING:
            steps = [_steps_of(wanted, *pair) for pair in itertools.pairwise(recent)]
            kept += _with_holds(steps, sample.endings[sample.runs.searchsorted(wanted)], longest)
    every = np.hstack(kept)
    return Findings(failures, calls, *_merged(every, np.ones(every.shape[1], np.int64)))


def _steps_of(runs: Ints, before: Sample, after: Sample) -> Ints:
    old, new = np.searchsorted(before.runs, runs), np.searchsorted(after.runs, runs)
    unsafe = after.endings[new] == Ending.UNSAFE_ON_THE_WAY
    successors = np.where(unsafe, OUTSIDE, after.cells[new])
    columns = before.cells[old], before.inputs[old], successors, after.touched[new]
    return np.array([*columns, np.ones_like(runs)])


def _with_holds(steps: Sequence[Ints], endings: Ints, longest: int) -> Iterator[Ints]:
    """Wherever a run kept its input for some periods, it showed what a hold that long may do."""
    for first, begun in enumerate(steps):
        held, is_kept = Transitions(*begun), np.ones(begun.shape[1], bool)
        for last in range(first, min(first + longest, len(steps))):
            step = Transitions(*steps[last])
            is_kept &= step.inputs == held.inputs
            successors = step.successors
            if longest > 1 and last == len(steps) - 1:  # no longer hold may pass there either
                successors = np.where(endings == Ending.UNSAFE, OUTSIDE, successors)
            periods = step.periods * (last - first + 1)
            held = Transitions(
                held.cells, held.inputs, successors, held.touched | step.touched, periods
            )
            yield np.array(held)[:, is_kept]
