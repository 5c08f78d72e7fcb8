"""The controller file; docs/files.md describes it."""

from __future__ import annotations

import math
import os
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.control.controller import Controller, is_from_a_table
from bddabs.control.headline import headline, rounded_down
from bddabs.core import limits
from bddabs.core.errors import FileError
from bddabs.core.files import Format
from bddabs.language.named_files import require_not_an_input
from bddabs.language.problem import Certify, Source
from bddabs.space.grid import Axis, Grid, InputAxis, Inputs
from bddabs.symbolic.diagram import Diagram
from bddabs.symbolic.layout import PAIR, Bit, Field, Layout, Role

FORMAT = Format("bddabs controller", 2)

_COLUMNS = ("level", "low", "high")
_UNCHECKED_IN_0_1 = {
    "settle": "the region to settle in",
    "mission": "the formula, apart from each top-level G of a condition",
    "ltl": "the formula",
    "rewards": "the machine",
}
_INTEGERS = "<i4"
# Without these, the same seed gives the same bytes.
_OF_THE_RUN = ("seconds", "plant_calls", "engine", "bdd_nodes")


def save_controller(controller: Controller, path: Path) -> None:
    source, diagram = controller.source, controller.diagram
    require_not_an_input(path, source)
    try:
        folder = Path(os.path.relpath(source.folder.resolve(), path.parent.resolve()))
    except ValueError:  # on another Windows drive
        folder = source.folder
    header: dict[str, Any] = {
        "states": [asdict(axis) for axis in controller.grid.axes],
        "inputs": [asdict(axis) for axis in controller.inputs.axes],
        "memory": [asdict(axis) for axis in controller.layout.memory.axes],
        "order": [[role.value, axis, bit] for (role, axis), bit in controller.layout.bits],
        "roots": diagram.roots,
        "steps": controller.steps,
        "bands": controller.bands,
        "spec": {"name": Path(source.name).name, "folder": folder.as_posix(), "text": source.text},
        "report": {
            key: value for key, value in controller.report.items() if key not in _OF_THE_RUN
        },
    }
    if controller.has_holds or not controller.is_permissive:
        header |= {"holds": controller.holds, "permissive": controller.is_permissive}
    else:
        header["version"] = 1  # which every release reads
    members = {name: getattr(diagram, name).astype(_INTEGERS).data.cast("B") for name in _COLUMNS}
    FORMAT.write(path, header, members)


def load_controller(path: str | os.PathLike[str]) -> Controller:
    """Read a file that `bddabs synth` or `Controller.save` wrote. Nothing in it is executed."""
    path = Path(path)
    header, members = FORMAT.read(path)
    try:
        layout = _layout(header)
        level, low, high = (
            np.frombuffer(members.pop(c), _INTEGERS).astype(np.int64) for c in _COLUMNS
        )
        diagram = Diagram(level, low, high, tuple(header["roots"]))
        bands = tuple(map(int, header["bands"]))
        holds = tuple(map(int, header.get("holds", [1])))
        if not (
            list(holds) == sorted(set(holds)) and 0 < holds[0] <= holds[-1] <= limits.HELD_PERIODS
        ):
            raise ValueError("its holds are not valid")
        if not (
            diagram.leaves == 2
            and int(header["steps"]) >= 0
            and all(type(root) is int for root in diagram.roots)
            and diagram.is_well_formed(layout.levels_of(Role.MEMORY, *PAIR))
            and all(0 <= band <= int(header["steps"]) for band in bands)
        ):
            raise ValueError("its nodes are not a decision diagram")
        report, spec = _in_todays_terms(dict(header["report"])), header["spec"]
        folder = path.resolve().parent / spec["folder"]
        source = Source(str(spec["text"]), str(spec["name"]), folder, "may_stop_early" in report)
        steps, is_permissive = int(header["steps"]), bool(header.get("permissive", True))
        controller = Controller(layout, diagram, steps, bands, source, holds, is_permissive)
        limits.require(controller.steps, 2**40, f"steps in {path}", "Is it intact?")
        limits.require(controller.memories, limits.CELLS, f"memories in {path}", "Is it intact?")
        controller.report = report
        headline(report)
    except (ArithmeticError, AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise FileError(f"{path} is damaged: {error}") from error
    return controller


def _in_todays_terms(report: dict[str, Any]) -> dict[str, Any]:
    """A report from release 0.1 has no `success`, and some of its words say too much."""
    if "success" in report:
        return report
    certificate = report["certificate"]
    report["success"] = (
        rounded_down(1 - certificate["risk"]) if report["status"] == "certified" else None
    )
    if report["form"] == "mission":
        report["may_stop_early"] = True
    report["unchecked"] = None
    if report["checked_between_samples"]:
        report["unchecked"] = _UNCHECKED_IN_0_1.get(report["form"])
    if is_from_a_table(report):
        if report["status"] == "certified" and certificate["risk"] > Certify().risk:
            report["status"] = "measured"
        if report["abstraction"]["kind"] == "counts":  # which bound nothing about the plant
            report = {k: v for k, v in report.items() if k not in ("lower", "upper")}
    return report


def _layout(header: dict[str, Any]) -> Layout:
    grid = Grid(tuple(Axis(**axis) for axis in header["states"]))
    inputs, memory = (
        Inputs(tuple(InputAxis(a["name"], tuple(map(float, a["values"]))) for a in header[key]))
        for key in ("inputs", "memory")
    )
    kinds = str, float, float, int, bool, bool, float
    if not (
        all(tuple(map(type, astuple(axis))) == kinds for axis in grid.axes)
        and all(
            isinstance(name, str) and name for name in (*grid.names, *inputs.names, *memory.names)
        )
        and np.isfinite([value for axis in inputs.axes for value in axis.values]).all()
        and all(
            a.low <= a.high and max(-a.low, a.high) <= 1e100 and 0 <= a.error <= a.span
            for a in grid.axes
        )
        and all(a.cells == a.span + 1 for a in grid.axes if a.integer)
        and 0 < grid.size <= limits.CELLS
        and 0 < inputs.size <= limits.INPUTS
        and 0 < memory.size <= limits.AUTOMATON_STATES * limits.COST_ROWS
        and all(0 < a.cells <= limits.AXIS_CELLS and 0 < a.pitch < math.inf for a in grid.axes)
    ):
        raise ValueError("its grid is not valid")
    bits = tuple(Bit(Field(Role(role), axis), bit) for role, axis, bit in header["order"])
    layout = Layout(grid, inputs, memory, bits)
    every_field = [*layout.fields(Role.STATE), *layout.fields(Role.INPUT)]
    expected = Layout.of(grid, inputs, [every_field], memory).bits
    whole = all(type(bit.position) is type(bit.field.axis) is int for bit in bits)
    in_order = whole and all(
        (own := [bit for bit in bits if bit.field == field])
        == sorted(own, key=lambda b: -b.position)
        for field, _ in expected
    )
    if len(bits) != len(expected) or set(bits) != set(expected) or not in_order:
        raise ValueError("its variable order does not match its grid")
    return layout
