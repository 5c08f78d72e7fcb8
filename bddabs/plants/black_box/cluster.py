"""A black box's tasks on a Dask cluster."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from bddabs.core.errors import UsageError, extra
from bddabs.plants.black_box.workers import Died, Workers

_CONNECT_SECONDS = 10
_LOOK_SECONDS = 0.5  # between two questions whether a task has begun

_turn = threading.Lock()  # in a worker: `random` and `numpy.random` serve all its threads


class Cluster(Workers):
    """Dask itself runs the task of a worker that dies again."""

    def __init__(self, address: str, seconds: float, *, takes_turns: bool) -> None:
        """If it `takes_turns`, a worker runs one task at a time, however many threads it has."""
        self._takes_turns = takes_turns
        self._dask = extra("distributed", "dask")
        try:
            self._client = self._dask.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise UsageError(f"no Dask scheduler answers at {address}: {error}") from error
        try:
            self._client.wait_for_workers(1, timeout=seconds)
            # A task that a worker cannot import would hang.
            theirs = self._client.run(importlib.metadata.version, "bddabs").values()
        except (ImportError, TimeoutError):
            theirs = [None]
        if set(theirs) != {ours := importlib.metadata.version("bddabs")}:
            self.close()
            raise UsageError(f"the cluster at {address} needs workers, each with bddabs {ours}")
        self.width = 2 * sum(self._client.nthreads().values())  # so that one is always on its way

    def run(self, seconds: float, task: Callable[..., Any], *arguments: Any) -> Any:
        name = f"bddabs-{os.urandom(16).hex()}"
        try:
            future = self._client.submit(_guarded, name, self._takes_turns, task, *arguments)
            answer = self._awaited(future, self._dask.Event(name, self._client), seconds)
        except self._dask.KilledWorker as error:
            raise Died("a Dask worker") from error
        except (self._dask.CancelledError, self._dask.comm.CommClosedError) as error:
            raise UsageError(f"the Dask cluster went away: {error!r}") from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _awaited(self, future: Any, running: Any, seconds: float) -> Any:
        """Time in the queue is not the plant's."""
        staffed = time.monotonic()
        while True:
            with contextlib.suppress(TimeoutError):
                return future.result(_LOOK_SECONDS)
            if running.is_set():
                return future.result(seconds)
            if self._client.nthreads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > seconds:
                raise UsageError(f"the Dask cluster has had no worker for {seconds:g} s")

    def close(self) -> None:
        self._client.close()


def _guarded(name: str, takes_turns: bool, task: Callable[..., Any], *arguments: Any) -> Any:
    """Returns an error, which keeps it out of the cluster's logs."""
    running = extra("distributed", "dask").Event(name)
    with _turn if takes_turns else contextlib.nullcontext():
        running.set()
        try:
            return task(*arguments)
        except Exception as error:
            return error
        finally:
            running.clear()
