"""What a spec states, once it has been checked."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from bddabs.errors import Place
from bddabs.space.expressions import FALSE, Expr
from bddabs.space.grid import Grid, Inputs
from bddabs.space.regions import Region


@dataclass(frozen=True)
class Source:
    """The text of a spec. Paths in it are relative to `folder`."""

    text: str
    name: str
    folder: Path


@dataclass(frozen=True)
class Ode:
    rates: tuple[Expr, ...]
    period: float
    steps: int | None


@dataclass(frozen=True)
class Map:
    updates: tuple[Expr, ...]


@dataclass(frozen=True)
class PythonFunction:
    path: Path
    name: str
    batched: bool
    place: Place


@dataclass(frozen=True)
class Sampled:
    mu: float = 0.1
    delta: float = 1e-6
    bound: str = "sequential"


@dataclass(frozen=True)
class Certify:
    risk: float = 1e-3
    delta: float = 1e-6
    horizon: int = 200


@dataclass(frozen=True)
class Reach:
    goal: Region
    deadline: int | None


@dataclass(frozen=True)
class Stay:
    region: Region


Task = Reach | Stay


@dataclass(frozen=True)
class Problem:
    source: Source
    grid: Grid
    inputs: Inputs
    plant: Ode | Map | PythonFunction
    task: Task
    task_text: str
    avoid: Region | None
    start: Region | None
    abstraction: Sampled
    certify: Certify
    at_samples: bool

    @property
    def unsafe(self) -> Expr:
        """Where no run may ever be."""
        unsafe = self.avoid.predicate if self.avoid else FALSE
        return unsafe | ~self.task.region.predicate if isinstance(self.task, Stay) else unsafe

    @property
    def checks_path(self) -> bool:
        """Whether the domain and `unsafe` are checked between samples too."""
        return isinstance(self.plant, Ode) and not self.at_samples
