"""Machine code for this processor: made by LLVM, kept on disk, and loaded without numba."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bddabs.core.errors import FileError
from bddabs.core.files import write_atomically
from bddabs.core.memory import address_space_left

ENTRY = "kernel"

_BYTES_TO_LOAD = 200 * 10**6
_lock = threading.RLock()


class Loaded:
    """The code stays in memory for as long as this does."""

    def __init__(self, code: bytes) -> None:
        import llvmlite.binding as llvm

        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(ENTRY)


def cached(facts: object, compiled: Callable[[], bytes]) -> Loaded:
    """The code that these `facts` determine, which is `compiled` if the cache lacks it."""
    require_address_space(_BYTES_TO_LOAD)
    import llvmlite

    with _lock:
        key = hashlib.sha256(repr([facts, llvmlite.__version__, _processor()]).encode())
        path = cache_folder() / f"{key.hexdigest()[:32]}.kernel"
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                return Loaded(stored[32:])
        code = compiled()
        with contextlib.suppress(OSError, FileError):  # a read-only cache costs only time
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, hashlib.sha256(code).digest() + code)
        return Loaded(code)


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("BDDABS_CACHE") or platformdirs.user_cache_dir("bddabs"))


def require_address_space(size: int) -> None:
    """Short of it, LLVM aborts the process, and the OpenBLAS that numba loads never returns."""
    if address_space_left() < size:
        raise MemoryError


@functools.cache
def _processor() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target_machine(effort: int = 3) -> Any:
    import llvmlite.binding as llvm

    triple, name, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(
        name, features, opt=effort, jit=True
    )
