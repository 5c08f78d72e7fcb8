"""One offline HTML page that a colleague can review."""

from __future__ import annotations

import base64
import hashlib
import importlib.metadata
import os
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bddabs.certify.simulation import Trajectory, simulate
from bddabs.control.controller import Controller
from bddabs.control.storage import load_controller
from bddabs.core.errors import BddabsError
from bddabs.core.files import require_writable, write_atomically
from bddabs.language.named_files import require_not_an_input
from bddabs.language.reader import read_problem
from bddabs.report.drawing import rendered
from bddabs.report.figures import Painter
from bddabs.report.series import signals
from bddabs.report.wording import described
from bddabs.space.grid import describe
from bddabs.space.paving import UniformPoints
from bddabs.space.regions import Region
from bddabs.symbolic.layout import Role
from bddabs.symbolic.members import Members

_MOST_SLICES = 24
_RUNS = 3


def write_report(
    controller_file: str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    starts: Sequence[ArrayLike] | None = None,
) -> None:
    """Without `starts`, runs begin at a few random winning states. A Python plant is executed."""
    controller = load_controller(controller_file)
    require_writable(Path(path), Path(controller_file))
    require_not_an_input(Path(path), controller.source)
    grid, rows = controller.grid, described(controller)
    problem = read_problem(controller.source)
    title = str(rows.pop("Result"))
    painter = Painter(controller, range(len(grid.axes))[:2])
    runs: list[Trajectory] = []
    try:
        runs = [
            simulate(controller, x)
            for x in (_starts(controller, problem.start) if starts is None else starts)
        ]
        parts = [
            f"<details{' open' if run is runs[0] else ''}><summary>From "
            f"{escape(describe(grid.names, run.states[0], 4))}: {escape(run.reason)}</summary>"
            f"{_picture(signals(controller, run), 'states and inputs over time')}</details>"
            for run in runs
        ]
    except BddabsError as error:  # a log, or a plant that is not on this machine
        if starts:
            raise
        parts = [f"<p>No runs: {escape(str(error))}</p>"]
    stored = Path(controller_file).read_bytes()
    origin = {
        "Seed": str(controller.report.get("seed")),
        "Spec text": f"SHA-256 {hashlib.sha256(controller.source.text.encode()).hexdigest()}",
        "Controller file": f"SHA-256 {hashlib.sha256(stored).hexdigest()}",
        "Report by": f"bddabs {importlib.metadata.version('bddabs')}",
    }
    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).substitute(
        name=escape(controller.source.name),
        title=escape(title),
        guarantee=_table(rows),
        overview=_picture(painter.region({}, runs), "the winning region, with runs"),
        slices=_slices(controller, painter),
        runs="\n".join(parts) or "<p>None were asked for.</p>",
        spec=escape(controller.source.text),
        origin=_table(origin),
    )
    write_atomically(Path(path), [page])


def _starts(controller: Controller, start: Region | None) -> list[ArrayLike]:
    """Points of the start set, or else the centres of winning cells outside the goal."""
    grid, rng = controller.grid, np.random.default_rng(0)
    if start:
        return list(UniformPoints(start, grid).draw(rng, _RUNS).T)
    diagram, roles = controller.diagram, (Role.MEMORY, Role.STATE)
    winners = Members(diagram, diagram.roots[1], controller.layout, roles)
    states = grid.centres(winners.select(rng.integers(winners.count, size=1000)) % grid.size).T
    return list(states[controller.lookup(states).status == 0][:_RUNS])


def _slices(controller: Controller, painter: Painter) -> str:
    """A slider for each axis that the overview projects."""
    axes, sliders = controller.grid.axes, []
    for k, axis in list(enumerate(axes))[2:]:
        count = min(axis.cells, max(2 * _MOST_SLICES // (len(axes) - 1), 5))
        values = axis.edge(np.linspace(0, axis.cells - 1, count).round()) + axis.width / 2
        labels = [f"{axis.name} = {round(value, 12) + 0.0:.4g}" for value in values.tolist()]
        pictures = (
            _picture(painter.region({k: round(value, 12) + 0.0}), label, hidden=j != count // 2)
            for j, (value, label) in enumerate(zip(values.tolist(), labels))
        )
        sliders.append(
            f'<div class="slices"><label><input type="range" min="0" max="{count - 1}" '
            f'value="{count // 2}"> <output>{escape(labels[count // 2])}</output></label>'
            f"{''.join(pictures)}</div>"
        )
    return "\n".join(["<h2>Slices</h2>", *sliders]) if sliders else ""


def _picture(figure: Figure, text: str, *, hidden: bool = False) -> str:
    data = base64.b64encode(rendered(figure, ".png")).decode()
    shown = " hidden" if hidden else ""
    return f'<img alt="{escape(text)}"{shown} src="data:image/png;base64,{data}">'


def _table(rows: Mapping[str, str | None]) -> str:
    cells = (f"<tr><th>{escape(k)}</th><td>{escape(v)}</td></tr>" for k, v in rows.items() if v)
    return "<table>\n" + "\n".join(cells) + "\n</table>"
