"""How long jobs are shared among threads, timed and shown."""

from __future__ import annotations

import math
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

from bddabs import limits
from bddabs.errors import LimitError, UsageError

INLINE = "inline"
PATIENCE = 30.0  # seconds by which a black box may be late before it counts as hung

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def address_space_left() -> float:
    """Bytes, under `ulimit -v`."""
    if not hasattr(process := psutil.Process(), "rlimit"):
        return math.inf
    limit = process.rlimit(psutil.RLIMIT_AS)[0]
    return math.inf if limit < 0 else limit - process.memory_info().vms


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
    scheduler: str | None = None  # where a black box runs: a Dask address, `INLINE`, or processes
    patience: float = PATIENCE
    store: Path | None = None  # the folder in which samples are kept

    @classmethod
    def of(
        cls,
        *,
        engine: str = "oxidd",
        jobs: int | None = None,
        memory: float | None = None,
        progress: Progress | None = None,
        scheduler: str | None = None,
        patience: float = PATIENCE,
        store: str | os.PathLike[str] | None = None,
    ) -> Resources:
        """From a user's options, where `memory` is in GB."""
        jobs = available_cores() if jobs is None else jobs
        size = 0.8 * psutil.virtual_memory().total if memory is None else memory * 1e9
        if jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {jobs}")
        limits.require(jobs, limits.JOBS, "jobs", "Use a Dask cluster.")
        if not 0 < size < 1e18:
            raise UsageError(f"the memory limit must be a positive number of GB, not {memory}")
        if not 0 < patience < 1e6:
            raise UsageError(f"the patience must be from 0 to 1e6 seconds, not {patience}")
        folder = None if store is None else Path(store)
        return cls(engine, jobs, int(size), progress or Progress(), scheduler, patience, folder)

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
        self.plant_calls = 0
        self._position: tuple[int, int | None] = 0, None
        self._stages: list[str] = []
        self._since = time.perf_counter()

    def show(self, stage: str, done: int, total: int | None) -> None:
        """Called as `stage` begins and as it advances; `total` is None where it is unknown."""

    def advance(self, done: int, total: int | None = None) -> None:
        if self._stages:
            self.latest, self._position = self._stages[-1], (done, total)
            self.called(0)

    def called(self, count: int) -> None:
        """Count calls of the plant, from any thread."""
        self.plant_calls += count
        self.check()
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
