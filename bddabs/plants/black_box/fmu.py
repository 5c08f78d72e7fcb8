"""An FMI 2 co-simulation unit. It is reset for each call, so its clock always starts at 0."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import SpecError, did_you_mean, extra
from bddabs.language.problem import Fmu
from bddabs.plants.black_box.simulator import Recipe, Simulator

_TYPES = {"Real": "Real", "Integer": "Integer", "Enumeration": "Integer", "Boolean": "Boolean"}


class FmuSimulator(Simulator):
    holds_state = True

    def __init__(self, recipe: Recipe, target: Fmu) -> None:
        super().__init__(recipe)
        fmpy, self._period = extra("fmpy", "fmu"), target.period
        if not target.path.is_file():
            raise SpecError(f"there is no file {target.path}", target.place)
        description = fmpy.read_model_description(target.path, validate=False)
        if description.fmiVersion != "2.0" or description.coSimulation is None:
            raise SpecError("export this FMU for co-simulation, as FMI 2.0", target.place)
        variables = {v.name: v for v in description.modelVariables if v.type in _TYPES}
        by_type: dict[str, list[tuple[int, int]]] = {}
        for column, name in enumerate([*recipe.states, *recipe.inputs.names, *recipe.disturbances]):
            if (own := target.aliases.get(name, name)) not in variables:
                hint = did_you_mean(own, variables) or f"; it has {', '.join([*variables][:20])}."
                message = (
                    f"the FMU has no variable '{own}'{hint} Name one with {{ {name} = \"...\" }}"
                )
                raise SpecError(message, target.place)
            variable = variables[own]
            by_type.setdefault(_TYPES[variable.type], []).append((column, variable.valueReference))

        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.scratch = Path(self._folder.name)
        self._unit = fmpy.instantiate_fmu(
            fmpy.extract(target.path, self._folder.name), description, "CoSimulation"
        )
        self._setters: list[Any] = []
        self._getters: list[Any] = []
        for kind, pairs in by_type.items():
            convert = float if kind == "Real" else round
            self._setters.append((getattr(self._unit, f"set{kind}"), convert, *zip(*pairs)))
            if states := [pair for pair in pairs if pair[0] < len(recipe.states)]:
                self._getters.append((getattr(self._unit, f"get{kind}"), *zip(*states)))

    def function(self, *parts: Floats, periods: int = 1) -> Any:
        unit, values = self._unit, [value for part in parts for value in part.tolist()]
        unit.reset()
        unit.setupExperiment(startTime=0.0)
        for put, convert, columns, references in self._setters:
            put(references, [convert(values[column]) for column in columns])
        unit.enterInitializationMode()
        unit.exitInitializationMode()
        for k in range(periods):
            unit.doStep(k * self._period, self._period)
        for get, columns, references in self._getters:
            for column, value in zip(columns, get(references)):
                values[column] = value
        return values[: len(self.recipe.states)]

    def two_periods(self, row: Floats) -> Floats:
        return np.array(self.function(row, periods=2), np.float64)
