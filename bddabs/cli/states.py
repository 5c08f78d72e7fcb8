"""States on the command line, and runs from them."""

from __future__ import annotations

import contextlib
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bddabs.core.errors import UsageError

if TYPE_CHECKING:
    from bddabs.control.controller import Controller


def add_starts(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        dest="starts",
        action="append",
        default=[],
        metavar="STATE",
        help="simulate a run from here, which executes a black-box plant; may be repeated",
    )


@contextlib.contextmanager
def running_the_plant(controller: Controller, advice: str = "") -> Iterator[None]:
    """Says first whose code will run, since the command does not name it. A plant may print."""
    from bddabs.language.reader import read_problem

    if code := read_problem(controller.source).users_code:
        print(f"Executing the controller's plant, {code}. {advice}".rstrip(), file=sys.stderr)
    with contextlib.redirect_stdout(sys.stderr):
        yield


def read_state(text: str, names: Sequence[str]) -> list[float]:
    parts = text.strip().strip("[]").split(",")
    if len(parts) != len(names):
        raise UsageError(
            f"'{text.strip()}' is not a state: give {','.join(names)}, separated by commas"
        )
    return [_number(part) for part in parts]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        from bddabs.language.reader import read_number

        return read_number(text.strip())
