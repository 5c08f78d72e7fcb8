"""From a simulated plant and a short spec to a certified BDD controller.

The public names are imported on first use, so a program that only looks up inputs loads neither a
compiler nor a BDD engine.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from bddabs.core.errors import (
    BddabsError,
    FileError,
    LimitError,
    OutsideDomain,
    PlantError,
    SpecError,
    UsageError,
)

if TYPE_CHECKING:
    from bddabs.certify.simulation import simulate
    from bddabs.certify.verification import verify
    from bddabs.checking import check, write_hoa
    from bddabs.control.controller import Controller
    from bddabs.control.storage import load_controller
    from bddabs.estimation import estimate
    from bddabs.formats.exports import export_controller
    from bddabs.gym.shield import Shield as Shield
    from bddabs.gym.task_wrapper import TaskWrapper as TaskWrapper
    from bddabs.language.temporal import ltlf
    from bddabs.report.figures import plot
    from bddabs.report.page import write_report
    from bddabs.report.series import plot_curves
    from bddabs.result import Result
    from bddabs.synthesis import learn, synthesize

__all__ = [
    "BddabsError",
    "Controller",
    "FileError",
    "LimitError",
    "OutsideDomain",
    "PlantError",
    "Result",
    "SpecError",
    "UsageError",
    "check",
    "estimate",
    "export_controller",
    "learn",
    "load_controller",
    "ltlf",
    "plot",
    "plot_curves",
    "simulate",
    "synthesize",
    "verify",
    "write_hoa",
    "write_report",
]

_HOMES = {
    "Controller": "control.controller",
    "Result": "result",
    "estimate": "estimation",
    "export_controller": "formats.exports",
    "plot_curves": "report.series",
    "plot": "report.figures",
    "write_report": "report.page",
    "load_controller": "control.storage",
    "ltlf": "language.temporal",
    "check": "checking",
    "write_hoa": "checking",
    "learn": "synthesis",
    "verify": "certify.verification",
    "Shield": "gym.shield",
    "TaskWrapper": "gym.task_wrapper",
    "simulate": "certify.simulation",
    "synthesize": "synthesis",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bddabs' has no attribute '{name}'")
    return getattr(importlib.import_module(f"bddabs.{_HOMES[name]}"), name)
