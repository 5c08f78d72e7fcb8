"""What may be claimed of a result. `decide` alone gives a status; docs/guarantees.md says when."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from bddabs.certify.certificate import Certificate
from bddabs.control.headline import rounded_down
from bddabs.language.problem import Certify
from bddabs.solvers.base import Forecast, Odds
from bddabs.tasks.task import Acceptance

_RELATIVE_GAP = 1e-6  # for an exact MDP


class Status(StrEnum):
    PROVED = "proved"
    CERTIFIED = "certified"
    MEASURED = "measured"
    EMPIRICAL = "empirical"
    CHECKED = "checked"
    UNKNOWN = "unknown"
    UNCERTIFIED = "uncertified"
    REFUTED = "refuted"
    UNREALIZABLE = "unrealizable"


@dataclass(frozen=True)
class Guarantee:
    status: Status
    reason: str | None = None  # why the status is no success, or is only "measured"
    certificate: Certificate | None = None
    success: float | None = None  # a lower bound on its probability, from the certificate

    @property
    def succeeded(self) -> bool:
        failures = Status.UNKNOWN, Status.UNCERTIFIED, Status.REFUTED, Status.UNREALIZABLE
        return self.status not in failures

    def facts(self) -> dict[str, Any]:
        certificate = None
        if self.certificate:
            certificate = asdict(self.certificate)
            certificate["trials"] = list(certificate["trials"])
        return {
            "status": self.status.value,
            "reason": self.reason,
            "success": self.success,
            "certificate": certificate,
        }


@dataclass(frozen=True)
class Evidence:
    """All that a status rests on."""

    shortfall: str | None = None  # why there is no strategy
    proves: bool = False  # the abstraction over-approximates the plant
    from_log: bool = False
    takes_chances: bool = False  # there is noise, and the policy only seeks the best odds
    acceptance: Acceptance = Acceptance.REACH
    forecast: Forecast = field(default_factory=Forecast)
    settings: Certify = field(default_factory=Certify)
    certificate: Certificate | None = None
    contradiction: str | None = None  # between the runs and a model that claims to be exact
    refutation: str | None = None  # a run that surely fails, from a start that is claimed
    exact: Odds | None = None  # if the question is only how probable the task is


def decide(evidence: Evidence) -> Guarantee:
    certificate = evidence.certificate
    if evidence.contradiction:
        return Guarantee(Status.UNCERTIFIED, evidence.contradiction, certificate)
    if odds := evidence.exact:
        if odds.upper - odds.lower <= _RELATIVE_GAP * odds.lower:
            return Guarantee(Status.CHECKED, None, certificate)
        return Guarantee(Status.UNKNOWN, "the bounds could not be brought close", certificate)
    if evidence.shortfall:
        return Guarantee(Status.UNREALIZABLE, evidence.shortfall)
    if evidence.refutation:
        return Guarantee(Status.REFUTED, evidence.refutation, certificate)
    if evidence.from_log:
        return Guarantee(Status.EMPIRICAL)
    if evidence.proves:
        if certificate and certificate.failures:
            reason = f"{_failed(certificate)}, so an assumption of the proof is false"
            return Guarantee(Status.UNCERTIFIED, reason, certificate)
        return Guarantee(Status.PROVED, None, certificate)
    if certificate is None:
        return Guarantee(Status.UNCERTIFIED, evidence.forecast.doubt)
    return _by_runs(evidence, certificate)


def _by_runs(evidence: Evidence, certificate: Certificate) -> Guarantee:
    risk, forecast = evidence.settings.risk, evidence.forecast
    success = 1 - certificate.risk
    if not evidence.acceptance.runs_can_judge:
        success = min(success, forecast.probability)
    success = rounded_down(success)

    if certificate.risk > risk:
        reason = _failed(certificate)
    elif forecast.probability < (1 - risk if evidence.takes_chances else 1):
        reason = str(forecast.doubt)
    else:
        return Guarantee(Status.CERTIFIED, None, certificate, success)
    if success == 0 and certificate.risk < 1:
        reason = str(forecast.doubt)
    if evidence.takes_chances and success > 0 and not evidence.settings.risk_is_stated:
        return Guarantee(Status.MEASURED, reason, certificate, success)
    return Guarantee(Status.UNCERTIFIED, reason, certificate)


def _failed(certificate: Certificate) -> str:
    text = f"{certificate.failures:,} of {certificate.runs:,} closed-loop runs failed"
    if certificate.risk > certificate.trials[0].risk:
        text += " with the disturbances held at their ends"
    return text
