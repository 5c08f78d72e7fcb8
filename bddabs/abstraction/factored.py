"""A relation for each hold, from tables over only what each axis depends on."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from bddabs.abstraction.relation import Relation, Watched
from bddabs.abstraction.structure import Group, watched_axes
from bddabs.abstraction.successors import axis_table, boxes_of
from bddabs.abstraction.successors.base import AxisTable, Boxes
from bddabs.abstraction.tables import Range, Ranges, Rows, Table, combined
from bddabs.core.resources import Resources
from bddabs.core.threads import in_order
from bddabs.language.problem import Problem
from bddabs.space.regions import Rounding
from bddabs.symbolic.bits.engine import BitEngine
from bddabs.symbolic.engine import BddEngine, Set
from bddabs.symbolic.layout import Role
from bddabs.symbolic.rounding import cells_of
from bddabs.symbolic.universe import Universe


class Factoring:
    """Collects the tables' ranges: `add` each table, and then ask for the `relation`."""

    def __init__(self, problem: Problem, universe: Universe, resources: Resources) -> None:
        self._problem = problem
        self._universe = universe
        self._jobs = resources.jobs
        self._progress = resources.progress
        self._watched = watched_axes(problem)
        self._calls = 0
        periods = range(problem.holds[-1])
        self._ends: list[dict[int, list[AxisTable]]] = [{} for _ in periods]
        self._paths: list[dict[int, list[AxisTable]]] = [{} for _ in periods]

    def add(self, group: Group, table: Table) -> None:
        for rows, periods in self._filled(group, table):
            with self._progress.stage("encode"):
                self._encode(group, rows, periods)

    def _encode(self, group: Group, rows: Rows, periods: Sequence[Ranges]) -> None:
        for period, ranges in enumerate(periods):
            for k, (ends, path) in ranges.items():
                if path and k not in self._watched:  # only the domain limits it
                    path = [functools.reduce(Range.hull, path)]
                is_end = period + 1 in self._problem.holds
                self._note(self._ends[period], group, k, rows, ends, is_end)
                self._note(self._paths[period], group, k, rows, path, False)

    def _note(
        self,
        tables: dict[int, list[AxisTable]],
        group: Group,
        axis: int,
        rows: Rows,
        ranges: Sequence[Range],
        is_end: bool,
    ) -> None:
        if axis not in tables:
            tables[axis] = [axis_table(self._universe, group, axis, is_end=is_end) for _ in ranges]
        for table, cells in zip(tables[axis], ranges):
            table.add(rows, cells)

    def _filled(self, group: Group, table: Table) -> Iterator[tuple[Rows, list[Ranges]]]:
        """The table in parts that are large enough to encode well, and of bounded size."""

        def job(first: int) -> tuple[list[Ranges], int]:
            numbers = np.arange(first, min(first + table.chunk, group.rows))
            return table.fill(Rows(self._problem, group, numbers))

        table.prepare(self._jobs)
        waiting: list[list[Ranges]] = []
        firsts, begin = range(0, group.rows, table.chunk), 0
        jobs = self._jobs if table.thread_safe and len(firsts) > 1 else 1
        for first, (periods, calls) in zip(firsts, in_order(job, firsts, jobs)):
            self._calls += calls
            waiting.append(periods)
            self._progress.advance(done := min(first + table.chunk, group.rows), group.rows)
            if done == group.rows or (done - begin) * len(periods) >= self._rows_at_once:
                rows = Rows(self._problem, group, np.arange(begin, done))
                yield rows, combined(waiting, _joined) if len(waiting) > 1 else periods
                waiting, begin = [], done

    @property
    def _rows_at_once(self) -> int:
        return 2**21 if isinstance(self._universe.engine, BddEngine) else 1

    def relation(self, watched: Watched | None) -> Relation:
        """A longer hold is allowed where all that the shorter ones pass through is."""
        problem, universe, engine = self._problem, self._universe, self._universe.engine
        if isinstance(engine, BitEngine) and engine.preferred is not None:
            from bddabs.abstraction.implicit import ImplicitRelation

            return ImplicitRelation(universe, engine, self._ends[0], self._calls)
        pairs = universe.cells & universe.valid(Role.INPUT)
        hazards = [problem.unsafe, *(~c for c in problem.requirement.path_conditions.values())]
        clear = [
            universe.cells & ~cells_of(universe, hazard, Rounding.OUTWARD, problem.grid.exact)
            for hazard in (hazards if problem.checks_path else ())
        ]
        not_finite, keeping = engine.false, [engine.true] * len(hazards)
        inside_literals: dict[str, Set] = defaultdict(lambda: engine.true)
        relations: list[Relation] = []
        for period, (ends, paths) in enumerate(zip(self._ends, self._paths), start=1):
            self._progress.advance(period, len(self._ends))
            for tables in (*ends.values(), *paths.values()):
                not_finite |= engine.union(table.not_finite for table in tables)
            for segment in self._segments(paths) if clear else ():
                keeping = [k & segment.keeping(c, self._watched) for k, c in zip(keeping, clear)]
            boxes = boxes_of(universe, ends)
            if period in problem.holds:
                relation = Relation(boxes, len(hazards) - 1, period)
                inside = boxes.keeping(universe.cells, ())
                relation.allowed = inside & keeping[0]
                relation.touching = [~kept for kept in keeping[1:]]
                relation.straying = {name: ~kept for name, kept in inside_literals.items()}
                if not relations:
                    relation.forbidden = {
                        "left_domain": pairs & ~not_finite & ~inside,
                        "hit_on_the_way": ~not_finite & inside & ~keeping[0],
                        "not_finite": pairs & not_finite,
                    }
                relations.append(relation)
            if watched and period < len(self._ends):
                keeping[0] &= boxes.keeping(watched.safe, watched.axes)
                for name, cells in watched.literals.items():
                    inside_literals[name] &= boxes.keeping(cells, watched.axes)
        first = relations[0]
        first.longer = relations[1:]
        first.proves, first.can_learn = problem.proves, not problem.proves
        first.plant_calls = self._calls
        return first

    def _segments(self, paths: dict[int, list[AxisTable]]) -> Iterator[Boxes]:
        """An axis with one range has it for every segment."""
        for number in range(max(map(len, paths.values()))):
            tables = {k: [own[number % len(own)]] for k, own in paths.items()}
            yield boxes_of(self._universe, tables)


def _joined(parts: Sequence[Range]) -> Range:
    return Range(*map(np.concatenate, zip(*parts)))
