"""A log in NumPy's archive format, in blocks."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from bddabs.plants.logs.columns import ROWS_AT_ONCE, Block, Columns, plain

_MATRICES = {  # NPZ arrays with a column for each name
    "states": ("states", "state", "x", "observations"),
    "inputs": ("inputs", "input", "u", "actions"),
    "next": ("nextstates", "nextstate", "next", "xnext", "nextx", "nextobservations"),
}


def npz_blocks(columns: Columns) -> Iterator[Block]:
    with zipfile.ZipFile(columns.path) as archive:
        shapes = {name[:-4]: _header(archive.open(name))[0] for name in archive.namelist()}
        flat = [name for name, shape in shapes.items() if np.prod(shape[1:]) == 1 and shape]
        sources = {name: (flat[k], 0) for name, k in columns.match(flat).items()}
        groups = columns.states, columns.inputs, [f"{name}'" for name in columns.states]
        for names, spellings in zip(groups, _MATRICES.values()):
            used = {array for array, _ in sources.values()}
            for array, shape in shapes.items():
                fits = shape and np.prod(shape[1:]) == len(names) and array not in used
                if fits and plain(array) in spellings and not set(names) & set(sources):
                    sources |= {name: (array, k) for k, name in enumerate(names)}
        columns.require_all(sources, [*shapes])
        columns.titles.update({name: array for name, (array, _) in sources.items()})
        arrays = sorted({array for array, _ in sources.values()})
        if len({shapes[array][0] for array in arrays}) > 1:
            raise ValueError(f"its arrays differ in length: { {a: shapes[a][0] for a in arrays} }")
        for parts in zip(*(_slices(archive.open(f"{array}.npy")) for array in arrays)):
            block = {name: parts[arrays.index(a)][:, k] for name, (a, k) in sources.items()}
            yield {n: v if n == "episode" else v.astype(float) for n, v in block.items()}


def _header(stream: Any) -> tuple[tuple[int, ...], bool, Any]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def _slices(stream: Any) -> Iterator[Any]:
    """Blocks of an array's rows. One that is stored by columns must be read whole."""
    shape, by_columns, kind = _header(stream)
    if kind.hasobject:
        raise ValueError("it holds Python objects, which are never unpickled")
    width = int(np.prod(shape[1:]))
    whole = np.frombuffer(stream.read(), kind).reshape(width, -1).T if by_columns else None
    for first in range(0, shape[0], ROWS_AT_ONCE):
        count = min(ROWS_AT_ONCE, shape[0] - first)
        if whole is None:
            yield np.frombuffer(stream.read(count * width * kind.itemsize), kind).reshape(
                count, width
            )
        else:
            yield whole[first : first + count]
