"""What the commands that work on a spec have in common."""

from __future__ import annotations

import contextlib
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def add_job_options(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--engine", choices=("dd", "oxidd"), default="oxidd")
    parser.add_argument("--jobs", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--memory", type=float, metavar="GB", help="default: 80%% of the machine's")


@contextlib.contextmanager
def job(arguments: Namespace) -> Iterator[dict[str, Any]]:
    """The keyword arguments for a long job, which shows its progress and can be interrupted."""
    from bddabs.cli.interrupts import prompt_interrupts
    from bddabs.cli.progress import shown_progress

    with (
        prompt_interrupts(arguments.engine),
        shown_progress() as progress,
        contextlib.redirect_stdout(sys.stderr),  # a plant may print
    ):
        names = ("seed", "engine", "jobs", "memory")
        yield {"progress": progress, **{name: getattr(arguments, name) for name in names}}
