"""Show what a controller file holds and what is guaranteed about it.

Example: bddabs info vessel.ctl
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("controller", metavar="FILE.ctl")


def run(arguments: Namespace) -> int:
    from bddabs.cli.summary import print_rows
    from bddabs.control.storage import load_controller
    from bddabs.report.wording import described

    controller = load_controller(arguments.controller)
    states, inputs = controller.grid.axes, controller.inputs.axes
    if arguments.json:
        axes = {"state_axes": [*map(asdict, states)], "input_axes": [*map(asdict, inputs)]}
        print(json.dumps({**controller.report, **axes, "spec": controller.source.text}))
        return 0
    rows = described(controller)
    print_rows(str(rows.pop("Result")), rows, "green")
    return 0
