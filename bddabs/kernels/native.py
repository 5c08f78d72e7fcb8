"""Numba kernels, kept on disk as machine code so that a warm run never imports numba.

A kernel is a plain function that returns nothing. Each parameter is annotated as a number,
`Floats`, `Ints`, `Routine`, or a class whose own fields are annotated so. Arrays arrive as bare
pointers: flat, contiguous and unchecked. A kernel may call other plain functions and read global
numbers. It runs without the GIL.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import UsageError
from bddabs.kernels.machine_code import ENTRY, Loaded, cached, require_address_space, target_machine

Routine = Callable[[Floats, Floats, int], None]  # loaded code with these parameters

_BYTES_TO_COMPILE = 400 * 10**6
_LIBM = {"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log", "pow", "sqrt", "tanh"}
_ELEMENTS = {"Floats": np.dtype(np.float64), "Ints": np.dtype(np.int64)}
_SCALARS: dict[str, Any] = {"bool": ctypes.c_int64, "int": ctypes.c_int64, "float": ctypes.c_double}
_registered: set[FunctionType] = set()


# The kind of each parameter or field, by name: one of the plain kinds, or such a mapping again.
_Signature = dict[str, Any]


def _signature(owner: Any) -> _Signature:
    """Of a function, or of a class that groups arrays."""
    names = getattr(owner, "__globals__", None) or vars(sys.modules[owner.__module__])
    signature: _Signature = {}
    for name, annotation in owner.__annotations__.items():
        kind = getattr(annotation, "__forward_arg__", annotation)  # as a named tuple keeps it
        if kind in (*_SCALARS, *_ELEMENTS, "Routine"):
            signature[name] = kind
        elif name != "return":
            signature[name] = _signature(names[kind])
    return signature


def _plain_kinds(signature: _Signature) -> list[str]:
    kinds: list[str] = []
    for kind in signature.values():
        kinds += _plain_kinds(kind) if isinstance(kind, dict) else [kind]
    return kinds


class Kernel:
    """A loaded kernel; call it as you would the function."""

    def __init__(self, code: Loaded, signature: _Signature) -> None:
        self._signature = signature
        self._code = code
        self.address = code.address
        types = [_SCALARS.get(kind, ctypes.c_void_p) for kind in _plain_kinds(signature)]
        self._call = ctypes.CFUNCTYPE(None, *types)(self.address)

    def __call__(self, *arguments: Any) -> None:
        self._call(*_raw(self._signature, arguments))


def _raw(signature: _Signature, arguments: Sequence[Any]) -> list[Any]:
    raw = []
    for kind, argument in zip(signature.values(), arguments, strict=True):
        if isinstance(kind, dict):
            raw += _raw(kind, [getattr(argument, name) for name in kind])
        elif kind in _SCALARS:
            raw.append(argument)
        elif kind == "Routine":
            raw.append(argument.address)
        elif argument.dtype == _ELEMENTS[kind] and argument.flags.c_contiguous:
            raw.append(argument.ctypes.data)
        else:
            raise TypeError(f"a kernel needs contiguous {kind}")
    return raw


@functools.cache
def kernel(function: Any) -> Kernel:
    """Load `function`'s machine code, compiling it if the cache does not have it."""
    signature = _signature(function)
    helpers, facts = _identify(function)

    def compiled() -> bytes:
        require_address_space(_BYTES_TO_COMPILE)
        with _default_numba_settings():
            return _compile(function, helpers, signature)

    return Kernel(cached(facts, compiled), signature)


def _identify(function: FunctionType) -> tuple[list[FunctionType], object]:
    """The helpers that `function` reaches, and all that its machine code depends on."""
    functions = [function]
    facts: list[object] = [_toolchain(), _signature(function)]
    for current in functions:
        code = current.__code__
        facts += [code.co_code, code.co_consts, code.co_names]
        for name in code.co_names:
            value = current.__globals__.get(name)
            if isinstance(value, int | float | tuple):
                facts.append(value)
            elif isinstance(value, FunctionType) and value not in functions:
                functions.append(value)
    return functions[1:], facts


@functools.cache
def _toolchain() -> tuple[object, ...]:
    compiler = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    numba: Any = importlib.util.find_spec("numba")  # whose import is slow
    version = Path(numba.origin).with_name("_version.py").read_bytes()
    return sys.version, version, _numba_settings(), compiler


def _numba_settings() -> dict[str, str]:
    """Those of the user's that bear on compiling."""
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if re.match("NUMBA_(?!CACHE|NUM_THREADS|THREADING|CUDA)", name)
    }


@contextlib.contextmanager
def _default_numba_settings() -> Iterator[None]:
    """Settings for debugging other code would leave calls into numba's runtime in a kernel."""
    settings = _numba_settings()
    for name in settings:
        del os.environ[name]
    with contextlib.ExitStack() as restore:
        restore.callback(os.environ.update, settings)
        from numba.core.config import reload_config

        reload_config()
        yield
    reload_config()


def _with_plain_parameters(function: FunctionType, signature: _Signature) -> Any:
    """A function that C can call. It groups its arguments again, and passes them on."""
    names: dict[str, Any] = {"function": function}
    parameters: list[str] = []

    def grouped(fields: _Signature) -> str:
        arguments = []
        for kind in fields.values():
            if isinstance(kind, dict):
                group = f"Group{len(names)}"
                names[group] = _named_tuple(tuple(kind))
                arguments.append(f"{group}({grouped(kind)})")
            else:
                parameters.append(f"p{len(parameters)}")
                arguments.append(parameters[-1])
        return ", ".join(arguments)

    call = f"function({grouped(signature)})"
    exec(f"def entry({', '.join(parameters)}):\n    {call}", names)
    return names["entry"]


@functools.cache
def _named_tuple(fields: tuple[str, ...]) -> Any:
    return collections.namedtuple("_".join(fields), fields)


def _compile(function: FunctionType, helpers: list[FunctionType], signature: _Signature) -> bytes:
    import llvmlite.binding as llvm
    import numba
    from numba.extending import register_jitable

    options = {"error_model": "numpy", "forceinline": True}
    kinds = _plain_kinds(signature)
    if kinds != list(signature.values()):
        helpers = [function, *helpers]
        function = _with_plain_parameters(function, signature)
    for helper in set(helpers) - _registered:
        register_jitable(**options)(helper)
        _registered.add(helper)
    floats = numba.types.CPointer(numba.float64)
    types = {
        "bool": numba.int64,
        "int": numba.int64,
        "float": numba.float64,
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
            value.name = ENTRY
        elif not value.is_declaration:
            value.linkage = "internal"
    machine = target_machine()
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))

    # LLVM aborts the process on a symbol that it cannot find, and numba's own will be absent.
    needed = {v.name for v in (*module.functions, *module.global_variables) if v.is_declaration}
    if foreign := {name for name in needed - _LIBM if not name.startswith("llvm.")}:
        raise UsageError(
            f"numba {numba.__version__} left calls to {', '.join(sorted(foreign))} in a kernel. "
            "Run without NUMBA_ variables in the environment"
        )
    return machine.emit_object(module)
