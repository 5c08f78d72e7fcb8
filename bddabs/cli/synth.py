"""Build a controller for a spec, certify it, and write it to a file.

Example: bddabs synth specs/vessel.spec -o vessel.ctl
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.cli.options import add_job_options, job
from bddabs.cli.results import add_output, finish, output_of

_SECONDS_TO_EXPLAIN = 3


def configure(parser: ArgumentParser) -> None:
    add_job_options(parser)
    add_output(parser)
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="PICTURE",
        help="draw the winning region, also where it stalled",
    )


def run(arguments: Namespace) -> int:
    from bddabs.synthesis import synthesize

    output = output_of(arguments)
    if arguments.plot:
        from bddabs.report import drawing, figures

        drawing.require_picture(arguments.plot)
    with job(arguments, output.parent) as options:
        result = synthesize(arguments.spec, outputs=[output, arguments.plot], **options)
        found = result.explain(_SECONDS_TO_EXPLAIN)
    status = finish(arguments, result, found, output)
    if arguments.plot:
        figures.plot(result.drawable(), arguments.plot, witness=found.witness if found else None)
    return status
