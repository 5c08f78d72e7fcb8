"""A relation for each axis, from tables over only what that axis depends on."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bddabs.abstraction.ordering import clusters_of
from bddabs.abstraction.relation import Factor, Relation
from bddabs.abstraction.structure import Group, watched_axes
from bddabs.abstraction.tables import Range, Ranges, Rows, Table
from bddabs.core.resources import Resources
from bddabs.core.threads import in_order
from bddabs.language.problem import Problem
from bddabs.space.expressions import Expr
from bddabs.space.regions import Rounding
from bddabs.symbolic.engine import Set
from bddabs.symbolic.layout import Field, Role
from bddabs.symbolic.ranges import RangeRelation, by_value
from bddabs.symbolic.rounding import cells_of
from bddabs.symbolic.universe import Universe

_ROWS_AT_ONCE = 2**21


class FactoredRelation(Relation):
    """Collects the tables' ranges as BDDs: `add` each table, and then `finish`."""

    def __init__(self, problem: Problem, universe: Universe, resources: Resources) -> None:
        super().__init__(universe, len(problem.requirement.path_conditions))
        self.proves = problem.proves
        self.can_learn = not problem.proves
        self._problem = problem
        self._jobs = resources.jobs
        self._progress = resources.progress
        self._watched = watched_axes(problem)
        self._relations: dict[int, list[Set]] = {}  # laid out as `Ranges` is
        self._not_finite = universe.engine.false
        self._groups: list[Group] = []
        self._sizes: list[dict[int, Set]] = []  # for each group: its rows, by number of successors

    def add(self, group: Group, table: Table) -> None:
        engine = self.universe.engine
        builders = {k: RangeRelation(self.universe, k, k in group.shifted) for k in group.axes}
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
        firsts = range(0, group.rows, table.chunk)
        begin = 0
        jobs = self._jobs if table.thread_safe and len(firsts) > 1 else 1
        for first, (ranges, calls) in zip(firsts, in_order(job, firsts, jobs)):
            self.plant_calls += calls
            waiting.append(ranges)
            self._progress.advance(done := min(first + table.chunk, group.rows), group.rows)
            if done == group.rows or done - begin >= _ROWS_AT_ONCE:
                joined = {k: [_joined(p) for p in zip(*(w[k] for w in waiting))] for k in ranges}
                yield Rows(self._problem, group, np.arange(begin, done)), joined
                waiting, begin = [], done

    def _encode(self, builder: RangeRelation, rows: Rows, cells: Range) -> Set:
        if not cells.finite.all():
            self._not_finite |= self.universe.listed(rows.chosen(~cells.finite))
        if not (usable := cells.finite & cells.inside).any():
            return self.universe.engine.false
        return builder.between(rows.chosen(usable), cells.first[usable], cells.last[usable])

    def _note_sizes(self, rows: Rows, ranges: Ranges) -> None:
        shape = self._problem.grid.shape
        sizes = math.prod(
            np.minimum(end.last - end.first + 1, shape[k]) * (end.finite & end.inside)
            for k, (end, *_) in ranges.items()
        )
        for size, same in by_value(rows.indices, np.asarray(sizes)):
            self._sizes[-1][size] |= self.universe.listed(same)

    def count_transitions(self) -> int:
        """A pair has as many successors as the product of its groups' counts."""
        universe = self.universe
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
            size * universe.count(pairs & self.allowed, Role.STATE, Role.INPUT)
            for size, pairs in classes.items()
        )

    def finish(self) -> None:
        problem, universe, engine = self._problem, self.universe, self.universe.engine
        levels = {k: self._next_levels([k]) for k in self._relations}
        pairs = universe.cells & universe.valid(Role.INPUT)
        finite = pairs & ~self._not_finite
        ends = {k: relations[0] for k, relations in sorted(self._relations.items())}
        inside = finite & engine.intersection(engine.exists(levels[k], r) for k, r in ends.items())

        self.allowed = inside
        if problem.checks_path:
            for k, (_, *path) in self._relations.items():
                self.allowed &= engine.intersection(engine.exists(levels[k], r) for r in path)
            self.allowed &= ~self._passing(problem.unsafe)
            self.touching = [
                self._passing(~c) for c in problem.requirement.path_conditions.values()
            ]
        self.forbidden = {
            "left_domain": finite & ~inside,
            "hit_on_the_way": inside & ~self.allowed,
            "not_finite": pairs & ~finite,
        }
        self.factors = [
            Factor(engine.intersection(ends[k] for k in block), self._next_levels(block))
            for block in clusters_of(self._groups)
        ]

    def _next_levels(self, axes: Iterable[int]) -> list[int]:
        return self.universe.layout.levels(Field(Role.NEXT, k) for k in axes)

    def _passing(self, hazard: Expr) -> Set:
        """The pairs whose path may pass through a cell that `hazard` touches."""
        universe, engine = self.universe, self.universe.engine
        cells = cells_of(universe, hazard, Rounding.OUTWARD, self._problem.grid.exact)
        others = self._next_levels(k for k in self._relations if k not in self._watched)
        cells = engine.exists(others, universe.as_next(cells))
        if not self._watched:
            return cells
        passing = engine.false
        for segment in zip(*(self._relations[k][1:] for k in self._watched)):
            blocked = cells
            for k, swept in zip(self._watched, segment):
                blocked = engine.and_exists(self._next_levels([k]), swept, blocked)
            passing |= blocked
        return passing


def _joined(parts: Sequence[Range]) -> Range:
    return Range(*map(np.concatenate, zip(*parts)))
