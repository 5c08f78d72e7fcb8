"""Timing and showing the stages of a long job."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Adds up the seconds of each stage. A subclass overrides `show` to display them."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.latest = ""  # the stage that advanced last
        # Given the bytes that the job is about to take, it may stop the job by raising.
        self.check: Callable[[float], None] = lambda more: None
        self.plant_calls = 0
        self._position: tuple[int, int | None] = 0, None
        self._stages: list[str] = []
        self._since = time.perf_counter()

    def show(self, stage: str, done: int, total: int | None) -> None:
        """Called as `stage` begins and as it advances; `total` is None where it is unknown."""

    @property
    def current(self) -> str:
        """The innermost stage that has not ended, if any."""
        return "".join(self._stages[-1:])

    def advance(self, done: int, total: int | None = None) -> None:
        if self._stages:
            self.latest, self._position = self._stages[-1], (done, total)
            self.called(0)

    def called(self, count: int) -> None:
        """Count calls of the plant, from any thread."""
        self.plant_calls += count
        self.check(0)
        self.show(self.latest, *self._position)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage. The time of a stage inside another counts for the inner one alone."""
        self._charge()
        self._stages.append(name)
        self.advance(0)
        try:
            yield
        finally:
            self._charge()
            self._stages.pop()

    def _charge(self) -> None:
        now = time.perf_counter()
        if self._stages:
            name = self._stages[-1]
            self.seconds[name] = self.seconds.get(name, 0.0) + now - self._since
        self._since = now
