"""One instance of an FMU, through FMPy: FMI 2 or 3, for co-simulation or model exchange."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from bddabs.plants.black_box.simulator import BadAnswer

_DISCARD = 2  # the status of a step that the unit did not finish
_TERMINATED = 3  # the kind of status that says whether it ended its own simulation
_ON_TIME = 1e-6  # of a period
_TOLERANCE = 1e-8  # of the integrator, for model exchange
_MOST_STEPS, _MOST_EVENTS = 10**5, 10**4  # in a period


class Port(NamedTuple):
    """A scalar variable, or one element of an FMI 3 array."""

    variable: Any
    element: int = 0


class Ports:
    """Variables that are set or read together. Each has its own column in a list of numbers."""

    def __init__(self, ports: Mapping[int, Port], is_fmi2: bool) -> None:
        self._is_fmi2 = is_fmi2
        self._batches: dict[str, _Batch] = {}
        firsts: dict[Any, int] = {}
        for column, (variable, element) in ports.items():
            kind = variable.type
            if kind == "Enumeration":
                kind = "Integer" if is_fmi2 else "Int64"
            batch = self._batches.setdefault(kind, _Batch([], [], {}))
            if variable not in firsts:
                firsts[variable] = len(batch.values)
                batch.references.append(variable.valueReference)
                batch.values.extend(_start_values(variable))
            batch.columns[firsts[variable] + element] = column

    def set(self, instance: Any, row: list[float]) -> None:
        for kind, (references, values, columns) in self._batches.items():
            for place, column in columns.items():
                values[place] = row[column]
            is_real = kind.startswith(("Real", "Float"))
            getattr(instance, f"set{kind}")(
                references, values if is_real else [*map(round, values)]
            )

    def read(self, instance: Any, row: list[float]) -> None:
        for kind, (references, values, columns) in self._batches.items():
            get = getattr(instance, f"get{kind}")
            found = get(references) if self._is_fmi2 else get(references, len(values))
            for place, column in columns.items():
                row[column] = found[place]


class _Batch(NamedTuple):
    references: list[int]
    values: list[float]
    columns: dict[int, int]  # by place in `values`


def _start_values(variable: Any) -> list[float]:
    """An array is set whole, so the elements that the spec leaves out keep these."""
    words = (variable.start or "0").replace("true", "1").replace("false", "0").split()
    return np.resize(np.array(words, float), math.prod(variable.shape or ())).tolist()


class Wiring(NamedTuple):
    """How a row of states, inputs and disturbances reaches the unit."""

    starts: Ports  # set before initialisation
    inputs: Ports  # set during it
    continuous: dict[int, int]  # set after it: the column for each place in the state vector
    drivers: Ports  # set in each period
    states: Ports
    clock: Ports


class Unit(ABC):
    def __init__(self, instance: Any, description: Any, wiring: Wiring, period: float) -> None:
        self._instance = instance
        self._description = description
        self._is_fmi2 = description.fmiVersion == "2.0"
        self._wiring = wiring
        self._period = period
        self._periods = 0
        self._is_fresh = True
        self.has_ended = False  # it has asked to end its own simulation

    def begin(self, row: list[float]) -> None:
        """At time 0. Each variable is set at the stage at which the standard allows it."""
        instance = self._instance
        if not self._is_fresh:
            instance.reset()
        self._periods, self._is_fresh, self.has_ended = 0, False, False
        if self._is_fmi2:
            instance.setupExperiment(startTime=0.0)
        self._wiring.starts.set(instance, row)
        instance.enterInitializationMode()
        self._wiring.inputs.set(instance, row)
        instance.exitInitializationMode()

    def advance(self, row: list[float]) -> None:
        """One period, under the inputs and disturbances of `row`."""
        if not self.has_ended:
            self._step(row, self._periods * self._period, (self._periods + 1) * self._period)
            self._periods += 1

    def states(self, count: int) -> list[float]:
        row = [math.nan] * count
        if not self.has_ended:
            self._wiring.states.read(self._instance, row)
        return row

    @abstractmethod
    def _step(self, row: list[float], now: float, then: float) -> None: ...


class CoSimulation(Unit):
    def _step(self, row: list[float], now: float, then: float) -> None:
        from fmpy.fmi1 import FMICallException

        instance, clock = self._instance, [then]
        if self._periods:
            self._wiring.drivers.set(instance, row)
        try:
            answer = instance.doStep(now, self._period)
        except FMICallException as error:
            if error.status != _DISCARD:
                raise
            if not (self._is_fmi2 and instance.getBooleanStatus(_TERMINATED)):
                raise BadAnswer("it gave up part of the way through the period") from error
            self.has_ended = True
            return
        if not self._is_fmi2:
            _, self.has_ended, _, clock[0] = answer
        self._wiring.clock.read(instance, clock)
        if not self.has_ended and abs(clock[0] - then) > _ON_TIME * self._period:
            raise BadAnswer(
                f"a period should have taken its clock to {then:.9g}, and took it to "
                f"{clock[0]:.9g}. Make the period a multiple of the unit's own step"
            )


class ModelExchange(Unit):
    """CVODE integrates between the events."""

    _solver: Any = None
    _failure: Exception | None = None
    _next_event = math.inf

    def begin(self, row: list[float]) -> None:
        super().begin(row)
        self._settle()
        if self._wiring.continuous and not self.has_ended:
            size = self._description.numberOfContinuousStates
            vector: Any = np.ctypeslib.as_ctypes(np.zeros(size))
            self._instance.getContinuousStates(vector, size)
            for place, column in self._wiring.continuous.items():
                vector[place] = row[column]
            self._instance.setContinuousStates(vector, size)

    def _settle(self) -> None:
        """From event mode back to continuous time."""
        instance = self._instance
        update = instance.newDiscreteStates if self._is_fmi2 else instance.updateDiscreteStates
        for _ in range(_MOST_EVENTS):
            again, self.has_ended, _, _, is_timed, time = update()
            if self.has_ended:
                return
            if not again:
                self._next_event = time if is_timed else math.inf
                instance.enterContinuousTimeMode()
                return
        raise BadAnswer("its discrete states do not settle at an event")

    def _step(self, row: list[float], now: float, then: float) -> None:
        instance, soon = self._instance, 1e-9 * self._period
        instance.enterEventMode()
        self._wiring.drivers.set(instance, row)
        self._settle()
        for _ in range(_MOST_EVENTS):
            if self.has_ended or now > then - soon:
                return
            crossed, now = self._integrate(now, min(then, self._next_event))
            asks, self.has_ended = instance.completedIntegratorStep()
            if not self.has_ended and (crossed or asks or now > self._next_event - soon):
                instance.enterEventMode()
                self._settle()
        raise BadAnswer(f"it has more than {_MOST_EVENTS:,} events in one period")

    def _integrate(self, now: float, until: float) -> tuple[bool, float]:
        self._solver = self._solver or self._new_solver()
        self._solver.reset(now)
        self._failure = None
        try:
            crossed, _, reached = self._solver.step(now, until)
        finally:
            if self._failure:
                raise self._failure
        self._instance.setTime(reached)
        return crossed, reached

    def _new_solver(self) -> Any:
        from fmpy.sundials import CVodeSolver

        instance = self._instance
        rates = "getDerivatives" if self._is_fmi2 else "getContinuousStateDerivatives"
        return CVodeSolver(
            nx=self._description.numberOfContinuousStates,
            nz=self._description.numberOfEventIndicators,
            get_x=instance.getContinuousStates,
            set_x=self._noting_failure(instance.setContinuousStates),
            get_dx=self._noting_failure(getattr(instance, rates)),
            get_z=self._noting_failure(instance.getEventIndicators),
            get_nominals=instance.getNominalsOfContinuousStates,
            set_time=self._noting_failure(instance.setTime),
            input=SimpleNamespace(apply=lambda time: None),  # inputs are held for the period
            startTime=0.0,
            maxStep=self._period / 10,  # so that few events fall between two steps
            relativeTolerance=_TOLERANCE,
            maxNumSteps=_MOST_STEPS,
        )

    def _noting_failure(self, call: Callable[..., None]) -> Callable[..., None]:
        """An exception in a callback from C would be printed, and then lost."""

        def noted(*arguments: Any) -> None:
            try:
                call(*arguments)
            except Exception as error:
                self._failure = self._failure or error

        return noted


def ports_of(variables: Iterable[Any]) -> dict[str, Port]:
    """The numeric variables by name. An array's elements count from 1, as in x[1] and A[2,1]."""
    ports = {}
    for variable in variables:
        if variable.type not in ("String", "Binary", "Clock"):
            for element, index in enumerate(np.ndindex(variable.shape or ())):
                subscript = f"[{','.join(str(k + 1) for k in index)}]" if index else ""
                ports[variable.name + subscript] = Port(variable, element)
    return ports
