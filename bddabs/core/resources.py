"""What a job may use."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from bddabs.core import limits
from bddabs.core.errors import UsageError
from bddabs.core.files import require_writable
from bddabs.core.memory import machine_memory, memory_cap
from bddabs.core.progress import Progress
from bddabs.core.threads import available_cores

INLINE = "inline"
PATIENCE = 30.0  # seconds by which a black box may be late before it counts as hung


@dataclass(frozen=True)
class Resources:
    """What a job may use. Its result does not depend on any of it."""

    engine: str | None  # None: as suits the plant
    jobs: int
    memory: int  # bytes
    progress: Progress
    scheduler: str | None = None  # where a black box runs: a Dask address, `INLINE`, or processes
    patience: float = PATIENCE
    store: Path | None = None  # the folder in which samples are kept
    outputs: tuple[Path, ...] = ()  # that will be written, so the job must not depend on them

    @classmethod
    def of(
        cls,
        *,
        engine: str | None = None,
        jobs: int | None = None,
        memory: float | None = None,
        progress: Progress | None = None,
        scheduler: str | None = None,
        patience: float = PATIENCE,
        store: str | os.PathLike[str] | None = None,
        outputs: Iterable[str | os.PathLike[str] | None] = (),
    ) -> Resources:
        """From a user's options, where `memory` is in GB."""
        jobs = available_cores() if jobs is None else jobs
        size = 0.8 * machine_memory() if memory is None else memory * 1e9
        if jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {jobs}")
        limits.require(jobs, limits.JOBS, "jobs", "Use a Dask cluster.")
        if not 0 < size < 1e18:
            raise UsageError(f"the memory limit must be a positive number of GB, not {memory}")
        if not 0 < patience < 1e6:
            raise UsageError(f"the patience must be from 0 to 1e6 seconds, not {patience}")
        folder = None if store is None else Path(store)
        written = tuple(Path(output) for output in outputs if output)
        for output in written:
            require_writable(output)
        progress = progress or Progress()
        return cls(engine, jobs, int(size), progress, scheduler, patience, folder, written)

    def memory_limit(self) -> AbstractContextManager[None]:
        return memory_cap(self.memory, self.progress)
