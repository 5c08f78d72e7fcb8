"""What every command reports, as data for JSON."""

from __future__ import annotations

from typing import Any

import numpy as np

from bddabs.abstraction.base import Abstraction
from bddabs.abstraction.job import Job
from bddabs.certify.guarantee import Evidence, decide
from bddabs.solvers.base import Odds
from bddabs.space.expressions import Evaluator
from bddabs.tasks.task import Acceptance


def report_of(
    job: Job, abstraction: Abstraction, evidence: Evidence, odds: Odds | None
) -> dict[str, Any]:
    return {
        **job.problem.facts(),
        **abstraction.facts(),
        **(probabilities(odds, evidence) if odds else {}),
        "integrator": job.plant.facts() if job.problem.certify else {},
        **unreachable_avoid(job),
        "seed": job.given_seed,
        "seconds": job.progress.seconds,
    }


def unreachable_avoid(job: Job) -> dict[str, str]:
    """An environment may move a run on before its state is seen, as CliffWalking's cliff does."""
    problem = job.problem
    if problem.avoid is None or (rows := job.plant.known_chances()) is None:
        return {}
    avoided = Evaluator(problem.grid.variables, [problem.avoid.predicate])
    (begins,), (ends,) = avoided(rows[:, 0]), avoided(rows[:, 2])
    if np.any(np.logical_not(begins) & ends & (rows[:, 3] > 0)):
        return {}
    return {"unreachable_avoid": problem.avoid.text}


def probabilities(odds: Odds, evidence: Evidence) -> dict[str, Any]:
    """What a report says of the task's probability. A bound is about the plant, so a model that
    is not exact gives none, and its runs do."""
    if odds.is_exact and not evidence.contradiction:
        close = decide(Evidence(exact=odds)).succeeded
        return {
            "probability": odds.lower if close else None,
            "lower": odds.lower,
            "upper": odds.upper,
            "least": odds.least if close else None,
            "starts": odds.starts,
        }
    share = bound = 0.0
    if certificate := evidence.certificate:
        share = 1 - certificate.failures / certificate.runs
        if evidence.acceptance is Acceptance.REACH:  # else runs say nothing past the horizon
            bound = 1 - certificate.risk
        if not evidence.acceptance.runs_can_judge:
            share = min(share, evidence.forecast.probability)
    estimate = odds.done + odds.tried * share
    return {
        "probability": odds.lower if odds.is_listed and not evidence.contradiction else estimate,
        "lower": odds.done + odds.tried * bound,
        "upper": 1.0,
        "least": None,
        "starts": odds.starts,
    }
