"""Whether a controller may shield other agents."""

from __future__ import annotations

from weakref import WeakSet

from bddabs.abstraction.job import open_job
from bddabs.certify.certificate import SHIELDED, Trial
from bddabs.certify.certifier import Certifier
from bddabs.certify.guarantee import Evidence, Guarantee, Status
from bddabs.control.controller import Controller, is_from_a_table
from bddabs.core.errors import UsageError
from bddabs.core.resources import Resources
from bddabs.language.problem import Certify, Problem
from bddabs.language.reader import read_problem
from bddabs.plants.starts import starts_of
from bddabs.symbolic.engine import open_engine
from bddabs.symbolic.universe import Universe

_CERTIFIED: WeakSet[Controller] = WeakSet()


def require_shield_certificate(controller: Controller) -> None:
    """A proof covers every allowed input, and a policy from a table allows only one. Otherwise the
    shielded loop needs a trial of its own, which is run now if `synth` has not done so."""
    report = controller.report
    if not Guarantee(Status(report["status"])).succeeded:
        raise UsageError(f"a controller that is {report['status']} cannot be a shield")
    if report["status"] != Status.CERTIFIED or is_from_a_table(report) or controller in _CERTIFIED:
        return
    problem = read_problem(controller.source)
    stored = (Trial(**trial) for trial in report["certificate"].get("trials", ()))
    trial = next((t for t in stored if t.kind == SHIELDED), None) or _tried(problem, controller)
    if trial.risk > (problem.certify or Certify()).risk:
        raise UsageError(
            "this controller is certified for its own inputs, and not as a shield: "
            f"{trial.failures:,} of {trial.runs:,} runs with random and hostile agents failed. "
            "Make it again with 'certify { shield = true }', a lower mu, or 'abstraction sound'"
        )
    _CERTIFIED.add(controller)


def _tried(problem: Problem, controller: Controller) -> Trial:
    layout = controller.layout
    universe = Universe(
        layout, open_engine("oxidd", layout.names, len(controller.diagram.level), memory=2**35)
    )
    _, winning, done, *_ = map(universe.at_first, universe.engine.load(controller.diagram))
    going = winning & ~done
    cells = universe.members(winning if going == universe.engine.false else going)
    # The seed differs from that of the certificate, so that the runs are fresh.
    with open_job(problem, Resources.of(), controller.report["seed"] + 1) as job:
        certifier = Certifier(job)
        loops = {SHIELDED: certifier.shielded_loop(controller)}
        evidence = certifier.certify(
            Evidence(), loops, starts_of(problem, cells.select, cells.count)
        )
    assert evidence.certificate
    return evidence.certificate.trials[0]
