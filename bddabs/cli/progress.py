"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bddabs.core.limits import rounded
from bddabs.core.progress import Progress

_SECONDS_BETWEEN_LINES = 5


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


class _Shown(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._began = time.monotonic()
        self._pass: dict[str, tuple[float, int | None]] = {}  # when each stage's count last began

    def _words(self, stage: str, done: int, total: int | None) -> str:
        now = time.monotonic()
        began, earlier_total = self._pass.get(stage, (now, -1))
        if total != earlier_total:
            self._pass[stage] = (began := now), total
        parts = []
        if total:
            parts.append(f"{done:,} of {total:,}")
        elif done:
            parts.append(f"{done:,}")
        if calls := self.plant_calls:
            parts.append(f"{rounded(calls)} calls, {rounded(calls / (now - self._began))} a second")
        if total and done and now > began:
            parts.append(f"{duration((now - began) * (total - done) / done)} left")
        return "; ".join(parts)


class _Lines(_Shown):
    def __init__(self) -> None:
        super().__init__()
        self._latest: dict[str, str] = {}

    def show(self, stage: str, done: int, total: int | None) -> None:
        self._latest[stage] = self._words(stage, done, total)

    def print_until(self, ended: threading.Event) -> None:
        """In a thread of its own, so that a stage speaks even while it does not advance."""
        while not ended.wait(_SECONDS_BETWEEN_LINES):
            stage = self.current or self.latest
            words = self._latest.get(stage) or "working"
            print(
                f"{stage}: {words} (at {duration(time.monotonic() - self._began)})", file=sys.stderr
            )


class _Bar(_Shown):
    def __init__(self, display: Any) -> None:
        super().__init__()
        self._display = display
        self._task = display.add_task("", words="")

    def show(self, stage: str, done: int, total: int | None) -> None:
        words, share = self._words(stage, done, total), 100 * done / total if total else 0
        self._display.update(self._task, description=stage, completed=min(share, 99), words=words)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        lines, ended = _Lines(), threading.Event()
        threading.Thread(target=lines.print_until, args=[ended], daemon=True).start()
        try:
            yield lines
        finally:
            ended.set()
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(
        rich.progress.SpinnerColumn(),
        "{task.description:<8}",
        rich.progress.BarColumn(16),
        rich.progress.TimeElapsedColumn(),
        "{task.fields[words]}",
        console=rich.console.Console(stderr=True),
        transient=True,
    ) as display:
        display.console.show_cursor()  # a hard exit could not bring it back
        yield _Bar(display)
