"""The winning region as a picture, with regions and runs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from bddabs.certify.simulation import Trajectory, simulate
from bddabs.control.controller import Controller
from bddabs.core.errors import UsageError
from bddabs.explain.diagnosis import Witness
from bddabs.language.named_files import require_not_an_input
from bddabs.language.reader import read_problem
from bddabs.report.drawing import RUN_COLOURS, STYLE, caption, cut_at_seams, save
from bddabs.report.views import LOSES, Views, extent, number_of
from bddabs.space.expressions import FALSE

_BLUES = ListedColormap(matplotlib.colormaps["Blues_r"](np.linspace(0.3, 0.85, 256)))
_REGION_COLOURS = ("#1a9641", "#7b3294", "#b8860b", "#008b8b", "#c51b7d")
_OBSTACLE = "#404040"
_PIXELS = 600


def plot(
    controller: Controller,
    path: str | os.PathLike[str],
    *,
    axes: Sequence[str] | None = None,
    at: Mapping[str, float] | None = None,
    starts: Sequence[ArrayLike] = (),
    memory: int | None = None,
    witness: Witness | None = None,
) -> None:
    """Draw the winning region on one or two `axes`, with a simulated run from each of `starts`.

    Other states are fixed by `at`, or else projected. The file is PNG, SVG or PDF.
    """
    require_not_an_input(Path(path), controller.source)
    grid = controller.grid
    fixed = {number_of(grid, name): value for name, value in (at or {}).items()}
    free = [k for k in range(len(grid.axes)) if k not in fixed]
    shown = [number_of(grid, name) for name in axes] if axes else free[:2]
    if not 0 < len(shown) == len(set(shown) - set(fixed)) <= 2:
        raise UsageError("a plot shows one or two different states, which are not also fixed")
    runs = [simulate(controller, start) for start in starts]
    save(Painter(controller, shown, memory).region(fixed, runs, witness), Path(path))


class Painter:
    def __init__(
        self, controller: Controller, shown: Sequence[int], memory: int | None = None
    ) -> None:
        self._controller, self._views = controller, Views(controller, shown, memory)
        self._problem = read_problem(controller.source)
        self._axes = [controller.grid.axes[k] for k in shown]
        self._box = (*extent(self._axes[0]), *(extent(self._axes[1]) if shown[1:] else (0, 1)))

    @matplotlib.rc_context(STYLE)
    def region(
        self,
        fixed: Mapping[int, float],
        runs: Sequence[Trajectory] = (),
        witness: Witness | None = None,
    ) -> Figure:
        grid, shown, report = self._controller.grid, self._views.shown, self._controller.report
        figure = Figure((7.2, 5 if shown[1:] else 3.4), layout="constrained")
        ax = figure.add_subplot(xlim=self._box[:2], ylim=self._box[2:], xlabel=self._axes[0].name)
        keys = [*self._winning(figure, ax, fixed), *self._regions(ax, fixed)]
        keys += [
            self._run(ax, run, RUN_COLOURS[k % len(RUN_COLOURS)], runs)
            for k, run in enumerate(runs)
        ]
        if witness:
            place = [*(witness.centre[k] for k in shown), 0.5][:2]
            keys += ax.plot(
                *place, "X", color="red", markersize=10, markeredgecolor="white", label="witness"
            )
        for ticks, axis in zip((ax.xaxis, ax.yaxis), self._axes):
            ticks.set_label_text(axis.name)
            if axis.integer:
                ticks.set_major_locator(MaxNLocator(integer=True))
        if not shown[1:]:
            ax.set(yticks=[], ylabel="time, for runs" if runs else "")
        hidden = [name for k, name in enumerate(grid.names) if k not in (*shown, *fixed)]
        where = [f"{grid.names[k]} = {value:.4g}" for k, value in fixed.items()]
        if hidden:
            where.append(f"at the best {', '.join(hidden)}")
        ax.set_title("\n".join(filter(None, [caption(report), ", ".join(where)])))
        figure.legend(
            keys,
            [key.get_label() for key in keys],
            loc="outside lower center",
            ncols=3,
            frameon=False,
        )
        return figure

    def _image(self, ax: Any, values: Any, **style: Any) -> Any:
        picture = np.ma.atleast_2d(values.T)
        return ax.imshow(
            picture,
            origin="lower",
            extent=self._box,
            aspect="auto",
            interpolation="nearest",
            **style,
        )

    def _winning(self, figure: Figure, ax: Any, fixed: Mapping[int, float]) -> list[Any]:
        bands, steps = self._views.bands(fixed), np.array(self._controller.bands or [0])
        values = np.ma.masked_where(bands == LOSES, steps.take(bands, mode="clip"))
        image = self._image(
            ax, values, cmap=_BLUES, vmin=0 if steps[-1] else -1, vmax=steps[-1] or 1
        )
        if steps[-1]:
            goal = "next region" if self._problem.endless else "goal"
            figure.colorbar(
                image, label=f"steps to the {goal}, at most", ticks=MaxNLocator(integer=True)
            )
        return [
            Patch(color=_BLUES(0.5), label="wins"),
            Patch(facecolor="white", edgecolor="grey", label="loses"),
        ]

    def _regions(self, ax: Any, fixed: Mapping[int, float]) -> list[Any]:
        problem, requirement = self._problem, self._problem.requirement
        keys: list[Any] = []
        obstacles = problem.avoid.predicate if problem.avoid else FALSE
        if len(requirement.regions) > 1:  # else the one outline shows what is forbidden
            obstacles = problem.unsafe
        if obstacles is not FALSE:
            for inside, alpha in zip(self._views.region(obstacles, fixed, _PIXELS), (1, 0.45)):
                self._image(
                    ax,
                    np.ma.masked_equal(inside, False),
                    cmap=ListedColormap([_OBSTACLE]),
                    alpha=alpha,
                )
            keys.append(
                Patch(
                    color=_OBSTACLE,
                    label=_short(problem.avoid.text if problem.avoid else "forbidden"),
                )
            )
        outlines = [(region, _short(region.text), "solid") for region in requirement.regions]
        outlines += [(problem.start, "start", "dashed")] if problem.start else []
        for k, (region, label, line) in enumerate(outlines):
            style: dict[str, Any] = {
                "linestyle": line,
                "color": _REGION_COLOURS[k % len(_REGION_COLOURS)],
            }
            touched = self._views.region(region.predicate, fixed, _PIXELS)[1]
            if touched.any():
                inside = np.broadcast_to(touched.T, (_PIXELS, _PIXELS))
                pen = {"colors": style["color"], "linestyles": line, "linewidths": 2}
                ax.contour(np.pad(inside, 1), [0.5], origin="lower", extent=self._box, **pen)
                keys.append(Line2D([], [], label=label, linewidth=2, **style))
        return keys

    def _run(self, ax: Any, run: Trajectory, colour: str, runs: Sequence[Trajectory]) -> Any:
        longest = max(len(other.states) for other in runs)
        lines = [
            *run.states.T[self._views.shown],
            0.05 + 0.9 * np.arange(len(run.states)) / longest,
        ][:2]
        ax.plot(lines[0][0], lines[1][0], "o", color=colour, clip_on=False)
        x, y = cut_at_seams(np.array(lines), self._axes)
        label = f"from ({', '.join(f'{value:.3g}' for value in run.states[0])})"
        if not run.succeeded:
            label += ", which fails"
        return ax.plot(x, y, ".-", color=colour, label=label)[0]


def _short(text: str) -> str:
    return text if len(text) <= 34 else f"{text[:31]}..."
