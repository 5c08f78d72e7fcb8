"""Text that generated programs share."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bddabs.control.controller import Controller
from bddabs.control.headline import figure_of, headline
from bddabs.core.files import MARK, is_stream, require_ours, write_atomically

_PER_LINE = 14


def description(controller: Controller) -> list[str]:
    """Lines that are safe inside any comment or string: the user's words stay words."""
    report = controller.report
    lines = [f"Controller for {controller.source.name}, {MARK}."]
    lines += [f"{report['status']}: {report['task']}", *filter(None, [figure_of(report)]), ""]
    for k, axis in enumerate(controller.grid.axes):
        kind = ", periodic" if axis.periodic else ", a whole number" if axis.integer else ""
        lines.append(f"x[{k}]: {axis.name}, from {axis.low:.6g} to {axis.high:.6g}{kind}")
    lines += [f"u[{k}]: {name}" for k, name in enumerate(controller.inputs.names)]
    return [as_comment(line[:300]) for line in lines]


def as_comment(line: str) -> str:
    return re.sub(r"""[^ -~]|["\\?]|(?<=\*)/|/(?=\*)""", _spelled, line)


def _spelled(found: re.Match[str]) -> str:
    return f"<U+{ord(found.group()):04X}>"


def listed(values: Sequence[object], per_line: int = _PER_LINE) -> Iterator[str]:
    for first in range(0, len(values), per_line):
        yield "    " + ", ".join(map(repr, values[first : first + per_line])) + ",\n"


def legend_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def require_room_for_a_legend(path: Path) -> None:
    if not is_stream(path):
        require_ours(legend_of(path), '"generator": "bddabs"')


def write_legend(controller: Controller, path: Path, more: Mapping[str, Any]) -> str | None:
    """For a format with no room for words: `PATH.json`, with the guarantee and the axes."""
    if is_stream(path):
        return None
    layout, report = controller.layout, controller.report
    legend = {
        "generator": "bddabs",
        "status": report["status"],
        "guarantee": headline(report),
        "states": asdict(layout.grid)["axes"],
        "inputs": asdict(layout.inputs)["axes"],
        "memory": asdict(layout.memory)["axes"],
        **more,
    }
    beside = legend_of(path)
    write_atomically(beside, [json.dumps(legend, indent=1)])
    return str(beside)
