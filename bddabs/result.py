"""What a synthesis returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from bddabs.abstraction.relation import Abstraction
from bddabs.certify.certificate import Certificate
from bddabs.certify.repair import Outcome
from bddabs.control.controller import Controller
from bddabs.explain.coverage import coverage
from bddabs.explain.explanation import BY_CHANCE, UNCERTIFIED, Explanation
from bddabs.solvers.extraction import extract
from bddabs.solvers.games.objective import Objective
from bddabs.solvers.tabular import Certified
from bddabs.symbolic.layout import PAIR, Role


@dataclass(frozen=True)
class Result:
    """`status` is "certified", "proved", "empirical", "uncertified" or "unrealizable".

    An unrealizable problem has neither controller nor certificate. `report` is what
    `bddabs synth --json` prints.
    """

    status: str
    controller: Controller | None
    certificate: Certificate | None
    report: dict[str, Any]
    # The controller, or else one for the cells that do win, which is fit only for a picture.
    drawable: Callable[[], Controller] = field(repr=False, compare=False)
    _explain: Callable[[float], Explanation] | None = field(default=None, repr=False, compare=False)

    def explain(self, seconds: float = 60) -> Explanation | None:
        """Why there is no controller, after at most about this much time for trying changes."""
        if self.succeeded:
            return None
        return self._explain(seconds) if self._explain else UNCERTIFIED

    @property
    def succeeded(self) -> bool:
        return self.status in ("certified", "proved", "empirical")

    @classmethod
    def of_table(cls, made: Certified) -> Result:
        status = made.report["status"]
        controller = None if status == "unrealizable" else made.controller
        return cls(
            status,
            controller,
            made.certificate,
            made.report,
            lambda: made.controller,
            lambda _: BY_CHANCE,
        )

    @classmethod
    def of(
        cls, objective: Objective, abstraction: Abstraction, outcome: Outcome, run: dict[str, Any]
    ) -> Result:
        problem, universe = objective.problem, objective.universe
        controller, certificate = outcome.controller, outcome.certificate
        refused = {why: universe.count(s, *PAIR) for why, s in abstraction.forbidden.items()}
        winning = objective.at_first(outcome.strategy.winning)
        report = {
            "status": outcome.status,
            "reason": outcome.reason,
            **problem.facts(),
            "transitions": abstraction.transitions,
            "bdd_nodes": sum(universe.engine.size(f.relation) for f in abstraction.factors),
            "controller_nodes": controller and len(controller.diagram.level),
            "plant_calls": abstraction.plant_calls,
            "winning_cells": universe.count(winning, Role.STATE),
            "steps": outcome.strategy.steps,
            "memory": universe.layout.memory.size,
            "abstraction": {
                **abstraction.facts,
                "examined_pairs": universe.count(abstraction.allowed, *PAIR)
                + sum(refused.values()),
                "forbidden_pairs": refused,
            },
            "certificate": certificate and asdict(certificate),
            **run,
        }
        if abstraction.facts["kind"] == "log":
            report["coverage"] = coverage(objective, abstraction, outcome)
        if controller:
            controller.report = report
            return cls(outcome.status, controller, certificate, report, lambda: controller)

        def partial() -> Controller:
            stalled = extract(universe, outcome.strategy, problem.source)
            stalled.report = report
            return stalled

        return cls(outcome.status, None, None, report, partial)
