"""Draw a controller's winning region and its steps to the goal, with regions and runs.

Example: bddabs plot vessel.ctl -o vessel.png --at heading=0 --from 4.5,6,0
"""

from __future__ import annotations

import contextlib
import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.cli.states import add_starts, read_state, running_the_plant
from bddabs.core.errors import UsageError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("controller", type=Path, metavar="FILE.ctl")
    parser.add_argument("-o", "--output", type=Path, metavar="PICTURE", help="PNG, SVG or PDF")
    parser.add_argument("--axes", metavar="X,Y", help="the states to show; default: the first two")
    parser.add_argument(
        "--at",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="slice here; else the best cell behind each point is shown",
    )
    parser.add_argument("--memory", type=int, metavar="N", help="default: that of a new run")
    add_starts(parser)


def run(arguments: Namespace) -> int:
    from bddabs.control.storage import load_controller
    from bddabs.core.files import require_ours
    from bddabs.report import drawing, figures

    output = arguments.output or Path(f"{arguments.controller.stem}.png")
    drawing.require_picture(output, arguments.controller)
    if not arguments.output:
        require_ours(output)
    controller, fixed = load_controller(arguments.controller), {}
    for setting in (part for text in arguments.at for part in text.split(",")):
        name, equals, value = setting.partition("=")
        if not equals:
            raise UsageError(f"--at takes NAME=VALUE, not '{setting}'")
        (fixed[name.strip()],) = read_state(value, [name])
    with running_the_plant(controller) if arguments.starts else contextlib.nullcontext():
        figures.plot(
            controller,
            output,
            axes=arguments.axes and [name.strip() for name in arguments.axes.split(",")],
            at=fixed,
            starts=[read_state(text, controller.grid.names) for text in arguments.starts],
            memory=arguments.memory,
        )
    print(json.dumps({"output": str(output)}) if arguments.json else f"Wrote {output}.")
    return 0
