"""What the commands that work on a spec have in common."""

from __future__ import annotations

import contextlib
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

STORE = "bddabs-samples"


def add_plant_options(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--jobs", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--memory", type=float, metavar="GB", help="default: 80%% of the machine's")
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run a black box on this Dask cluster; 'inline' runs it in this process",
    )
    parser.add_argument(
        "--patience",
        type=float,
        metavar="S",
        help="seconds by which a black box may be late before it counts as hung; default: 30",
    )


def add_job_options(parser: ArgumentParser) -> None:
    add_plant_options(parser)
    parser.add_argument(
        "--engine", choices=("bits", "dd", "oxidd"), help="default: as suits the plant"
    )
    keeping = parser.add_mutually_exclusive_group()
    keeping.add_argument(
        "--store",
        type=Path,
        metavar="FOLDER",
        help=f"for samples; default: {STORE} beside the output",
    )
    keeping.add_argument("--no-store", action="store_true", help="neither keep nor reuse samples")


@contextlib.contextmanager
def job(arguments: Namespace, folder: Path = Path()) -> Iterator[dict[str, Any]]:
    """The keyword arguments for a long job, which shows its progress and can be interrupted."""
    from bddabs.cli.interrupts import prompt_interrupts
    from bddabs.cli.progress import shown_progress

    given = vars(arguments)
    names = ("seed", "jobs", "scheduler", "patience", "engine", "memory")
    options = {name: given[name] for name in names if given.get(name) is not None}
    if not given.get("no_store", True) and (arguments.store or os.access(folder, os.W_OK)):
        options["store"] = arguments.store or folder / STORE
    with (
        prompt_interrupts(options.get("engine")),
        shown_progress() as progress,
        contextlib.redirect_stdout(sys.stderr),  # a plant may print
    ):
        yield {"progress": progress, **options}
