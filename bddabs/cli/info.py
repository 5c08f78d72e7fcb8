"""Show what a controller file holds and what is guaranteed about it.

Example: bddabs info vessel.ctl
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from bddabs.errors import FileError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("controller", metavar="FILE.ctl")


def run(arguments: Namespace) -> int:
    from bddabs.cli.summary import print_summary
    from bddabs.control.storage import load_controller

    controller = load_controller(arguments.controller)
    states, inputs = controller.grid.axes, controller.inputs.axes
    if arguments.json:
        axes = {"state_axes": [*map(asdict, states)], "input_axes": [*map(asdict, inputs)]}
        print(json.dumps({**controller.report, **axes, "spec": controller.source.text}))
        return 0
    described = [
        f"{a.name} in {a.low:.0f}..{a.high:.0f}"
        if a.integer
        else f"{a.name} in [{a.low:g}, {a.high:g}], {a.cells:,} cells{', periodic' * a.periodic}"
        for a in states
    ]
    levels = [
        f"{a.name}: {len(a.values):,} from {a.values[0]:g} to {a.values[-1]:g}" for a in inputs
    ]
    rows = {
        "Spec": controller.source.name,
        "States": "\n".join(described),
        "Inputs": "\n".join(levels),
    }
    try:
        print_summary(controller.report, rows)
    except (KeyError, TypeError, ValueError) as error:
        raise FileError(f"{arguments.controller} is damaged: its report is incomplete") from error
    return 0
