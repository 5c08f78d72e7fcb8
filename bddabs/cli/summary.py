"""Labelled rows of text on the terminal."""

from __future__ import annotations

from collections.abc import Mapping

from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_rows(title: str, rows: Mapping[str, str | None], colour: str = "") -> None:
    """The title's first word is in `colour`."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in rows.items():
        if text:
            table.add_row(label, Text(text))
    heading = Text(title)
    heading.stylize(colour and f"bold {colour}", 0, len(title.split(":")[0]))
    console = Console()
    console.width = min(console.width, 100)
    console.print(heading, soft_wrap=True)  # so that the verdict stays on the first line
    console.print(table)
