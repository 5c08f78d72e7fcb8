"""Build a controller for a spec, certify it, and write it to a file.

Example: bddabs synth specs/vessel.spec -o vessel.ctl
"""

from __future__ import annotations

import contextlib
import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.errors import FileError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE.ctl", help="default: the spec's name, here"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--engine", choices=("dd", "oxidd"), default="oxidd")
    parser.add_argument("--jobs", type=int, metavar="N", help="threads; default: one for each core")
    parser.add_argument("--memory", type=float, metavar="GB", help="default: 80%% of the machine's")


def run(arguments: Namespace) -> int:
    from bddabs.cli.progress import shown_progress
    from bddabs.files import require_writable
    from bddabs.synthesis import synthesize

    spec = arguments.spec
    output = arguments.output or Path(f"{spec.stem}.ctl")
    require_writable(output)
    if output.exists() and spec.exists() and output.samefile(spec):
        raise FileError(f"{output} is the spec itself; name another output with -o")

    with shown_progress() as progress, contextlib.redirect_stdout(sys.stderr):  # a plant may print
        result = synthesize(
            spec,
            seed=arguments.seed,
            engine=arguments.engine,
            jobs=arguments.jobs,
            memory=arguments.memory,
            progress=progress,
        )
    written = None
    if result.succeeded and result.controller:
        result.controller.save(output)
        written = str(output)
    if arguments.json:
        print(json.dumps({**result.report, "output": written}))
    else:
        from bddabs.cli.summary import print_summary

        stale = f"; {output} is from an earlier run" if output.exists() else ""
        print_summary(result.report, {"Written": written or f"nothing{stale}"})
    return 0 if written else 1
