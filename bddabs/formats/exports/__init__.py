"""A controller in other forms, all made from its flat form. One file for each target."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from bddabs.control.controller import Controller
from bddabs.core.errors import UsageError, did_you_mean
from bddabs.core.files import require_ours
from bddabs.formats.exports import c, dddmp, dot, listings, python
from bddabs.formats.exports.text import legend_of, require_room_for_a_legend
from bddabs.language.named_files import require_not_an_input

TARGETS = {
    "c": c.write,
    "python": python.write,
    "csv": listings.write_csv,
    "dtcontrol": listings.write_dtcontrol,
    "scots": listings.write_scots,
    "dddmp": dddmp.write,
    "dot": dot.write,
}
_WITH_A_LEGEND = ("csv", "dtcontrol", "dddmp")


def require_our_export(to: str, path: Path) -> None:
    """For a default name. A format with no room for a mark has it in its legend."""
    if not (to in _WITH_A_LEGEND and legend_of(path).exists()):
        require_ours(path)


def export_controller(
    controller: Controller, to: str, path: str | os.PathLike[str]
) -> dict[str, Any]:
    """Write the controller's certified choice to `path`, and give some figures about it."""
    if to not in TARGETS:
        hint = did_you_mean(to, TARGETS) or f"; the targets are {', '.join(TARGETS)}"
        raise UsageError(f"unknown target '{to}'{hint}")
    require_not_an_input(Path(path), controller.source)
    if to in _WITH_A_LEGEND:
        require_room_for_a_legend(Path(path))
    return TARGETS[to](controller, Path(path))
