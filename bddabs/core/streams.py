"""Standard output, kept from a user's code."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def output_to_errors() -> Iterator[None]:
    """What Python, a C library or a child process prints goes to standard error."""
    if sys.__stdout__ is None or sys.__stderr__ is None:  # as in a windowed program
        yield
        return
    sys.__stdout__.flush()
    own = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
        os.dup2(own, 1)
        os.close(own)
