"""What all pictures share: their style, and their files."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from bddabs.control.headline import figure_of
from bddabs.core.arrays import Floats
from bddabs.core.errors import UsageError
from bddabs.core.files import MARK, is_stream, require_writable, write_atomically
from bddabs.space.grid import Axis

_FORMATS = {".png": {"Software": MARK}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "bddabs", "font.size": 9}
RUN_COLOURS = ("#e66101", "#222222", "#d01c8b", "#8c510a")


def require_picture(path: Path, *sources: Path) -> None:
    if path.suffix.lower() not in _FORMATS and not is_stream(path):
        raise UsageError(f"a picture's name ends in {', '.join(_FORMATS)}, unlike {path}")
    require_writable(path, *sources)


def rendered(figure: Figure, suffix: str) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure.savefig(buffer, format=suffix[1:], dpi=110, metadata=_FORMATS[suffix])
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    require_picture(path)
    suffix = path.suffix.lower()
    write_atomically(path, rendered(figure, suffix if suffix in _FORMATS else ".png"))


def cut_at_seams(lines: Floats, axes: Sequence[Axis]) -> Floats:
    """With a gap wherever a periodic state wraps."""
    wraps = [
        abs(np.diff(line)) > (a.span / 2 if a.periodic else np.inf) for a, line in zip(axes, lines)
    ]
    return np.insert(lines, np.flatnonzero(np.any(wraps, axis=0)) + 1, np.nan, axis=1)


def caption(report: Mapping[str, Any]) -> str:
    """The status with its task, and then its figure."""
    first = textwrap.shorten(f"{report['status']}: {report['task']}", 90)
    return "\n".join(filter(None, [first, figure_of(report)]))
