"""Formats with a row for each cell that has an input: CSV, dtControl's CSV and SCOTS's `.scs`."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bddabs.control.controller import Controller
from bddabs.control.headline import headline
from bddabs.core import limits
from bddabs.core.arrays import Ints
from bddabs.core.errors import UsageError
from bddabs.core.files import MARK, write_atomically
from bddabs.formats.exports.text import as_comment, write_legend

_CELLS_AT_ONCE = 2**17
_ON_THE_LATTICE = 1e-6  # of a step


class _Rows(NamedTuple):
    places: Ints  # in the order asked for
    memory: Ints
    indices: tuple[Ints, ...]
    answers: Ints
    later: Ints


def _write(
    controller: Controller, path: Path, head: str, columns: Any, *, order: Any = "C", tail: str = ""
) -> dict[str, Any]:
    """`columns(rows)` gives the text of each column, with its separator."""
    grid, count = controller.grid, 0
    total = grid.size * controller.memories
    limits.require(total, limits.EXPORTED_CELLS, "cells to list", "Export to c or python.")

    def text() -> Iterator[str]:
        nonlocal count
        yield head
        for first in range(0, total, _CELLS_AT_ONCE):
            memory, places = np.divmod(
                np.arange(first, min(first + _CELLS_AT_ONCE, total)), grid.size
            )
            indices = np.unravel_index(places, grid.shape, order)
            answers, later = controller.policy.at(np.ravel_multi_index(indices, grid.shape), memory)
            k = np.flatnonzero(answers >= 0)
            count += len(k)
            rows = _Rows(places[k], memory[k], tuple(i[k] for i in indices), answers[k], later[k])
            yield "".join(np.column_stack(columns(rows)).ravel().tolist())
        yield tail

    write_atomically(path, text())
    return {"rows": count}


def _words(texts: Iterable[str]) -> Any:
    return np.array(list(texts), object)


def _values(controller: Controller, with_memory: bool) -> Any:
    centres = [a.edge(np.arange(a.cells)) + a.width / 2 for a in controller.grid.axes]
    # Rounding to the range's 15 digits drops noise such as 1e-17 for 0.
    states = [
        _words(f"{x + 0.0:.15g}," for x in c.round(14 - int(np.log10(abs(c).max() or 1))).tolist())
        for c in centres
    ]
    inputs = _words("".join(f"{u!r}," for u in row) for row in controller.inputs.table.T.tolist())

    def columns(rows: _Rows) -> list[Any]:
        parts = [
            *(texts[index] for texts, index in zip(states, rows.indices)),
            inputs[rows.answers],
        ]
        if with_memory:
            return [
                *parts,
                _words(map("{},{}\n".format, rows.memory.tolist(), rows.later.tolist())),
            ]
        last = parts.pop() if controller.inputs.axes else parts.pop(-2)
        return [*parts, _words(f"{text[:-1]}\n" for text in last)]

    return columns


def _require_plain(controller: Controller, form: str) -> None:
    controller.require_no_holds(form)
    if controller.memories > 1:
        raise UsageError(f"{form} cannot hold a controller with memory; export to c, python or csv")
    if not controller.inputs.axes:
        raise UsageError(f"{form} needs at least one input")


def write_csv(controller: Controller, path: Path) -> dict[str, Any]:
    with_memory, head = controller.memories > 1, io.StringIO()
    names = [*controller.grid.names, *controller.inputs.names]
    if with_memory:
        names += ["memory now", "memory next"]
    csv.writer(head, lineterminator="\n").writerow(
        n if n.isidentifier() or n[0].isalpha() else f"'{n}" for n in names
    )
    figures = _write(controller, path, head.getvalue(), _values(controller, with_memory))
    return figures | {"legend": write_legend(controller, path, {})}


def write_dtcontrol(controller: Controller, path: Path) -> dict[str, Any]:
    _require_plain(controller, "dtControl's CSV")
    head = f"#NON-PERMISSIVE\n#BEGIN {len(controller.grid.axes)} {len(controller.inputs.axes)}\n"
    figures = _write(controller, path, head, _values(controller, with_memory=False))
    return figures | {"legend": write_legend(controller, path, {})}


def write_scots(controller: Controller, path: Path) -> dict[str, Any]:
    _require_plain(controller, "SCOTS's format")
    grid, inputs = controller.grid, controller.inputs
    states = [
        _lattice(a.name, a.edge(np.arange(a.cells)) + a.width / 2, a.pitch) for a in grid.axes
    ]
    levels = [
        _lattice(
            a.name,
            np.array(a.values),
            np.ptp(a.values) / max(len(a.values) - 1, 1) or abs(a.values[0]) or 1,
        )
        for a in inputs.axes
    ]
    # On a line that SCOTS passes over.
    remark = as_comment(f"{MARK}; {headline(controller.report)}")
    head = (
        f"#SCOTS:v0.2\n#TYPE:STATICCONTROLLER\n#SCOTS:STATE_SPACE\n{_block(states)}"
        f"#SCOTS:INPUT_SPACE\n{_block(levels)}#TYPE:WINNINGDOMAIN\n"
        f"#SCOTS:i (state) j_0 ... j_n (valid inputs); {remark}\n"
        f"#MATRIX:DATA\n#BEGIN:{grid.size} 1\n"
    )
    theirs = np.ravel_multi_index(inputs.indices(np.arange(inputs.size)), inputs.shape, order="F")

    def columns(rows: _Rows) -> list[Any]:
        return [_words(map("{} {}\n".format, rows.places.tolist(), theirs[rows.answers].tolist()))]

    return _write(controller, path, head, columns, order="F", tail="#END\n")


def _lattice(name: str, points: Any, step: float) -> tuple[float, float, float]:
    """The step, the first point and the last. SCOTS would silently move any other grid."""
    step = float(f"{step:.14g}")
    multiples = round(points[0] / step) + np.arange(len(points))
    if np.abs(points / step - multiples).max() > _ON_THE_LATTICE:
        raise UsageError(
            f"SCOTS's grids are evenly spaced multiples of their step, but {name} has the step "
            f"{step:.6g} and the points {', '.join(f'{p:.6g}' for p in points[:3])}, ...; shift "
            "its range, or export to dtcontrol or csv"
        )
    return step, multiples[0] * step, multiples[-1] * step


def _block(axes: Sequence[tuple[float, float, float]]) -> str:
    text = f"#TYPE:UNIFORMGRID\n#MEMBER:DIM\n{len(axes)}\n"
    for title, values in zip(("ETA", "LOWER_LEFT", "UPPER_RIGHT"), zip(*axes)):
        numbers = "".join(f"{value:.17g}\n" for value in values)
        text += f"#VECTOR:{title}\n#BEGIN:{len(axes)}\n{numbers}#END\n"
    return text
