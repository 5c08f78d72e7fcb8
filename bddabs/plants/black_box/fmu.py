"""An FMU as a plant. A single step begins at time 0, and a whole run is never restarted."""

from __future__ import annotations

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import SpecError, did_you_mean, extra
from bddabs.language.problem import Fmu
from bddabs.plants.black_box.fmi import (
    CoSimulation,
    ModelExchange,
    Port,
    Ports,
    Unit,
    Wiring,
    ports_of,
)
from bddabs.plants.black_box.simulator import BadAnswer, Recipe, Simulator

_INSTANCES, _COPIES = 256, 16  # that run at once: of one library, or each with its own
_KEPT = 1e-6  # a state that was set reads back within this, as float32 does
_START_PARAMETER = 'Name the parameter that starts it too: {{ {0} = "...", {0}\' = "{1}" }}'


class FmuSimulator(Simulator):
    holds_state = True

    def __init__(self, recipe: Recipe, target: Fmu) -> None:
        super().__init__(recipe)
        self._fmpy, self._target = extra("fmpy", "fmu"), target
        if not target.path.is_file():
            raise self._refusal(f"there is no file {target.path}")
        description = self._fmpy.read_model_description(target.path, validate=False)
        if description.fmiVersion == "1.0" or not (
            description.coSimulation or description.modelExchange
        ):
            raise self._refusal("export this FMU as FMI 2 or 3: co-simulation or model exchange")
        self._description = description
        self._ports = ports_of(description.modelVariables)
        self._calculated: list[int] = []  # states that are set though the unit need not obey
        self._wiring = self._wired()
        self._exchanges = bool(self._wiring.continuous) or not description.coSimulation
        interface = description.modelExchange if self._exchanges else description.coSimulation
        self._is_alone = interface.canBeInstantiatedOnlyOncePerProcess
        self.episodes_at_once = _COPIES if self._is_alone else _INSTANCES
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.scratch = Path(self._folder.name)
        self._episodes: list[Unit] = []
        self._unit = self._new_unit(0)

    def _refusal(self, message: str) -> SpecError:
        return SpecError(message, self._target.place)

    def _port(self, name: str) -> Port:
        if (own := self._target.aliases.get(name, name)) not in self._ports:
            hint = did_you_mean(own, self._ports) or f"; it has {', '.join([*self._ports][:20])}."
            advice = f'Name one with {{ {name} = "..." }}'
            raise self._refusal(f"the FMU has no variable '{own}'{hint} {advice}")
        return self._ports[own]

    def _wired(self) -> Wiring:
        recipe, description = self.recipe, self._description
        vector = self._state_vector() if description.modelExchange else []
        starts, inputs, continuous, drivers, states = {}, {}, {}, {}, {}
        for column, name in enumerate(recipe.states):
            port = self._port(name)
            is_split = f"{name}'" in self._target.aliases
            states[column] = self._port(f"{name}'") if is_split else port
            self._require_state(name, states[column].variable)
            if port.variable.causality == "input":
                inputs[column] = port
            elif port.variable.initial == "exact" and port.variable.variability != "constant":
                starts[column] = port
            elif port in vector:
                continuous[vector.index(port)] = column
            elif self._target.random:
                raise self._refusal(
                    f"the FMU calculates '{port.variable.name}', and may ignore the value that is "
                    f"set. {_START_PARAMETER.format(name, port.variable.name)}"
                )
            else:
                starts[column] = port
                self._calculated.append(column)
        for column, name in enumerate([*recipe.inputs.names, *recipe.disturbances], len(states)):
            drivers[column] = port = self._port(name)
            self._require_driver(name, port.variable)
            (inputs if port.variable.causality == "input" else starts)[column] = port
        clocks = [p for p in self._ports.values() if p.variable.causality == "independent"]
        is_fmi2 = description.fmiVersion == "2.0"
        return Wiring(
            starts=Ports(starts, is_fmi2),
            inputs=Ports(inputs, is_fmi2),
            continuous=continuous,
            drivers=Ports(drivers, is_fmi2),
            states=Ports(states, is_fmi2),
            clock=Ports(dict(enumerate(clocks[:1])), is_fmi2),
        )

    def _state_vector(self) -> list[Port]:
        states = (unknown.variable.derivative for unknown in self._description.derivatives)
        return [Port(x, k) for x in states for k in range(math.prod(x.shape or ()))]

    def _require_state(self, name: str, variable: Any) -> None:
        if variable.causality not in ("output", "local"):
            raise self._refusal(
                f"the state '{name}' must be an output or a local variable of the FMU, and "
                f"'{variable.name}' has the causality '{variable.causality}'"
            )

    def _require_driver(self, name: str, variable: Any) -> None:
        is_tunable = (variable.causality, variable.variability) == ("parameter", "tunable")
        if not (variable.causality == "input" or is_tunable):
            raise self._refusal(
                f"'{name}' changes during a run, so it must be an input or a tunable parameter of "
                f"the FMU, and '{variable.name}' has the causality '{variable.causality}' and the "
                f"variability '{variable.variability}'"
            )

    def _new_unit(self, number: int) -> Unit:
        """A library that can hold only one instance is loaded again, from a copy."""
        folder = Path(self._folder.name, str(number if self._is_alone else 0))
        if not folder.exists():
            self._fmpy.extract(self._target.path, str(folder))
        kind = ModelExchange if self._exchanges else CoSimulation
        instance = self._fmpy.instantiate_fmu(str(folder), self._description, kind.__name__)
        return kind(instance, self._description, self._wiring, self._target.period)

    def _begin(self, unit: Unit, row: list[float]) -> None:
        unit.begin(row)
        if self._calculated and not unit.has_ended:
            found = unit.states(len(self.recipe.states))
            for k in self._calculated:
                if not math.isclose(found[k], row[k], rel_tol=_KEPT, abs_tol=1e-30):
                    name = self.recipe.states[k]
                    own = self._port(name).variable.name
                    raise BadAnswer(
                        f"it calculates '{own}', which became {found[k]:.9g} and not the value "
                        f"that was set. {_START_PARAMETER.format(name, own)}"
                    )

    def _advanced(self, unit: Unit, row: list[float]) -> list[float]:
        unit.advance(row)
        return unit.states(len(self.recipe.states))

    def function(self, *parts: Floats) -> Any:
        row = [value for part in parts for value in part.tolist()]
        self._begin(self._unit, row)
        return self._advanced(self._unit, row)

    def begin_episodes(self, rows: Floats, episodes: Ints, seeds: Ints) -> None:
        self.restart(int(seeds[0]))
        for k, episode in enumerate(episodes.tolist()):
            try:
                while len(self._episodes) <= episode:
                    self._episodes.append(self._new_unit(len(self._episodes) + 1))
                self._begin(self._episodes[episode], rows[k].tolist())
            except Exception as error:
                raise self.failure(error, rows[k : k + 1]) from error

    def continue_episodes(self, rows: Floats, episodes: Ints) -> Floats:
        units = (self._episodes[episode] for episode in episodes.tolist())
        with self.calling():
            return self.gathered(map(self._advanced, units, rows.tolist()), rows)

    def two_periods(self, rows: Floats) -> Floats:
        """The runs take turns, which shows any state that the instances share."""
        episodes = np.arange(len(rows))
        self.begin_episodes(rows, episodes, episodes)
        self.continue_episodes(rows, episodes)
        return self.continue_episodes(rows, episodes)
