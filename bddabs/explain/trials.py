"""Experiments on a spec that has no controller, within a budget of time."""

from __future__ import annotations

import difflib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from bddabs.core.errors import BddabsError
from bddabs.core.progress import Progress
from bddabs.core.resources import Resources
from bddabs.language.problem import Problem, Source
from bddabs.language.reader import read_problem

Answer = TypeVar("Answer")
Solves = Callable[[Problem, Resources], bool]


@dataclass(frozen=True)
class Fix:
    """A change to the spec. `solves` is true only if it was tried, and gave a controller."""

    advice: str
    lines: list[str]  # that are new
    spec: str
    solves: bool


class _OutOfTime(Exception):
    pass


class _Timed(Progress):
    def __init__(self, seconds: float, shown: Progress) -> None:
        super().__init__()
        self._end, self._shown = time.perf_counter() + seconds, shown

    @property
    def left(self) -> float:
        """Compiling is free, so that what is found does not depend on the kernel cache."""
        return self._end + self.seconds.get("compile", 0) - time.perf_counter()

    def show(self, stage: str, done: int, total: int | None) -> None:
        self._shown.show("explain", done, total)
        if self.left < 0 and stage != "compile":
            raise _OutOfTime


class Trials:
    def __init__(
        self, problem: Problem, solves: Solves, resources: Resources, seconds: float
    ) -> None:
        self._problem = problem
        self._solves = solves
        spent = resources.progress.seconds
        self._first_attempt = spent.get("abstract", 0) + spent.get("encode", 0)
        self._clock = _Timed(seconds, resources.progress)
        store = None if problem.equations else resources.store  # kept only if they are dear
        self._resources = replace(resources, progress=self._clock, store=store)
        self.cut_short = False

    def run(self, experiment: Callable[[Resources], Answer]) -> Answer | None:
        """None if it takes too long or fails."""
        try:
            with self._resources.memory_limit(), self._clock.stage("explain"):
                return experiment(self._resources)
        except _OutOfTime:
            self.cut_short = True
        except BddabsError:  # as when the plant refuses a stronger input
            pass
        return None

    def solves(self, source: Source) -> bool:
        def experiment(resources: Resources) -> bool:
            variant = read_problem(source)
            if self._first_attempt * variant.pairs / self._problem.pairs > self._clock.left:
                raise _OutOfTime
            return self._solves(variant, resources)

        return source != self._problem.source and bool(self.run(experiment))

    def first_that_solves(self, candidates: Iterable[tuple[str, Source]]) -> Fix | None:
        found = ((advice, source) for advice, source in candidates if self.solves(source))
        return next((self.fix(*candidate, solves=True) for candidate in found), None)

    def fix(self, advice: str, source: Source, *, solves: bool) -> Fix:
        old, new = self._problem.source.text.split("\n"), source.text.split("\n")
        changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
        lines = [line.strip() for tag, _, _, i, j in changes if tag != "equal" for line in new[i:j]]
        return Fix(advice, lines, source.text, solves)
