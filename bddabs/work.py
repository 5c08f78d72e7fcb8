"""How long jobs are shared among threads, timed and shown."""

from __future__ import annotations

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import psutil

from bddabs.errors import LimitError, UsageError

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


@dataclass(frozen=True)
class Resources:
    """What a job may use. Its result does not depend on any of it."""

    engine: str
    jobs: int
    memory: int  # bytes
    progress: Progress

    @classmethod
    def of(
        cls, engine: str, jobs: int | None, gigabytes: float | None, progress: Progress | None
    ) -> Resources:
        jobs = available_cores() if jobs is None else jobs
        memory = 0.8 * psutil.virtual_memory().total if gigabytes is None else gigabytes * 1e9
        if jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {jobs}")
        if not 0 < memory < 1e18:
            raise UsageError(f"the memory limit must be a positive number of GB, not {gigabytes}")
        return cls(engine, jobs, int(memory), progress or Progress())

    @contextmanager
    def memory_limit(self) -> Iterator[None]:
        """Stop a job that grows past the limit, with the stage that it was in."""
        process = psutil.Process()
        before = process.memory_info().rss

        def check() -> None:
            if process.memory_info().rss - before > self.memory:
                raise MemoryError

        self.progress.check = check
        try:
            yield
        except (MemoryError, RuntimeError, ValueError) as error:
            # CUDD answers with a null pointer at its limit, which dd reports in its own ways.
            if not (isinstance(error, MemoryError) or re.search("NULL|out of memory", str(error))):
                raise
            raise LimitError(
                f"out of memory in the stage '{self.progress.latest}': the limit is "
                f"{self.memory / 1e9:.3g} GB. Use fewer cells or inputs, or raise it with --memory."
            ) from None


class Progress:
    """Adds up the seconds of each stage. A subclass overrides `show` to display them."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.latest = ""  # the stage that advanced last
        self.check: Callable[[], None] = lambda: None  # may stop the job by raising
        self._stages: list[str] = []
        self._since = time.perf_counter()

    def show(self, stage: str, done: int, total: int | None) -> None:
        """Called as `stage` begins and as it advances; `total` is None where it is unknown."""

    def advance(self, done: int, total: int | None = None) -> None:
        if self._stages:
            self.latest = self._stages[-1]
            self.check()
            self.show(self.latest, done, total)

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
