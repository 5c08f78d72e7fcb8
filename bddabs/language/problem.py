"""What a spec states, once it has been checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import Place
from bddabs.language.requirements import BuchiAutomaton, Ltl, Requirement
from bddabs.space.expressions import FALSE, Expr, variable
from bddabs.space.grid import Grid, Inputs
from bddabs.space.regions import Region


@dataclass(frozen=True)
class Source:
    """The text of a spec. Paths in it are relative to `folder`."""

    text: str
    name: str
    folder: Path
    may_stop_early: bool = False  # in a file from release 0.1, stopping could meet an LTLf task


@dataclass(frozen=True)
class Equations:
    """With a `period`, an ODE whose `sides` are the rates. Else a map, to the next states."""

    sides: tuple[Expr, ...]
    period: float | None = None
    steps: int | None = None  # of the integrator in a period, if the spec gives them

    @property
    def is_ode(self) -> bool:
        return self.period is not None


@dataclass(frozen=True)
class Opaque:
    """A plant whose equations are not known."""

    path: Path  # for Gymnasium, the spec's folder
    place: Place
    random: bool


@dataclass(frozen=True)
class PythonFunction(Opaque):
    name: str
    batched: bool


@dataclass(frozen=True)
class Gym(Opaque):
    name: str
    repeat: int
    arguments: Mapping[str, Any]  # for `gymnasium.make`


@dataclass(frozen=True)
class Fmu(Opaque):
    period: float
    aliases: Mapping[str, str]  # the FMU's names, where they differ; `x'` is where x is read


@dataclass(frozen=True)
class Log(Opaque):
    aliases: Mapping[str, str]  # the columns' names, where they differ from the spec's


def period_of(plant: Equations | Opaque) -> float | None:
    return plant.period if isinstance(plant, Equations | Fmu) else None


@dataclass(frozen=True)
class Sampled:
    mu: float = 0.1
    delta: float = 1e-6
    bound: str = "sequential"
    factored: bool | None = None  # None: only if the pairs are too many to sample one by one
    lazy: bool | None = None  # None: only for a black box
    rows: int | None = None  # that a log must have for a pair; None: 3 / mu
    samples: int | None = None  # for each pair of a plant with noise; None: by the number of pairs


@dataclass(frozen=True)
class Sound:
    pass


@dataclass(frozen=True)
class Growth:
    """The rate or the next value of each state's radius. States stand for a cell's centre."""

    sides: tuple[Expr, ...]
    is_ode: bool
    place: Place


def radius(name: str) -> Expr:
    return variable(f"radius.{name}")


def last(name: str) -> Expr:
    return variable(f"last.{name}")


@dataclass(frozen=True)
class Disturbance:
    name: str
    low: float
    high: float

    @property
    def variable(self) -> Expr:
        return variable(self.name)

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(self.low, self.high, count)


class Noise(Disturbance):
    """Chance, where a disturbance is an adversary's. This one is uniform."""


@dataclass(frozen=True)
class Normal(Noise):
    """`low` and `high` lie `SPREAD` standard deviations out. They bound nothing."""

    SPREAD = 4

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.normal(self.middle, (self.high - self.middle) / self.SPREAD, count)


@dataclass(frozen=True)
class Choice(Noise):
    values: tuple[float, ...]
    chances: tuple[float, ...]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        places = np.cumsum(self.chances[:-1]).searchsorted(rng.random(count), "right")
        return np.array(self.values)[places]


@dataclass(frozen=True)
class Certify:
    risk: float = 1e-3
    delta: float = 1e-6
    horizon: int = 200
    shield: bool | None = None  # whether to try the shielded loop too; None: for an endless task
    risk_is_stated: bool = False  # so that it binds under noise too


@dataclass(frozen=True)
class Problem:
    source: Source
    grid: Grid
    inputs: Inputs
    disturbances: tuple[Disturbance, ...]  # and noise, in the order of declaration
    plant: Equations | Opaque
    requirement: Requirement
    task_text: str
    avoid: Region | None
    start: Region | None
    abstraction: Sampled | Sound | Growth
    certify: Certify | None  # None for a log, and for a proof that asks for no runs
    cost: Expr | None  # of the inputs, and of their `last` values
    regions: tuple[Region, ...]  # all that have a name
    listed_levels: tuple[tuple[float, ...], ...]  # of each input, in the order of the spec
    stated_holds: tuple[int, ...] = ()  # the periods for which an input may be kept, ascending

    @property
    def pairs(self) -> int:
        return self.grid.size * self.inputs.size

    @property
    def holds(self) -> tuple[int, ...]:
        return self.stated_holds or (1,)

    @property
    def equations(self) -> Equations | None:
        return self.plant if isinstance(self.plant, Equations) else None

    @property
    def period(self) -> float | None:
        return period_of(self.plant)

    @property
    def users_code(self) -> str | None:
        """What is executed to step the plant, unless that is only its equations."""
        if isinstance(self.plant, Gym):
            return f"the environment {self.plant.name}"
        return str(self.plant.path) if isinstance(self.plant, PythonFunction | Fmu) else None

    @property
    def sampling(self) -> Sampled:
        """The spec's settings, or else the defaults."""
        return self.abstraction if isinstance(self.abstraction, Sampled) else Sampled()

    @property
    def growth(self) -> Growth | None:
        return self.abstraction if isinstance(self.abstraction, Growth) else None

    @property
    def horizon(self) -> int:
        return (self.certify or Certify()).horizon

    @property
    def adversarial(self) -> list[int]:
        """The places of the `disturbances` that are no matter of chance, and have a range."""
        return [
            k
            for k, d in enumerate(self.disturbances)
            if d.low < d.high and (self.proves or not isinstance(d, Noise))
        ]

    @property
    def endless(self) -> bool:
        """An `avoid` holds for ever beside a task over endless runs."""
        if self.avoid and isinstance(self.requirement, Ltl | BuchiAutomaton):
            return True
        return not self.requirement.ends

    @property
    def random(self) -> bool:
        return isinstance(self.plant, Opaque) and self.plant.random

    @property
    def noisy(self) -> bool:
        """Whether the question is one of probability. A proof treats noise as a disturbance."""
        tabular = isinstance(self.plant, Gym) and not self.grid.widths.any()
        return not self.proves and (tabular or any(isinstance(d, Noise) for d in self.disturbances))

    @property
    def by_chance(self) -> bool:
        """Whether a run that fails may be plain bad luck."""
        return self.noisy or self.random

    @property
    def proves(self) -> bool:
        """Whether the abstraction over-approximates the plant."""
        return not isinstance(self.abstraction, Sampled)

    @property
    def unsafe(self) -> Expr:
        """Where no run may ever be."""
        return (self.avoid.predicate if self.avoid else FALSE) | self.requirement.forbidden

    @property
    def checks_path(self) -> bool:
        """Whether the domain, `unsafe` and the path conditions are checked between samples."""
        return self.requirement.between_samples

    @property
    def shields(self) -> bool:
        """Whether the controller is also to serve as a shield."""
        stated = self.certify.shield if self.certify else None
        return self.endless if stated is None else stated

    def with_runs(self) -> Problem:
        """For work that neither proves nor reads a log, so that runs must carry its claim."""
        return replace(
            self, abstraction=self.sampling, certify=self.certify or Certify(), stated_holds=()
        )

    def facts(self) -> dict[str, Any]:
        """What every report says of the problem."""
        kind = type(self.plant).__name__
        if self.equations:
            kind = "Ode" if self.equations.is_ode else "Map"
        ranged = (d for d in self.disturbances if self.proves or not isinstance(d, Noise))
        return {
            "task": self.task_text,
            "endless": self.endless,
            "form": self.requirement.form,
            "errors": {axis.name: axis.error for axis in self.grid.axes if axis.error},
            "disturbances": {d.name: [d.low, d.high] for d in ranged},
            "start": self.start and self.start.text,
            "plant": kind,
            "period": self.period,
            "holds": list(self.holds),
            "random": self.random,
            "checked_between_samples": self.checks_path,
            "unchecked": self.requirement.unchecked,
            "cells": self.grid.size,
            "inputs": self.inputs.size,
            "epsilon": self.grid.precision,
        }
