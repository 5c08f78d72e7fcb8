"""Say why a spec has no controller, and try the changes that may give it one.

Example: bddabs explain problem.spec --seconds 120
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from bddabs.cli.options import add_job_options, job

if TYPE_CHECKING:
    from bddabs.explain.explanation import Explanation

_INPUTS_SHOWN = 6
_VERDICTS = {
    "impossible": "Impossible: no grid would help.",
    "lost on this grid": "Lost on this grid, and not impossible.",
    "undecided": "Lost on this grid; neither solved on another nor shown to be impossible.",
}


def configure(parser: ArgumentParser) -> None:
    add_job_options(parser)
    parser.add_argument(
        "--seconds", type=float, default=60, metavar="S", help="for trying changes; default: 60"
    )


def run(arguments: Namespace) -> int:
    from bddabs.cli.summary import print_rows
    from bddabs.synthesis import synthesize

    with job(arguments) as options:
        result = synthesize(arguments.spec, **options)
        found = result.explain(arguments.seconds)
    if arguments.json:
        print(json.dumps({**result.report, "explanation": found and asdict(found)}))
    elif found is None:
        print(f"Nothing to explain: the spec is {result.status}.")
    else:
        title = f"{result.status}: {result.report['reason']}"
        print_rows(title, explanation_rows(found, "Give it more --seconds.", _INPUTS_SHOWN), "red")
    return 0 if result.succeeded else 1


def explanation_rows(
    found: Explanation, if_cut_short: str, inputs_shown: int
) -> dict[str, str | None]:
    witness = None
    if found.witness:
        witness = f"The cell {found.witness.cell}"
        witness += f", with memory {found.witness.memory}:" if found.witness.memory else ":"
        for reason, inputs in found.witness.inputs.items():
            more = len(inputs) - inputs_shown
            witness += f"\n- {reason}: {', '.join(inputs[:inputs_shown])}"
            if more > 0:
                witness += f" and {more:,} more"
    fixes = [
        (f"{fix.advice} Tried: this solves it." if fix.solves else fix.advice)
        + "".join(f"\n    {line}" for line in fix.lines)
        for fix in found.fixes
    ]
    return {
        "Cause": found.why,
        "Verdict": _VERDICTS[found.verdict],
        "Part": found.part,
        "Stall": found.stall,
        "Witness": witness,
        "Change": "\n".join(fixes) or found.advice,
        "Untried": f"Some trials ran out of time. {if_cut_short}" if found.cut_short else None,
    }
