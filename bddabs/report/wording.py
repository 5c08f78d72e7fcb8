"""A report in words: what is guaranteed, on which assumptions, and at what cost."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from bddabs.control.controller import Controller, is_from_a_table
from bddabs.core.errors import FileError
from bddabs.core.limits import rounded

Report = Mapping[str, Any]

_WHAT_SUCCEEDS = {
    "stay": "",
    "settle": " A run may be outside the region at {1:,} samples.",
    "patrol": " A run must visit each region within every {1:,} steps.",
    "ltl": " A finite run shows only that it has an input and has not broken the formula yet.",
}
_REASONS = {
    "left_domain": "leave the domain",
    "hit_on_the_way": "are unsafe on the way",
    "not_finite": "give NaN or infinity",
    "too_few_rows": "have too few rows",
}


def rows_of(report: Report) -> dict[str, str | None]:
    if is_from_a_table(report):
        return chance_rows(report)
    facts = report["abstraction"]
    if report["status"] == "unrealizable":  # so nothing is guaranteed
        log = _log(report, facts) if facts["kind"] == "log" else {}
        log.pop("Assumed", None)
        return {
            "Winning": _winning(report),
            **log,
            "Forbidden": _forbidden(facts),
            "Cost": _cost(report),
        }
    return {
        "Winning": _winning(report),
        "Proof": _proof(report, facts),
        "Certificate": report["certificate"] and _certificate(report, report["certificate"]),
        "One step": _one_step(report, facts) if facts["kind"] == "sampled" else None,
        **(_log(report, facts) if facts["kind"] == "log" else {}),
        "Uncertainty": _uncertainty(report, facts),
        "Precision": f"epsilon = {report['epsilon']:.4g}, half a cell's diagonal.",
        "Checked": _checked(report),
        "Forbidden": _forbidden(facts),
        "Cost": _cost(report),
    }


def chance_rows(report: Report) -> dict[str, str | None]:
    """For an MDP, a learned controller or a verified policy."""
    facts, rows = report["abstraction"], dict[str, str | None]()
    if "probability" in report:
        starts = (
            f", on average over {report['starts']:,} starts (the least is {report['least']:.6g})"
        )
        starts *= report["starts"] > 1
        rows["Probability"] = f"{report['probability']:.7g}{starts}."
        if facts["kind"] == "exact" or report["status"] == "checked":
            sure = f" with confidence 1 - {facts['delta']:g}" if facts["kind"] == "counts" else ""
            low, high = (
                float(Context(8, mode).create_decimal(report[end]))
                for end, mode in (("lower", ROUND_FLOOR), ("upper", ROUND_CEILING))
            )
            rows["Bounds"] = f"{low:.8g} to {high:.8g}{sure}."
    if facts["kind"] == "counts":
        rows["Model"] = (
            f"Counts of {facts['samples_per_pair']:,} steps a pair. With confidence 1 - "
            f"{facts['delta']:g}, each transition's probability is within {facts['margin']:.2g} of "
            "its share. These describe points drawn uniformly from a cell, not the states that a "
            "closed loop visits: only a certificate is a claim about the plant."
        )
    elif facts["kind"] == "exact":
        rows["Model"] = f"An exact MDP with {report['transitions']:,} transitions."
    else:
        method = facts["method"] + " with shaping" * facts["shaping"]
        rows["Learned"] = (
            f"By {method}, in {facts['steps']:,} steps and {facts['episodes']:,} episodes."
        )
    if "winning_cells" in report:
        rows["Inputs for"] = f"{report['winning_cells']:,} of {report['cells']:,} cells, at first."
    if certificate := report.get("certificate"):
        rows["Certificate"] = _certificate(report, certificate) + _WHAT_SUCCEEDS.get(
            report["form"], " A run must succeed within {0:,} steps."
        ).format(certificate["steps"], report["steps"])
    if "cells" in report:
        rows["Uncertainty"] = _uncertainty(report, {"kind": "sampled"})
        rows["Checked"] = _checked({**report, "integrator": {}})
    if seconds := report.get("seconds"):
        rows["Time"] = _times(seconds)
    return rows


def _times(seconds: Mapping[str, float]) -> str:
    stages = ", ".join(f"{name} {time:.2f}" for name, time in seconds.items())
    return f"{sum(seconds.values()):.2f} s: {stages}."


def _winning(report: Report) -> str:
    won, cells = report["winning_cells"], report["cells"]
    share = f"{won:,} of {cells:,} cells ({won / cells:.1%})"
    if report["status"] == "unrealizable" and report["abstraction"].get("lazy") and won:
        return f"At most {share}: sampling stopped once the task was lost."
    if report["form"] == "settle" and won:
        return f"{share}; a run is outside the region at {report['steps']:,} samples at most."
    if report["form"] == "patrol" and won:
        return f"{share}; each region is visited at least every {report['steps']:,} steps."
    if report["form"] == "mission" and won:
        return f"{share}; the task takes {report['steps']:,} steps at most."
    if report["endless"] or not won:
        return f"{share}."
    return f"{share}, goal included; the farthest is {report['steps']:,} steps from it."


def _proof(report: Report, facts: Report) -> str | None:
    if report["status"] != "proved":
        return None
    text = "Every run whose first reading is in a winning cell meets the task, provided that "
    if facts["kind"] == "sound":
        return text + "the equations are the plant's. Integration and rounding errors are enclosed."
    text += "your growth bound holds"
    if steps := facts["steps"]:
        text += f" and that integration is exact (Runge-Kutta steps a period: {steps})"
    return f"{text}."


def _log(report: Report, facts: Report) -> dict[str, str]:
    needed, lacking = (report["coverage"][key] for key in ("needed_pairs", "lacking_pairs"))
    skipped = "".join(f"; {n:,} {why}" for why, n in facts["skipped"].items() if n)
    return {
        "Assumed": "That each usable pair has no successors but those in the log. Its rows need "
        "not be independent or spread over a cell, and no run was simulated: no probability is "
        "claimed.",
        "Log": f"{facts['rows']:,} rows, read as "
        f"{'trajectories' if facts['trajectories'] else 'single steps'}, gave {facts['steps']:,} "
        f"steps{skipped}.",
        "Coverage": f"{needed - lacking:,} of the {needed:,} pairs that the task may need have "
        f"enough data (at least {facts['least_rows']:,} rows), or are seen to leave the domain.",
        "Record next": "\n".join(report["coverage"]["record_next"][:5]),
    }


def _uncertainty(report: Report, facts: Report) -> str | None:
    parts = [f"{name} is read within {error:g}" for name, error in report["errors"].items()]
    parts += [f"{name} in [{a:g}, {b:g}]" for name, (a, b) in report["disturbances"].items()]
    if not parts:
        return None
    if facts["kind"] == "log":
        how = "Logged states are taken as readings."
    elif facts["kind"] == "sampled":
        how = "They are drawn uniformly and held for a period: the bounds are no worst case."
    elif facts["kind"] == "sound":
        how = "The proof covers every value, and disturbances that vary within a period."
    else:
        how = "The proof covers every value that the growth bound does."
    return f"{', '.join(parts)}. {how}"


def _certificate(report: Report, certificate: Report) -> str:
    bound = Context(2 if certificate["risk"] < 0.01 else 3, ROUND_CEILING).create_decimal(
        certificate["risk"]
    )
    starts = "the winning cells" if report["endless"] else "the winning cells outside the goal"
    if "holding_cells" in report:
        starts = "the safe cells" if "probability" in report else "the cells from which it holds"
    if report["start"]:
        starts = f"'{report['start']}'"
    run = f"a run of {certificate['steps']:,} steps" if report["endless"] else "a run"
    repairs = certificate["attempts"] - 1
    return (
        f"With confidence 1 - {certificate['delta']:g}, {run} fails with probability at most "
        f"{float(bound):g}. This is an average over uniform starts in {starts}, not a worst case. "
        f"{certificate['failures']:,} of {certificate['runs']:,} fresh runs failed"
        + (f", after {repairs} repair{'s' * (repairs > 1)}." if repairs else ".")
    )


def _one_step(report: Report, facts: Report) -> str:
    drawn = "uniformly" if facts["distribution"] == "uniform" else "by your sampler"
    points = facts["samples_per_pair"]
    rule = f"the paper's bound, M = {points:,} points a pair" if points else "sequential bound"
    if groups := facts.get("groups"):
        rule += f", split over the groups {'; '.join(map(', '.join, groups))}"
    if facts.get("lazy"):
        rule += (
            f", lazily: {facts['finished_pairs']:,} pairs were finished, and only they are allowed"
        )
    if report["random"]:
        drawn += " (with the plant's own randomness)"
    cell = "cell, widened by the sensor error," if report["errors"] else "cell"
    text = (
        f"With confidence 1 - delta, for every allowed pair of cell and input at once, a point "
        f"drawn {drawn} from the {cell} leaves the recorded successors with probability at most "
        f"mu (mu = {facts['mu']:g}, delta = {facts['delta']:g}; {rule})."
    )
    if not report["endless"] and report["steps"] > 1:
        text += (
            f" The paper's (1 - mu)^{report['steps']} = {(1 - facts['mu']) ** report['steps']:.2g} "
            "for a whole run assumes that visited states are spread like the samples, which a "
            "closed loop does not ensure."
        )
    return text


def _checked(report: Report) -> str:
    if report["checked_between_samples"]:
        text = "At and between samples."
    elif report["plant"] not in ("Ode", "Map"):
        text = "At samples only: a black box shows nothing between them."
    else:
        text = "At samples only."
    if (integrator := report["integrator"]) and report["abstraction"]["kind"] == "sampled":
        error = integrator["error_in_cells"]
        text += (
            f" Runge-Kutta steps a period: {integrator['steps']} for sampling (error on probes "
            f"{'not finite' if error is None else f'up to {error:.1g} cells'}), "
            f"{integrator['finer_steps']} for the certificate."
        )
    return text


def _forbidden(facts: Report) -> str | None:
    counts = [f"{n:,} {_REASONS[key]}" for key, n in facts["forbidden_pairs"].items() if n]
    return f"Of {facts['examined_pairs']:,} pairs, {', '.join(counts)}." if counts else None


def _cost(report: Report) -> str:
    calls, samples = report.get("plant_calls"), report["abstraction"].get("samples")
    parts = [f"{rounded(samples)} samples"] if samples not in (None, calls) else []
    if calls is not None:
        parts.append(f"{rounded(calls)} plant calls{' in this run' * bool(parts)}")
    if report["certificate"]:
        parts.append(f"{rounded(report['certificate']['plant_calls'])} calls to certify")
    parts.append(
        f"{rounded(report['transitions'])} transitions in {report['bdd_nodes']:,} BDD nodes"
    )
    text = f"{'; '.join(parts)}."
    if seconds := report.get("seconds"):
        text += f" {_times(seconds)}"
    return text


def axes_of(controller: Controller) -> dict[str, str]:
    states = [
        f"{a.name} in {a.low:.0f}..{a.high:.0f}"
        if a.integer
        else f"{a.name} in [{a.low:g}, {a.high:g}], {a.cells:,} cells{', periodic' * a.periodic}"
        for a in controller.grid.axes
    ]
    inputs = [
        f"{a.name}: {len(a.values):,} from {a.values[0]:g} to {a.values[-1]:g}"
        for a in controller.inputs.axes
    ]
    memory = controller.layout.memory
    remembered = f"{', '.join(memory.names)}: {memory.size:,} values" if memory.axes else ""
    return {"States": "\n".join(states), "Inputs": "\n".join(inputs), "Memory": remembered}


def described(controller: Controller) -> dict[str, str | None]:
    """All that a stored controller says of itself."""
    try:
        verdict = {"Result": f"{controller.report['status']}: {controller.report['task']}"}
        return {
            **verdict,
            **rows_of(controller.report),
            "Spec": controller.source.name,
            **axes_of(controller),
        }
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise FileError("the controller's file is damaged: its report is incomplete") from error
