"""Give the greatest probability of a task, for a spec or a Storm DRN file, and a policy for it.

Example: bddabs check specs/slippery.spec -o slippery.ctl
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.cli.options import add_plant_options, job
from bddabs.core.errors import UsageError


def configure(parser: ArgumentParser) -> None:
    add_plant_options(parser)
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--ltl", metavar="FORMULA", help="the task, or one in place of the spec's")
    task.add_argument("--ltlf", metavar="FORMULA")
    task.add_argument("--hoa", type=Path, metavar="FILE", help="a Buchi automaton as the task")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PATH", help="the policy: a controller, or CSV for DRN"
    )
    parser.add_argument("--write-drn", type=Path, metavar="PATH", help="the spec's MDP")
    parser.add_argument("--write-hoa", type=Path, metavar="PATH", help="the LTL task's automaton")


def run(arguments: Namespace) -> int:
    from bddabs.checking import check, write_hoa
    from bddabs.cli.summary import print_rows
    from bddabs.control.headline import headline
    from bddabs.report.wording import chance_rows

    if arguments.write_hoa and not arguments.ltl:
        raise UsageError("--write-hoa needs the formula as --ltl")
    with job(arguments) as options:
        task = {name: getattr(arguments, name) for name in ("ltl", "ltlf", "hoa")}
        files = {"policy": arguments.output, "drn": arguments.write_drn}
        found = check(arguments.spec, **task, **files, outputs=[arguments.write_hoa], **options)
        if arguments.write_hoa:
            write_hoa(arguments.ltl, arguments.write_hoa)
    report, good = found.report, found.guarantee.succeeded
    written = str(arguments.output) if good and arguments.output else None
    if arguments.json:
        print(json.dumps({**report, "output": written}))
    else:
        why = report["reason"] and f"{report['reason']}."
        rows = {"Why": why, **chance_rows(report), "Written": written}
        print_rows(headline(report), rows, "green" if good else "red")
    return 0 if good else 1
