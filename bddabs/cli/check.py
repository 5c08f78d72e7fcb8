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
    from bddabs.core.files import require_writable
    from bddabs.report.wording import chance_rows

    for path in filter(None, (arguments.output, arguments.write_drn, arguments.write_hoa)):
        require_writable(path, *filter(None, (arguments.spec, arguments.hoa)))
    if arguments.write_hoa and not arguments.ltl:
        raise UsageError("--write-hoa needs the formula as --ltl")
    with job(arguments) as options:
        task = {name: getattr(arguments, name) for name in ("ltl", "ltlf", "hoa")}
        report = check(
            arguments.spec, **task, policy=arguments.output, drn=arguments.write_drn, **options
        ).report
        if arguments.write_hoa:
            write_hoa(arguments.ltl, arguments.write_hoa)
    failure = report.get("reason")
    written = None if failure or not arguments.output else str(arguments.output)
    if arguments.json:
        print(json.dumps({**report, "output": written}))
    else:
        rows = {"Why": failure and f"{failure}.", **chance_rows(report), "Written": written}
        print_rows(f"{report['status']}: {report['task']}", rows, "red" if failure else "green")
    return 1 if failure else 0
