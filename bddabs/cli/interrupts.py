"""Ctrl-C, answered even while a BDD operation keeps Python from seeing it."""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STATUS = 130

_GRACE = 1.0  # seconds for the job to unwind by itself


@contextmanager
def prompt_interrupts(engine: str | None) -> Iterator[None]:
    if engine == "dd":  # CUDD holds the GIL, so no thread of ours could act
        handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)
        return

    ear, mouth = socket.socketpair()
    mouth.setblocking(False)
    ended = threading.Event()

    def watch() -> None:
        with ear:
            while heard := ear.recv(1):
                if heard[0] == signal.SIGINT and not ended.wait(_GRACE):
                    print("\ninterrupted", file=sys.stderr, flush=True)
                    os._exit(STATUS)

    threading.Thread(target=watch, daemon=True).start()
    earlier = signal.set_wakeup_fd(mouth.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        ended.set()
        mouth.close()
