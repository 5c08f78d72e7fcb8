"""How long jobs are shared among threads, timed and shown."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_order(job: Callable[[Item], Answer], items: Iterable[Item], jobs: int) -> Iterator[Answer]:
    """`map` on `jobs` threads, with few answers waiting at any time."""
    if jobs == 1:
        yield from map(job, items)
        return
    pool = ThreadPoolExecutor(jobs)
    waiting: deque[Future[Answer]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(job, item))
            if len(waiting) > 2 * jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Progress:
    """Adds up the seconds of each stage. A subclass overrides `show` to display them."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._stages: list[str] = []
        self._since = time.perf_counter()

    def show(self, stage: str, done: int, total: int | None) -> None:
        """Called as `stage` begins and as it advances; `total` is None where it is unknown."""

    def advance(self, done: int, total: int | None = None) -> None:
        if self._stages:
            self.show(self._stages[-1], done, total)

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
