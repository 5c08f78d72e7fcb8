"""Learn a controller by stepping the plant, certify it, and write it to a file.

Example: bddabs learn specs/office-coffee.spec --method crm --curve curve.png
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.cli.options import add_plant_options, job
from bddabs.cli.results import add_output, finish, output_of

_SETTINGS = ("method", "shaping", "steps", "discount", "exploration")


def configure(parser: ArgumentParser) -> None:
    add_plant_options(parser)
    add_output(parser)
    parser.add_argument(
        "--method", choices=("crm", "q", "hrm"), help="default: crm for a machine, else q"
    )
    parser.add_argument("--shaping", action="store_true", help="add potentials from the task")
    parser.add_argument(
        "--steps", type=float, metavar="N", help="default: 2e7, or 1e6 for a black box"
    )
    parser.add_argument("--discount", type=float, help="default: by the kind of task")
    parser.add_argument("--exploration", type=float, help="default: 0.1")
    parser.add_argument("--curve", type=Path, metavar="PICTURE", help="draw the learning curve")


def run(arguments: Namespace) -> int:
    from bddabs.synthesis import learn

    output = output_of(arguments)
    if arguments.curve:
        from bddabs.report import drawing, series

        drawing.require_picture(arguments.curve)
    settings = {
        name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None
    }
    with job(arguments) as options:
        result = learn(arguments.spec, **settings, outputs=[output, arguments.curve], **options)
    if arguments.curve:
        curves = {result.report["abstraction"]["method"]: [result.report["curve"]]}
        series.plot_curves(curves, arguments.curve)
    return finish(arguments, result, result.explain(), output)
