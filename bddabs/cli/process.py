"""The standard streams of the process, and its end."""

from __future__ import annotations

import atexit
import ctypes
import gc
import io
import os
import sys
import threading
from typing import Any

from bddabs.core.errors import FileError

_MOST_ARENAS = -8  # glibc's M_ARENA_MAX


class _Output(io.FileIO):
    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            raise
        except OSError as error:
            discard(self.fileno())
            raise FileError(f"cannot write to standard output: {error.strerror}") from error


def discard(descriptor: int) -> None:
    """From now on, all that is written there."""
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)


def begin() -> None:
    """A closed stream discards, and a letter that the encoding lacks is escaped."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            discard(descriptor)
            stream = open(descriptor, "w" if descriptor else "r", closefd=False)  # noqa: SIM115
            setattr(sys, name, stream)
    if sys.platform == "linux" and _address_space_is_limited():
        ctypes.CDLL(None).mallopt(_MOST_ARENAS, 1)  # else each thread reserves 64 MB
    output: Any = sys.stdout
    if output.isatty():
        output.reconfigure(errors="backslashreplace")
    else:
        buffer = io.BufferedWriter(_Output(output.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, output.encoding, "backslashreplace")


def _address_space_is_limited() -> bool:
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


def end(status: int) -> int:
    """The exit status. What a plant has left running neither prints to the output nor delays it."""
    sys.stdout.flush()
    os.dup2(2, 1)
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        atexit._run_exitfuncs()
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()  # the last collection would only cost time
    return status
