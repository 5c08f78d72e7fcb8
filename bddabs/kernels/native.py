"""Numba kernels, kept on disk as machine code so that a warm run never imports numba.

A kernel is a plain function that returns nothing. Its parameters are annotated with the aliases
below, and arrays arrive as bare pointers: flat, contiguous and unchecked. It may call other plain
functions and read global numbers. It runs without the GIL.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import FileError
from bddabs.core.files import write_atomically

Routine = Callable[[Floats, Floats, int], None]  # another kernel with these parameters

_ENTRY = "kernel"
_LIBM = {"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log", "pow", "sqrt", "tanh"}
_ELEMENTS = {"Floats": np.dtype(np.float64), "Ints": np.dtype(np.int64)}
_lock = threading.Lock()
_fused: set[Callable[..., None]] = set()
_registered: set[FunctionType] = set()


def fused(function: Callable[..., None]) -> Callable[..., None]:
    """Allow fused multiply-adds in a helper. All other arithmetic rounds as NumPy's does."""
    _fused.add(function)
    return function


class Kernel:
    """A loaded kernel; call it as you would the function."""

    def __init__(self, code: bytes, kinds: list[str]) -> None:
        import llvmlite.binding as llvm

        self._kinds = kinds
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(_ENTRY)
        types = [ctypes.c_int64 if kind == "int" else ctypes.c_void_p for kind in kinds]
        self._call = ctypes.CFUNCTYPE(None, *types)(self.address)

    def __call__(self, *arguments: Any) -> None:
        self._call(*(_raw(*pair) for pair in zip(self._kinds, arguments, strict=True)))


def _raw(kind: str, argument: Any) -> int:
    if kind == "int":
        return argument
    if kind == "Routine":
        return argument.address
    if argument.dtype != _ELEMENTS[kind] or not argument.flags.c_contiguous:
        raise TypeError(f"a kernel needs contiguous {kind}")
    return argument.ctypes.data


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("BDDABS_CACHE") or platformdirs.user_cache_dir("bddabs"))


def kernel(function: Any) -> Kernel:
    """Load `function`'s machine code, compiling it if the cache does not have it."""
    with _lock:
        return _load(function)


@functools.lru_cache(maxsize=256)
def _load(function: FunctionType) -> Kernel:
    kinds = [kind for name, kind in function.__annotations__.items() if name != "return"]
    helpers, key = _identify(function)
    path = cache_folder() / f"{key}.kernel"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return Kernel(stored[32:], kinds)
    code = _compile(function, helpers, kinds)
    with contextlib.suppress(OSError, FileError):  # a read-only cache costs only time
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, hashlib.sha256(code).digest() + code)
    return Kernel(code, kinds)


def _identify(function: FunctionType) -> tuple[list[FunctionType], str]:
    """The helpers that `function` reaches, and a hash of all that its machine code depends on."""
    functions = [function]
    facts: list[object] = [_toolchain(), function.__annotations__]
    for current in functions:
        code = current.__code__
        facts += [code.co_code, code.co_consts, code.co_names, current in _fused]
        for name in code.co_names:
            value = current.__globals__.get(name)
            if isinstance(value, int | float | tuple):
                facts.append(value)
            elif isinstance(value, FunctionType) and value not in functions:
                functions.append(value)
    return functions[1:], hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


@functools.cache
def _toolchain() -> tuple[object, ...]:
    import llvmlite

    compiler = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    return sys.version, llvmlite.__version__, compiler, _processor()


@functools.cache
def _processor() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _machine() -> Any:
    import llvmlite.binding as llvm

    triple, name, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=3, jit=True)


def _compile(function: FunctionType, helpers: list[FunctionType], kinds: list[str]) -> bytes:
    import llvmlite.binding as llvm
    import numba
    from numba.extending import register_jitable

    options = {"error_model": "numpy", "forceinline": True}
    for helper in set(helpers) - _registered:
        register_jitable(fastmath={"contract"} if helper in _fused else False, **options)(helper)
        _registered.add(helper)
    floats = numba.types.CPointer(numba.float64)
    types = {
        "int": numba.int64,
        "Floats": floats,
        "Ints": numba.types.CPointer(numba.int64),
        "Routine": numba.types.ExternalFunctionPointer(
            numba.void(floats, floats, numba.int64), get_pointer=id
        ),
    }
    compiled = numba.cfunc(numba.void(*(types[kind] for kind in kinds)), **options)(function)

    module = llvm.parse_assembly(compiled.inspect_llvm())
    for value in (*module.functions, *module.global_variables):
        if value.name == compiled.native_name:
            value.name = _ENTRY
        elif not value.is_declaration:
            value.linkage = "internal"
    machine = _machine()
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))

    # LLVM aborts the process on a symbol that it cannot find, and numba's own will be absent.
    needed = {v.name for v in (*module.functions, *module.global_variables) if v.is_declaration}
    if foreign := {name for name in needed - _LIBM if not name.startswith("llvm.")}:
        raise RuntimeError(f"kernel {function.__name__} needs numba's runtime: {sorted(foreign)}")
    return machine.emit_object(module)
