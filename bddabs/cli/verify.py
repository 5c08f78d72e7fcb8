"""Say from which cells a policy meets the task, certify it, and look for a run that fails.

Example: bddabs verify examples/cart.spec --policy policy.py:act
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from bddabs.cli.options import add_plant_options, job

_STEPS_SHOWN = 12


def configure(parser: ArgumentParser) -> None:
    add_plant_options(parser)
    parser.add_argument(
        "--policy", required=True, help="FILE.py:function, FILE.py:Class, FILE.onnx or FILE.ctl"
    )
    parser.add_argument("--batched", action="store_true", help="the function takes (batch, n)")
    parser.add_argument(
        "--observe", metavar="EXPRESSIONS", help='what a network takes, as in "cos(a), sin(a), w"'
    )
    parser.add_argument(
        "--actions",
        metavar="MEANING",
        help="of a network's output: values, scaled, indices, scores or joint-scores",
    )


def run(arguments: Namespace) -> int:
    from bddabs.certify.verification import verify
    from bddabs.cli.summary import print_rows
    from bddabs.control.headline import headline
    from bddabs.core.streams import output_to_errors
    from bddabs.report.wording import chance_rows

    settings = {name: getattr(arguments, name) for name in ("batched", "observe", "actions")}
    with job(arguments) as options, output_to_errors():
        found = verify(arguments.spec, arguments.policy, **settings, **options)
    report, good = found.report, found.guarantee.succeeded
    if arguments.json:
        print(json.dumps(report))
        return 0 if good else 1
    holds = f"From {report['holding_cells']:,} of {report['cells']:,} cells, in the model."
    rows = {
        "Why": report["reason"] and f"{report['reason']}.",
        "Holds": holds if report["has_model"] else None,
        **chance_rows(report),
    }
    if failed := found.counterexample:
        steps = [f"{k}: {', '.join(f'{v:.6g}' for v in x)}" for k, x in enumerate(failed.states)]
        if len(steps) > _STEPS_SHOWN + 1:
            steps[1:-_STEPS_SHOWN] = ["..."]
        rows["Failing run"] = "\n".join([f"On the plant itself. {failed.reason}", *steps])
    print_rows(headline(report), rows, "green" if good else "red")
    return 0 if good else 1
