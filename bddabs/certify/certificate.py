"""A bound on how often a frozen controller fails, from a number of runs fixed in advance."""

from __future__ import annotations

import math
from dataclasses import dataclass

from bddabs.core import limits
from bddabs.language.problem import Certify

ATTEMPTS = 10  # where failed runs can repair the abstraction

UNIFORM, HELD, SHIELDED = "uniform", "held", "shielded"  # the kinds of trial


@dataclass(frozen=True)
class Trial:
    kind: str
    runs: int
    failures: int
    risk: float


@dataclass(frozen=True)
class Certificate:
    """With confidence 1 - `delta`, a run of `steps` steps fails with probability at most `risk`.

    That holds for each of the `trials` of the controller's own choice, and `runs` and `failures`
    are those of the worst. A `SHIELDED` trial has its own bound.
    """

    runs: int
    failures: int
    risk: float
    delta: float
    steps: int
    attempts: int
    plant_calls: int
    trials: tuple[Trial, ...]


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
