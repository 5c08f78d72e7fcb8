"""Write one offline HTML page: the spec, the guarantee, slices, runs, costs and hashes.

Example: bddabs report vessel.ctl -o vessel.html
"""

from __future__ import annotations

import contextlib
import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.cli.states import add_starts, read_state, running_the_plant


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("controller", type=Path, metavar="FILE.ctl")
    parser.add_argument("-o", "--output", type=Path, metavar="PATH.html")
    add_starts(parser)
    parser.add_argument("--no-runs", action="store_true", help="do not execute the plant")


def run(arguments: Namespace) -> int:
    from bddabs.control.storage import load_controller
    from bddabs.core.files import require_ours
    from bddabs.report.page import write_report

    output = arguments.output or Path(f"{arguments.controller.stem}.html")
    if not arguments.output:
        require_ours(output, ": controller report</title>")
    controller = load_controller(arguments.controller)
    starts = [read_state(text, controller.grid.names) for text in arguments.starts]
    running = running_the_plant(controller, "--no-runs leaves it alone.")
    with contextlib.nullcontext() if arguments.no_runs else running:
        write_report(
            arguments.controller, output, starts=[] if arguments.no_runs else starts or None
        )
    print(json.dumps({"output": str(output)}) if arguments.json else f"Wrote {output}.")
    return 0
