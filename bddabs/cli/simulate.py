"""Run a controller on its plant from one state, and say why the run stopped.

Example: bddabs simulate vessel.ctl --from 4.5,6,0
"""

from __future__ import annotations

import contextlib
import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.cli.states import read_state


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("controller", metavar="FILE.ctl")
    parser.add_argument(
        "--from", dest="start", required=True, metavar="STATE", help="values separated by commas"
    )
    parser.add_argument("--steps", type=int, metavar="N", help="replaces the deadline or horizon")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="for errors and disturbances"
    )
    parser.add_argument("--spec", help="take the plant and regions from this spec instead")
    parser.add_argument("--plot", type=Path, metavar="PICTURE", help="draw the signals over time")


def run(arguments: Namespace) -> int:
    from bddabs.certify.simulation import simulate
    from bddabs.control.storage import load_controller

    controller = load_controller(arguments.controller)
    start = read_state(arguments.start, controller.grid.names)
    with contextlib.redirect_stdout(sys.stderr):  # a plant may print
        trajectory = simulate(
            controller, start, steps=arguments.steps, spec=arguments.spec, seed=arguments.seed
        )
        if arguments.plot:
            from bddabs.report import drawing, series

            drawing.save(series.signals(controller, trajectory), arguments.plot)
    states, inputs = trajectory.states.tolist(), trajectory.inputs.tolist()
    if arguments.json:
        print(json.dumps(trajectory.as_data()))
    else:
        names = [*controller.grid.names, *controller.inputs.names]
        width = max(11, *map(len, names))
        print("step", *(f"{name:>{width}}" for name in names))
        for step, x in enumerate(states):
            u = inputs[step] if step < len(inputs) else []
            print(f"{step:>4}", *(f"{value:>{width}.5g}" for value in [*x, *u]))
        print(trajectory.reason)
    return 0 if trajectory.succeeded else 1
