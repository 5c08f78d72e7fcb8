"""Where a black box's tasks run: in this process, or in processes of its own."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import faulthandler
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bddabs.core.errors import BddabsError
from bddabs.core.streams import output_to_errors

_GRACE_SECONDS = 5  # after which a late worker takes its parent to be gone
_SET_PARENT_DEATH_SIGNAL = 1


class Died(Exception):
    """The worker ended before it answered."""


class Workers:
    """Runs tasks in this process."""

    width = 1  # how many tasks run at once

    def run(self, seconds: float, task: Callable[..., Any], *arguments: Any) -> Any:
        """The task's answer. Raises `Died`, or `TimeoutError` after `seconds`."""
        with output_to_errors():
            return task(*arguments)

    @contextlib.contextmanager
    def reserved(self) -> Iterator[Workers]:
        """One worker, for tasks that build on each other."""
        yield self

    def close(self) -> None:
        pass


class Processes(Workers):
    """Plain child processes: they need no `__main__` guard, and one can be killed alone."""

    def __init__(self, count: int) -> None:
        self.width = count
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        self._all: list[Any] = []
        self._closed = threading.Event()
        self._lock = threading.Lock()
        # On Linux, a worker ends with the thread that began it.
        self._parent = ThreadPoolExecutor(1)
        for _ in range(count):
            self._idle.put(None)

    def _start(self) -> Any:
        paths = os.pathsep.join(path or os.getcwd() for path in sys.path)
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        with self._lock:
            if self._closed.is_set():
                raise InterruptedError
            self._all.append(
                self._parent.submit(
                    subprocess.Popen,
                    [sys.executable, "-P", "-B", "-c", f"import {__name__} as w; w.serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env={
                        **threads,
                        **os.environ,
                        "PYTHONPATH": paths,
                        "TMPDIR": self._scratch.name,
                    },
                    start_new_session=True,  # Ctrl-C is for the parent, which then ends them
                ).result()
            )
            return self._all[-1]

    @contextlib.contextmanager
    def reserved(self) -> Iterator[Workers]:
        one = copy.copy(self)
        one._idle = queue.LifoQueue()
        one._idle.put(self._idle.get())
        try:
            yield one
        finally:
            self._idle.put(one._idle.get())

    def run(self, seconds: float, task: Callable[..., Any], *arguments: Any) -> Any:
        process, late = self._idle.get(), threading.Event()

        def give_up() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(seconds, give_up)
        timer.daemon = True
        try:
            process = process or self._start()
            timer.start()
            try:
                pickle.dump((seconds, task, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                answer = pickle.load(process.stdout)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                status, process = process.wait(), None
                raise (TimeoutError() if late.is_set() else Died(f"status {status}")) from None
        finally:
            timer.cancel()
            self._idle.put(process)
        if isinstance(answer, BddabsError):
            raise answer
        return answer

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        while self._all:
            process = self._all.pop()
            if self._idle.qsize() == self.width:  # let the plant flush its files
                with contextlib.suppress(OSError, ValueError, subprocess.TimeoutExpired):
                    pickle.dump(None, process.stdin)
                    process.stdin.flush()
                    process.wait(1)
            process.kill()
            with contextlib.suppress(OSError), process:
                pass
        self._parent.shutdown()
        self._scratch.cleanup()


def serve() -> None:
    """A child process's whole life."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a plant may print
    sys.stdout = sys.stderr
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while request := pickle.load(requests):
                inbox.put(request)
            inbox.put(None)
        except (EOFError, pickle.UnpicklingError):  # the parent is gone, and the plant may be hung
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    for seconds, task, arguments in iter(inbox.get, None):
        # `listen` cannot run while C code holds the GIL, and this watchdog can.
        faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True)
        try:
            answer = task(*arguments)
        except BddabsError as error:
            answer = error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
