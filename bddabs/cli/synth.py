"""Build a controller for a spec, certify it, and write it to a file.

Example: bddabs synth specs/vessel.spec -o vessel.ctl
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from bddabs.cli.explain import rows_of
from bddabs.cli.options import add_job_options, job

_SECONDS_TO_EXPLAIN = 3


def configure(parser: ArgumentParser) -> None:
    add_job_options(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE.ctl", help="default: the spec's name, here"
    )
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="PICTURE",
        help="draw the winning region, also where it stalled",
    )


def run(arguments: Namespace) -> int:
    from bddabs.files import require_writable
    from bddabs.synthesis import synthesize

    spec = arguments.spec
    output = arguments.output or Path(f"{spec.stem}.ctl")
    require_writable(output, spec)
    if arguments.plot:
        from bddabs.report import figures

        figures.require_picture(arguments.plot)

    with job(arguments, output.parent) as options:
        result = synthesize(spec, **options)
        found = result.explain(_SECONDS_TO_EXPLAIN)
    written = None
    if result.succeeded and result.controller:
        result.controller.save(output)
        written = str(output)
    if arguments.plot:
        figures.plot(result.drawable(), arguments.plot, witness=found.witness if found else None)
    if arguments.json:
        print(
            json.dumps({**result.report, "explanation": found and asdict(found), "output": written})
        )
    else:
        from bddabs.cli.summary import print_rows
        from bddabs.report import wording

        stale = f"; {output} is from an earlier run" if output.exists() else ""
        why = rows_of(found, f"'bddabs explain {spec}' tries for longer.", 1) if found else {}
        report = result.report
        rows = {
            "Why": report["reason"] and f"{report['reason']}.",
            **why,
            **wording.rows_of(report),
        }
        rows["Written"] = written or f"nothing{stale}"
        print_rows(f"{result.status}: {report['task']}", rows, "green" if written else "red")
    return 0 if written else 1
