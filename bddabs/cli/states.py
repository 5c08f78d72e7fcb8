"""States and inputs on the command line."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Sequence

from bddabs.core.errors import UsageError


def add_starts(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        dest="starts",
        action="append",
        default=[],
        metavar="STATE",
        help="simulate a run from here; may be repeated",
    )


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
