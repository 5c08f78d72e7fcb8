"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bddabs.work import Progress

_SECONDS_BETWEEN_LINES = 5


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


class _Lines(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._last = time.monotonic()

    def show(self, stage: str, done: int, total: int | None) -> None:
        if done and time.monotonic() - self._last > _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            print(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""), file=sys.stderr)


class _Bars(Progress):
    def __init__(self, display: Any) -> None:
        super().__init__()
        self._display = display
        self._tasks: dict[str, int] = {}

    def show(self, stage: str, done: int, total: int | None) -> None:
        if stage not in self._tasks:
            self._tasks[stage] = self._display.add_task(stage, total=total, count="")
        for name, task in self._tasks.items():
            self._display.update(task, visible=name == stage)
        count = f"{done:,}" if done else ""
        self._display.update(self._tasks[stage], completed=done, total=total, count=count)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(
        rich.progress.SpinnerColumn(),
        "{task.description:<8}",
        rich.progress.BarColumn(),
        "{task.fields[count]}",
        rich.progress.TimeRemainingColumn(),
        console=rich.console.Console(stderr=True),
        transient=True,
    ) as display:
        display.console.show_cursor()  # a hard exit could not bring it back
        yield _Bars(display)
