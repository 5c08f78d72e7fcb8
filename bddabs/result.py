"""What a synthesis returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bddabs.abstraction.base import Abstraction
from bddabs.abstraction.job import Job
from bddabs.certify.certificate import Certificate
from bddabs.certify.guarantee import Evidence, Guarantee, decide
from bddabs.certify.reporting import report_of
from bddabs.control.controller import Controller
from bddabs.language.problem import Problem
from bddabs.solvers.base import Solution
from bddabs.solvers.extraction import extract
from bddabs.symbolic.layout import Role

if TYPE_CHECKING:
    from bddabs.explain.explanation import Explanation


@dataclass(frozen=True)
class Result:
    """`status` is "proved", "certified", "measured", "empirical", "uncertified" or "unrealizable".

    An unrealizable problem has neither controller nor certificate. `report` is what
    `bddabs synth --json` prints.
    """

    guarantee: Guarantee
    controller: Controller | None
    report: dict[str, Any]
    problem: Problem = field(repr=False, compare=False)
    solution: Solution = field(repr=False, compare=False)
    evidence: Evidence = field(repr=False, compare=False)
    explainer: Callable[[float], Explanation] | None = field(
        default=None, repr=False, compare=False
    )

    @classmethod
    def of(
        cls,
        job: Job,
        abstraction: Abstraction,
        solution: Solution,
        controller: Controller | None,
        evidence: Evidence,
    ) -> Result:
        guarantee, nodes = decide(evidence), controller and len(controller.diagram.level)
        report = {
            **guarantee.facts(),
            **report_of(job, abstraction, evidence, solution.odds),
            "controller_nodes": nodes,
            "winning_cells": solution.universe.count(solution.winning, Role.STATE),
            "steps": solution.strategy.steps,
            "memory": controller.memories if controller else solution.universe.layout.memory.size,
            **solution.facts,
        }
        report.setdefault("bdd_nodes", nodes)
        if controller:
            controller.report = report
        return cls(guarantee, controller, report, job.problem, solution, evidence)

    @property
    def status(self) -> str:
        return self.guarantee.status.value

    @property
    def succeeded(self) -> bool:
        return self.guarantee.succeeded

    @property
    def certificate(self) -> Certificate | None:
        return self.guarantee.certificate

    def explain(self, seconds: float = 60) -> Explanation | None:
        """Why there is no controller, after at most about this much time for trying changes."""
        if self.succeeded:
            return None
        from bddabs.explain.explanation import BY_CHANCE, CONTRADICTED, UNCERTIFIED

        if self.explainer:
            return self.explainer(seconds)
        if self.evidence.contradiction:
            return CONTRADICTED
        return BY_CHANCE if self.solution.odds else UNCERTIFIED

    def drawable(self) -> Controller:
        """The controller, or else one for the cells that do win, fit only for a picture."""
        if self.controller:
            return self.controller
        stalled = extract(self.solution.universe, self.solution.strategy, self.problem.source)
        stalled.report = self.report
        return stalled
