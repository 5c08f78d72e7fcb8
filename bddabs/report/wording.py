"""A report in words: what is guaranteed, on which assumptions, and at what cost."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from bddabs.control.controller import Controller, is_from_a_table
from bddabs.control.headline import headline, rounded_up
from bddabs.core.errors import FileError
from bddabs.core.limits import rounded
from bddabs.space.grid import Axis

Report = Mapping[str, Any]

_WHAT_SUCCEEDS = {
    "settle": " A run may be outside the region at {1:,} samples.",
    "patrol": " A run must visit each region within every {1:,} steps.",
    "ltl": " A finite run shows only that it has an input and has not broken the formula yet.",
}
_ONE_INPUT = "One input in each cell: the pairs are too many to keep all that make progress."
_IN_TIME = " A run must succeed within {0:,} steps."
_TRIALS = {
    "uniform": "",
    "held": " with each disturbance held at an end of its range",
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
            "Holds": _holds_tried(report),
            **log,
            "Forbidden": _forbidden(facts),
            "Cost": _cost(report),
        }
    return {
        "Winning": _winning(report),
        "Holds": _holds(report),
        "Allowed": None if report.get("permissive", True) else _ONE_INPUT,
        "Proof": _proof(report, facts),
        "Certificate": report["certificate"] and _certificate(report, report["certificate"]),
        "As a shield": _shield(report),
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
    rows: dict[str, str | None] = {**_probability(report), **_model(report)}
    rows["Network"] = report.get("network")
    if avoided := report.get("unreachable_avoid"):
        rows["Vacuous"] = (
            f"No step of the plant ends in '{avoided}', so avoiding it rules nothing out. If the "
            "environment moves a run on from there, as CliffWalking does from its cliff, the "
            "policy may still step into it."
        )
    if "winning_cells" in report:
        rows["Inputs for"] = f"{report['winning_cells']:,} of {report['cells']:,} cells, at first."
    if certificate := report.get("certificate"):
        needed = _WHAT_SUCCEEDS.get(report["form"], "") if report["endless"] else _IN_TIME
        needed = needed.format(certificate["steps"], report["steps"])
        rows["Certificate"] = _certificate(report, certificate) + needed
    if "cells" in report:
        rows["Uncertainty"] = _uncertainty(report, {"kind": "sampled"})
        rows["Checked"] = _checked({**report, "integrator": {}})
    if seconds := report.get("seconds"):
        rows["Time"] = _times(seconds)
    return rows


def _probability(report: Report) -> dict[str, str]:
    if "lower" not in report:
        return {}
    low = float(Context(8, ROUND_FLOOR).create_decimal(report["lower"]))
    high = float(Context(8, ROUND_CEILING).create_decimal(report["upper"]))
    bounds = {"Bounds": f"{low:.8g} to {high:.8g}."}
    if report["probability"] is None:
        return bounds
    starts = f", on average over {report['starts']:,} starts" if report["starts"] > 1 else ""
    if report["least"] is None:
        source = "the model" if report["abstraction"]["kind"] == "listed" else "the runs"
        estimate = f"About {report['probability']:.3g}{starts}, by {source}."
        return {"Probability": f"{estimate} This is no bound."}
    if starts:
        starts += f" (the least is {report['least']:.6g})"
    return {"Probability": f"{report['probability']:.7g}{starts}.", **bounds}


def _model(report: Report) -> dict[str, str]:
    facts = report["abstraction"]
    if facts["kind"] == "learned":
        method = f"{facts['method']} with shaping" if facts["shaping"] else facts["method"]
        effort = f"{facts['steps']:,} steps and {facts['episodes']:,} episodes"
        return {"Learned": f"By {method}, in {effort}."}
    if not report.get("has_model", True):
        text = "None holds the policy's memory, so runs alone judge it."
    elif facts["kind"] == "counts":
        drawn = "by your sampler" if facts.get("distribution") == "given" else "uniformly"
        text = (
            f"Counts of {facts['samples_per_pair']:,} steps a pair. These describe points drawn "
            f"{drawn} from a cell, not the states that a closed loop visits: only the certificate "
            "is a claim about the plant."
        )
    elif facts["kind"] == "listed":
        text = f"{report['transitions']:,} transitions, from one call of the plant for each case."
    elif report.get("least", 0) is None and report["probability"] is not None:
        text = f"The plant's own table, of {report['transitions']:,} transitions."
    else:
        text = f"An exact MDP with {report['transitions']:,} transitions."
    return {"Model": text}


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


def _holds(report: Report) -> str | None:
    if (holds := report.get("holds", [1])) == [1]:
        return None
    return (
        f"An input is kept for up to {holds[-1]} periods (hold {', '.join(map(str, holds))}). Call "
        "the controller in every period, and keep its memory."
    )


def _holds_tried(report: Report) -> str | None:
    if "holds_tried" not in report:
        return None
    line = f"hold {', '.join(map(str, report['holds_tried']))}"
    return f"'{line}' does not succeed either. Add that line to see what it wins, and why no more."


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
    clocks = "".join(
        f" The {name} is the column '{title}'." if title else f" No column gives the {name}."
        for name, title in facts.get("clocks", {}).items()
    )
    return {
        "Assumed": "That each usable pair has no successors but those in the log. Its rows need "
        "not be independent or spread over a cell, and no run was simulated: no probability is "
        "claimed.",
        "Log": f"{facts['rows']:,} rows, read as "
        f"{'trajectories' if facts['trajectories'] else 'single steps'}, gave {facts['steps']:,} "
        f"steps{skipped}.{clocks}",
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
        if any(t["kind"] == "held" for t in (report["certificate"] or {}).get("trials", ())):
            how += " A trial of its own holds the disturbances at their ends for a whole run."
    elif facts["kind"] == "sound":
        how = "The proof covers every value, and disturbances that vary within a period."
    else:
        how = "The proof covers every value that the growth bound does."
    return f"{', '.join(parts)}. {how}"


def _certificate(report: Report, certificate: Report) -> str:
    starts = "the winning cells" if report["endless"] else "the winning cells outside the goal"
    if "holding_cells" in report:
        starts = "the safe cells" if "probability" in report else "the cells from which it holds"
    if report["start"]:
        starts = f"'{report['start']}'"
    run = f"a run of {certificate['steps']:,} steps" if report["endless"] else "a run"
    trials = certificate.get("trials") or [{**certificate, "kind": "uniform"}]
    failures = ", and ".join(
        f"{trial['failures']:,} of {trial['runs']:,} fresh runs failed{_TRIALS[trial['kind']]}"
        for trial in trials
        if trial["kind"] in _TRIALS
    )
    if repairs := certificate["attempts"] - 1:
        failures += ", after 1 repair" if repairs == 1 else f", after {repairs} repairs"
    return (
        f"With confidence 1 - {certificate['delta']:g}, {run} fails with probability at most "
        f"{rounded_up(certificate['risk']):g}. This is an average over uniform starts in {starts}, "
        f"not a worst case. {failures}."
    )


def _shield(report: Report) -> str | None:
    for trial in (report["certificate"] or {}).get("trials", ()):
        if trial["kind"] == "shielded":
            return (
                "Behind it, a run of a random agent, or of a hostile one that pushes for the ends "
                "of the input ranges, fails with probability at most "
                f"{rounded_up(trial['risk']):g} ({trial['failures']:,} of {trial['runs']:,} did). "
                "Only a proof covers every agent."
            )
    return None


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
    if report["checked_between_samples"] and report["unchecked"]:
        text = f"At samples, and between them except for {report['unchecked']}."
    elif report["checked_between_samples"]:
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
            f"{integrator['finer_steps'] or 'adaptive'} for the certificate."
        )
    return text


def _forbidden(facts: Report) -> str | None:
    counts = [f"{n:,} {_REASONS[key]}" for key, n in facts["forbidden_pairs"].items() if n]
    return f"Of {facts['examined_pairs']:,} pairs, {', '.join(counts)}." if counts else None


def _cost(report: Report) -> str:
    calls, samples = report.get("plant_calls"), report["abstraction"].get("samples")
    parts = [f"{rounded(samples)} samples"] if samples not in (None, calls) else []
    if calls is not None:
        parts.append(f"{rounded(calls)} plant calls{' in this run' if parts else ''}")
    if report["certificate"]:
        parts.append(f"{rounded(report['certificate']['plant_calls'])} calls to certify")
    parts.append(f"{rounded(report['transitions'])} transitions")
    if report.get("engine") == "bits":
        parts[-1] += ", on bit arrays"
    elif "bdd_nodes" in report:
        parts[-1] += f" in {report['bdd_nodes']:,} BDD nodes"
    text = f"{'; '.join(parts)}."
    if seconds := report.get("seconds"):
        text += f" {_times(seconds)}"
    return text


def _axis(axis: Axis) -> str:
    if axis.integer:
        return f"{axis.name} in {axis.low:.0f}..{axis.high:.0f}"
    text = f"{axis.name} in [{axis.low:g}, {axis.high:g}], {axis.cells:,} cells"
    return f"{text}, periodic" if axis.periodic else text


def axes_of(controller: Controller) -> dict[str, str]:
    states = map(_axis, controller.grid.axes)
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
        return {
            "Result": headline(controller.report),
            **rows_of(controller.report),
            "Spec": controller.source.name,
            **axes_of(controller),
        }
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise FileError("the controller's file is damaged: its report is incomplete") from error
