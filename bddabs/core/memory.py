"""How much memory there is, and the cap on a job's."""

from __future__ import annotations

import contextlib
import ctypes
import math
import re
import threading
from collections.abc import Iterator
from pathlib import Path

import psutil

from bddabs.core.errors import LimitError
from bddabs.core.progress import Progress

_LOOK_SECONDS = 0.02
_LOOKS_FOR_A_CENSUS = 25  # finding the workers takes longer than measuring them
# CUDD answers with a null pointer at its limit, which dd reports in its own ways; so does Python
# when the system refuses it a thread or a library.
_OUT_OF_MEMORY = "NULL|out of memory|can't start new thread|failed to map segment"


def address_space_left() -> float:
    """Bytes, under `ulimit -v`."""
    if not hasattr(process := psutil.Process(), "rlimit"):
        return math.inf
    limit = process.rlimit(psutil.RLIMIT_AS)[0]
    return math.inf if limit < 0 else limit - process.memory_info().vms


def machine_memory(root: Path = Path("/")) -> int:
    """Bytes: the machine's, or the least limit of a container or control group round us."""
    sizes, groups = [psutil.virtual_memory().total], root / "sys/fs/cgroup"
    own = [""]
    with contextlib.suppress(OSError):
        own += re.findall(r"(?m)^\d+:(?:memory)?:/(.*)", (root / "proc/self/cgroup").read_text())
    for group in {folder for name in own for folder in (Path(name), *Path(name).parents)}:
        for file in (group / "memory.max", "memory" / group / "memory.limit_in_bytes"):
            with contextlib.suppress(OSError, ValueError):  # "max" is no limit
                sizes.append(int((groups / file).read_text()))
    return min(sizes)


@contextlib.contextmanager
def memory_cap(size: int, progress: Progress) -> Iterator[None]:
    """Stop a job that, with its workers, grows by more than `size`, and name its stage."""
    watch = _Watch(size)
    progress.check = watch.check
    try:
        with watch:
            yield
    except (MemoryError, RuntimeError, ValueError, ImportError, OSError) as error:
        words = f"{error} {error.__context__}"
        if not (isinstance(error, MemoryError) or re.search(_OUT_OF_MEMORY, words)):
            raise
        limit = f"the limit is {size / 1e9:.3g} GB"
        advice = "raise it with --memory"
        if address_space_left() < size:
            limit, advice = "the address space is limited", "raise 'ulimit -v'"
        raise LimitError(
            f"out of memory in the stage '{progress.latest}': {limit}. Use fewer cells or inputs, "
            f"or {advice}."
        ) from None


class _Watch:
    """Raises `MemoryError` in the job's thread, wherever that is, as Ctrl-C would."""

    def __init__(self, size: int) -> None:
        self._process = psutil.Process()
        self._most = self._process.memory_info().rss + size
        self._strangers = set(self._process.children(recursive=True))
        self._workers: set[psutil.Process] = set()
        self._job = ctypes.c_ulong(threading.get_ident())
        self._ended = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._ended.set()

    def check(self, more: float = 0) -> None:
        used = more + self._process.memory_info().rss
        for worker in self._workers:
            with contextlib.suppress(psutil.Error):
                memory = worker.memory_info()
                used += memory.rss - getattr(memory, "shared", 0)  # such as the same libraries
        if used > self._most:
            raise MemoryError

    def _watch(self) -> None:
        looks = 0
        while not self._ended.wait(_LOOK_SECONDS):
            looks += 1
            try:
                if looks % _LOOKS_FOR_A_CENSUS == 0:
                    self._workers = set(self._process.children(recursive=True)) - self._strangers
                self.check()
            except MemoryError:
                with self._lock:
                    if not self._ended.is_set():
                        error = ctypes.py_object(MemoryError)
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(self._job, error)
                return
