"""Pictures over time: a run's signals, and learning curves."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from bddabs.certify.simulation import Trajectory
from bddabs.control.controller import Controller
from bddabs.language.reader import read_problem
from bddabs.report.drawing import RUN_COLOURS, STYLE, caption, cut_at_seams, save


@matplotlib.rc_context(STYLE)
def signals(controller: Controller, run: Trajectory) -> Figure:
    grid, inputs = controller.grid, controller.inputs
    period = read_problem(controller.source).period
    count = len(grid.axes) + len(inputs.axes)
    figure = Figure((7.2, 0.8 + 1.05 * count), layout="constrained")
    panels = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
    time = np.arange(len(run.states)) * (period or 1)
    for ax, axis, values in zip(panels, grid.axes, run.states.T):
        values, moments = cut_at_seams(np.array([values, time]), [axis])
        ax.plot(moments, values, ".-")
    for ax, levels, values in zip(panels[len(grid.axes) :], inputs.axes, run.inputs.T):
        ax.update_datalim([(0, levels.values[0]), (0, levels.values[-1])])
        ax.stairs(values, time, baseline=None, color=RUN_COLOURS[0], linewidth=1.5)
    for ax, name in zip(panels, (*grid.names, *inputs.names)):
        ax.set_ylabel(name)
        ax.grid(alpha=0.3)
    panels[0].set_title(f"{caption(controller.report)}\n{run.reason}")
    panels[-1].set_xlabel("time" if period else "step")
    figure.align_ylabels()
    return figure


@matplotlib.rc_context(STYLE)
def plot_curves(
    curves: Mapping[str, Sequence[Sequence[Mapping[str, Any]]]], path: str | os.PathLike[str]
) -> None:
    """For each name, the curves of some seeds: their median, and the middle half of them."""
    figure = Figure((7.2, 4), layout="constrained")
    ax = figure.add_subplot(xlabel="steps", ylabel="reward per step")
    for name, runs in curves.items():
        steps = [point["step"] for point in runs[0]]
        rewards = [[point["reward_per_step"] for point in run] for run in runs]
        low, median, high = np.percentile(rewards, [25, 50, 75], axis=0)
        (line,) = ax.plot(steps, median, label=name)
        ax.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.legend(frameon=False)
    save(figure, Path(path))
