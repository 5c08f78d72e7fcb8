"""What a job may use, and the cap on its memory."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from bddabs.core import limits
from bddabs.core.errors import LimitError, UsageError
from bddabs.core.progress import Progress
from bddabs.core.threads import available_cores

INLINE = "inline"
PATIENCE = 30.0  # seconds by which a black box may be late before it counts as hung


def address_space_left() -> float:
    """Bytes, under `ulimit -v`."""
    if not hasattr(process := psutil.Process(), "rlimit"):
        return math.inf
    limit = process.rlimit(psutil.RLIMIT_AS)[0]
    return math.inf if limit < 0 else limit - process.memory_info().vms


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
