"""From a simulated plant and a short spec to a certified BDD controller.

The public names are imported on first use, so a program that only looks up inputs loads neither a
compiler nor a BDD engine.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from bddabs.errors import (
    BddabsError,
    FileError,
    LimitError,
    OutsideDomain,
    PlantError,
    SpecError,
    UsageError,
)

if TYPE_CHECKING:
    from bddabs.control.controller import Controller
    from bddabs.control.storage import load_controller
    from bddabs.language.temporal import ltlf
    from bddabs.refinement.estimate import estimate
    from bddabs.refinement.simulation import simulate
    from bddabs.result import Result
    from bddabs.synthesis import synthesize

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
    "estimate",
    "load_controller",
    "ltlf",
    "simulate",
    "synthesize",
]

_HOMES = {
    "Controller": "control.controller",
    "Result": "result",
    "estimate": "refinement.estimate",
    "load_controller": "control.storage",
    "ltlf": "language.temporal",
    "simulate": "refinement.simulation",
    "synthesize": "synthesis",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bddabs' has no attribute '{name}'")
    return getattr(importlib.import_module(f"bddabs.{_HOMES[name]}"), name)
