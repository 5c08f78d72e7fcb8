"""A relation for each axis, from tables over only what that axis depends on."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bddabs.abstraction.ordering import clusters_of
from bddabs.abstraction.relation import Abstraction, Factor
from bddabs.abstraction.structure import Group
from bddabs.abstraction.tables import Range, Ranges, Rows, Table
from bddabs.core.progress import Progress
from bddabs.core.threads import in_order
from bddabs.language.problem import Problem
from bddabs.space.expressions import variables_in
from bddabs.space.regions import Rounding
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.ranges import RangeRelation, by_value
from bddabs.symbolic.rounding import cells_of
from bddabs.symbolic.universe import Universe

_ROWS_AT_ONCE = 2**21


class Factors:
    """Collects the tables' ranges as BDDs."""

    def __init__(self, problem: Problem, universe: Universe, jobs: int, progress: Progress) -> None:
        self._problem, self._universe = problem, universe
        self._jobs, self._progress = jobs, progress
        watched = variables_in(problem.unsafe)
        self._watched = {k for k, x in enumerate(problem.grid.variables) if x in watched}
        self._relations: dict[int, list[Set]] = {}  # laid out as `Ranges` is
        self._not_finite = universe.engine.false
        self._groups: list[Group] = []
        self._sizes: list[dict[int, Set]] = []  # for each group: its rows, by number of successors
        self._plant_calls = 0

    def add(self, group: Group, table: Table) -> None:
        engine = self._universe.engine
        builders = {k: RangeRelation(self._universe, k, k in group.shifted) for k in group.axes}
        self._groups.append(group)
        self._sizes.append(defaultdict(lambda: engine.false))
        for rows, ranges in self._filled(group, table):
            with self._progress.stage("encode"):
                self._note_sizes(rows, ranges)
                for k, (end, *path) in ranges.items():
                    if path and k not in self._watched:  # only the domain limits it
                        path = [functools.reduce(Range.hull, path)]
                    parts = [self._encode(builders[k], rows, cells) for cells in (end, *path)]
                    earlier = self._relations.get(k, [engine.false] * len(parts))
                    self._relations[k] = [old | new for old, new in zip(earlier, parts)]
                    engine.tidy()

    def _filled(self, group: Group, table: Table) -> Iterator[tuple[Rows, Ranges]]:
        """The table in parts that are large enough to encode well, and of bounded size."""

        def job(first: int) -> tuple[Ranges, int]:
            numbers = np.arange(first, min(first + table.chunk, group.rows))
            return table.fill(Rows(self._problem, group, numbers))

        waiting: list[Ranges] = []
        firsts, begin = range(0, group.rows, table.chunk), 0
        jobs = self._jobs if table.thread_safe and len(firsts) > 1 else 1
        for first, (ranges, calls) in zip(firsts, in_order(job, firsts, jobs)):
            self._plant_calls += calls
            waiting.append(ranges)
            self._progress.advance(done := min(first + table.chunk, group.rows), group.rows)
            if done == group.rows or done - begin >= _ROWS_AT_ONCE:
                joined = {k: [_joined(p) for p in zip(*(w[k] for w in waiting))] for k in ranges}
                yield Rows(self._problem, group, np.arange(begin, done)), joined
                waiting, begin = [], done

    def _encode(self, builder: RangeRelation, rows: Rows, cells: Range) -> Set:
        if not cells.finite.all():
            self._not_finite |= self._universe.listed(rows.chosen(~cells.finite))
        if not (usable := cells.finite & cells.inside).any():
            return self._universe.engine.false
        return builder.between(rows.chosen(usable), cells.first[usable], cells.last[usable])

    def _note_sizes(self, rows: Rows, ranges: Ranges) -> None:
        shape = self._problem.grid.shape
        sizes = math.prod(
            np.minimum(end.last - end.first + 1, shape[k]) * (end.finite & end.inside)
            for k, (end, *_) in ranges.items()
        )
        for size, same in by_value(rows.indices, np.asarray(sizes)):
            self._sizes[-1][size] |= self._universe.listed(same)

    def _transitions(self, allowed: Set) -> int:
        """A pair has as many successors as the product of its groups' counts."""
        universe = self._universe
        classes = {1: universe.engine.true}
        for sizes in self._sizes:
            merged: dict[int, Set] = defaultdict(lambda: universe.engine.false)
            for (a, these), (b, those) in itertools.product(classes.items(), sizes.items()):
                merged[a * b] |= these & those
            classes = {
                size: pairs
                for size, pairs in merged.items()
                if size and pairs != universe.engine.false
            }
        return sum(
            size * universe.count(pairs & allowed, Role.STATE, Role.INPUT)
            for size, pairs in classes.items()
        )

    def abstraction(self, facts: dict[str, Any]) -> Abstraction:
        universe, engine, layout = self._universe, self._universe.engine, self._universe.layout
        levels = {k: layout.levels([Field(Role.NEXT, k)]) for k in self._relations}
        pairs = universe.cells & universe.valid(Role.INPUT)
        finite = pairs & ~self._not_finite
        ends = {k: relations[0] for k, relations in sorted(self._relations.items())}
        inside = finite & engine.intersection(engine.exists(levels[k], r) for k, r in ends.items())

        allowed = inside
        if self._problem.checks_path:
            for k, (_, *path) in self._relations.items():
                allowed &= engine.intersection(engine.exists(levels[k], r) for r in path)
            exact = self._problem.grid.exact
            hazard = cells_of(universe, self._problem.unsafe, Rounding.OUTWARD, exact)
            others = [level for k in levels if k not in self._watched for level in levels[k]]
            hazard = engine.exists(others, universe.as_next(hazard))
            for segment in zip(*(self._relations[k][1:] for k in sorted(self._watched))):
                blocked = hazard
                for k, swept in zip(sorted(self._watched), segment):
                    blocked = engine.and_exists(levels[k], swept, blocked)
                allowed &= ~blocked

        forbidden = {
            "left_domain": finite & ~inside,
            "hit_on_the_way": inside & ~allowed,
            "not_finite": pairs & ~finite,
        }
        factors = [
            Factor(
                engine.intersection(ends[k] for k in block),
                sorted(n for k in block for n in levels[k]),
            )
            for block in clusters_of(self._groups)
        ]
        return Abstraction(
            factors, allowed, forbidden, self._transitions(allowed), self._plant_calls, facts
        )


def _joined(parts: Sequence[Range]) -> Range:
    return Range(*map(np.concatenate, zip(*parts)))
