"""Every failure that a user can meet, each with the exit status of the command line."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


class BddabsError(Exception):
    """A failure whose message names the cause."""

    exit_status = 2


@dataclass(frozen=True)
class Place:
    """A position in a spec, with the text of its line."""

    file: str
    line: int
    column: int
    text: str

    def describe(self, message: str) -> str:
        start = max(0, self.column - 100)
        shown = self.text[start : start + 160].replace("\t", " ")
        caret = " " * (self.column - 1 - start) + "^"
        return f"{self.file}:{self.line}:{self.column}: {message}\n    {shown}\n    {caret}"


class SpecError(BddabsError):
    """The spec is malformed, or states a problem that makes no sense."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(place.describe(message) if place else message)
        self.place = place


class PlantError(BddabsError):
    """The user's plant could not be loaded, raised, or answered with something unusable."""


class FileError(BddabsError):
    """A file cannot be read or written, or is not of the expected format."""


class UsageError(BddabsError, ValueError):
    """An argument of a command or a function is wrong."""


class OutsideDomain(BddabsError):
    """The controller has no input for this state."""

    exit_status = 1


class LimitError(BddabsError):
    """The job is past one of the limits in `bddabs.core.limits`."""

    exit_status = 3


def extra(module: str, name: str) -> Any:
    """Import a module of the optional extra `name`, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        install = f'in the folder of bddabs, run: pip install ".[{name}]"'
        raise UsageError(f"this needs {module} ({error}); {install}") from error


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause that offers the closest known word, or nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f"; did you mean '{by_lower_case[close[0]]}'?" if close else ""
