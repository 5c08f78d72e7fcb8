"""What a worker can be asked to do. The plant is loaded here, inside the request."""

from __future__ import annotations

import contextlib
import hashlib
import os
import site
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import BddabsError, PlantError
from bddabs.language.problem import Fmu, Gym, PythonFunction
from bddabs.plants.black_box.fmu import FmuSimulator
from bddabs.plants.black_box.gym import GymSimulator
from bddabs.plants.black_box.probe import probe
from bddabs.plants.black_box.python import PythonSimulator
from bddabs.plants.black_box.simulator import Recipe, Simulator, own_words

_KINDS: dict[type, Any] = {PythonFunction: PythonSimulator, Gym: GymSimulator, Fmu: FmuSimulator}
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/share")

_own = threading.local()  # each thread has its own simulator, as few are thread-safe
_lock = threading.RLock()
_opened: dict[Path, bool] = {}  # while a plant is probed: the files, and whether only for reading
_watching: list[bool] = []
_plant_modules: set[str] = set()


class NotLoaded(Exception):
    """This worker needs the plant's files."""


@dataclass(frozen=True)
class Parcel:
    """A plant, for one run. With `shipped`, it is loaded from `files` and not from its folder."""

    token: str
    recipe: Recipe
    shipped: bool = False
    files: Mapping[str, bytes] | None = None  # by their paths from the plant's folder


def step(parcel: Parcel, rows: Floats, seed: int) -> tuple[Floats, float]:
    """The next states, and the seconds that the plant took."""
    simulator = _simulator(parcel)
    began = time.perf_counter()
    return simulator.run(rows, seed), time.perf_counter() - began


def advance(parcel: Parcel, rows: Floats, episodes: Ints, seeds: Ints | None) -> Floats:
    """One step of some episodes. With `seeds`, for all of them, they begin at these rows."""
    simulator = _simulator(parcel)
    if seeds is not None:
        simulator.begin_episodes(rows, episodes, seeds[episodes])
    return simulator.continue_episodes(rows, episodes)


def chances(parcel: Parcel) -> Floats | None:
    return _simulator(parcel).chances()


class Examined(NamedTuple):
    answers: Floats
    files: dict[Path, str]  # a hash of each of the user's files that the plant read
    episodes_at_once: int
    action_counts: tuple[int, ...] | None


def examine(parcel: Parcel, rows: Floats, pitches: Floats) -> Examined:
    with _lock:
        if not _watching:
            _watching.append(False)
            sys.addaudithook(_note_opening)
        _watching[:] = [True]
        _opened.clear()
        before = set(sys.modules)
        try:
            answers = probe(_simulator(parcel), rows, pitches)
        finally:
            _watching[:] = [False]
        _note_modules(before)
        sources = {
            name: Path(str(getattr(m, "__file__", ""))) for name, m in sys.modules.copy().items()
        }
        folder = parcel.recipe.folder  # whose modules may have been imported before the plant was
        read = {p for name, p in sources.items() if name in _plant_modules or p.parent == folder}
        read |= {path for path, only_read in _opened.items() if only_read and path.suffix != ".pyc"}
        read |= {path for path in _libraries() if path.parent == folder}
    simulator = _own.simulator
    scratch = simulator.scratch
    files = [p for p in read if _is_users(p) and not (scratch and p.is_relative_to(scratch))]
    hashes = {path: _hash_of(path) for path in files}
    return Examined(answers, hashes, simulator.episodes_at_once, simulator.action_counts)


def _hash_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _libraries() -> list[Path]:
    """All that this process has loaded, however it did, where the system tells."""
    import psutil

    maps = getattr(psutil.Process(), "memory_maps", list)
    return [Path(mapped.path) for mapped in maps()]


def _note_opening(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watching[0] or event not in ("open", "ctypes.dlopen"):
        return
    if isinstance(arguments[0], str | os.PathLike):
        path = Path(os.path.abspath(arguments[0]))
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        _opened[path] = _opened.get(path, True) and not writes


def _is_users(path: Path) -> bool:
    installed = [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(os.__file__)]
    folders = [*installed, *_SYSTEM, str(Path(__file__).parent.parent)]
    return path.is_file() and not any(path.is_relative_to(folder) for folder in folders)


def _note_modules(before: set[str]) -> None:
    for name in set(sys.modules) - before:
        file = str(getattr(sys.modules[name], "__file__", ""))
        if file.endswith(".py") and _is_users(Path(file)):
            _plant_modules.add(name)


def _simulator(parcel: Parcel) -> Simulator:
    if getattr(_own, "token", None) != parcel.token:
        with _lock:
            _own.simulator, _own.token = _load(parcel), parcel.token
    return _own.simulator


def _load(parcel: Parcel) -> Simulator:
    recipe = parcel.recipe
    if parcel.shipped and parcel.files is None:
        raise NotLoaded
    while _plant_modules:  # of an earlier plant, or an earlier version of this one
        sys.modules.pop(_plant_modules.pop(), None)
    with contextlib.suppress(AttributeError, ValueError):
        sys.path.remove(_own.path)
    if parcel.files is not None:
        _own.unpacked = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        for name, content in parcel.files.items():
            (path := Path(_own.unpacked.name, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        inside = "" if isinstance(recipe.target, Gym) else recipe.target.path.name
        target = replace(recipe.target, path=Path(_own.unpacked.name, inside))
        recipe = replace(recipe, target=target)
    _own.path = str(recipe.folder)
    sys.path.insert(0, _own.path)  # as for a script, so that it finds the modules beside it
    before = set(sys.modules)
    try:
        return _KINDS[type(recipe.target)](recipe, recipe.target)
    except BddabsError:
        raise
    except (Exception, SystemExit) as error:
        why = own_words(error, recipe.folder)
        raise PlantError(f"cannot load {recipe.label}: {why}") from error
    finally:
        _note_modules(before)
