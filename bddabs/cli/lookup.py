"""Print a controller's input for one state, or for each CSV row on standard input.

Example: bddabs lookup vessel.ctl 4.5,6,0
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from bddabs.cli.states import read_state
from bddabs.core.errors import UsageError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("controller", metavar="FILE.ctl")
    parser.add_argument(
        "state", nargs="?", default="-", help="values in the order of the spec, separated by commas"
    )
    parser.add_argument(
        "--memory", type=int, metavar="N", help="as printed one step before; default: a new run"
    )


def run(arguments: Namespace) -> int:
    from bddabs.control.storage import load_controller

    controller = load_controller(arguments.controller)
    if arguments.state == "-":
        from bddabs.cli.stream import answer_stream

        if arguments.json:
            raise UsageError("--json answers one state; a stream is answered in CSV")
        answer_stream(controller, arguments.memory)
        return 0
    state = read_state(arguments.state, controller.grid.names)
    going = controller.start(arguments.memory)
    chosen = going.step(state)
    if arguments.json:
        answer = {
            "status": "done" if chosen is None else "input",
            "names": controller.inputs.names,
            "input": None if chosen is None else chosen.tolist(),
            "allowed": controller.allowed(state, arguments.memory).tolist(),
            "memory": going.memory,
        }
        print(json.dumps(answer))
    elif chosen is None:
        print("done: the task is complete in this state")
    else:
        pairs = zip(controller.inputs.names, chosen)
        text = ", ".join(f"{name} = {value:.15g}" for name, value in pairs) or "wins; no inputs"
        if controller.memories > 1:
            text += f"; next: --memory {going.memory}"
        print(text)
    return 0
