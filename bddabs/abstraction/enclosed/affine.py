"""Tables for an ODE that is affine in some states, whose cells then need no integration."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from bddabs.abstraction.enclosed.boxes import first_boxes
from bddabs.abstraction.enclosed.enclosures import box_of
from bddabs.abstraction.enclosed.flows import PROBES, FlowTable, Integrator, Segment, hull_of
from bddabs.abstraction.structure import Group, sides_of
from bddabs.abstraction.tables import Rows
from bddabs.core.arrays import Floats, Ints
from bddabs.core.threads import in_order
from bddabs.language.problem import Equations, Problem
from bddabs.space.derivatives import derivatives
from bddabs.space.expressions import total, variables_in
from bddabs.symbolic.layout import Role

_WORTH_SPLITTING = 50_000  # rows, for the states in which the flow is affine to get none
_GAIN_STEPS = 256  # where they have few rows, as their error is multiplied by half a range
_ROUNDING = 1e-14  # of the greatest term in a sum


def affine_axes(problem: Problem, plant: Equations, group: Group) -> list[int]:
    """Of a large table: those that drive no others, and on which none of their slopes depend."""
    grid, rates = problem.grid, sides_of(problem, plant, group)
    slopes = {x: variables_in(*derivatives(list(rates.values()), x)) for x in rates}
    affine = {x for x in rates if x not in slopes[x]}
    while True:
        driving = affine & variables_in(*(rates[x] for x in rates if x not in affine))
        if not (unfit := driving or affine & set().union(*(slopes[x] for x in affine))):
            break
        affine -= unfit
    axes = [k for k in group.involved if grid.variables[k] in affine]
    saves_rows = group.rows > _WORTH_SPLITTING and set(axes) & set(group.states)
    return axes if saves_rows else []


class AffineFlowTable(FlowTable):
    """x = z + sum of s_j (x_j - c_j) over the affine states j. c_j is the middle of j's range, z
    is the flow from there, and s_j is the gain from x_j. Both are integrated only for each
    combination of the other states' cells."""

    chunk = 2**15

    def __init__(self, problem: Problem, plant: Equations, group: Group, affine: list[int]) -> None:
        axes = problem.grid.axes
        self._middles = {k: (axes[k].low + axes[k].high) / 2 * (k in group.states) for k in affine}
        sizes = dict(zip(group.fields, group.shape))
        kept = [f for f in group.fields if f.role is Role.INPUT or f.axis not in affine]
        states = tuple(k for k in group.states if k not in affine)
        self._rest = replace(group, states=states, shape=tuple(sizes[field] for field in kept))
        self._gain_group = replace(group, states=(), shape=group.shape[len(group.states) :])
        self._known: tuple[Floats, Floats] | None = None
        super().__init__(problem, plant, group)

    def _own_integrator(self) -> Integrator:
        problem = self._problem
        affine = [problem.grid.variables[k] for k in self._middles]
        slopes = [derivatives([self._rates[x] for x in affine], y) for y in affine]
        linear = {
            x: total(s * y for s, y in zip(row, affine)) for x, row in zip(affine, zip(*slopes))
        }
        disturbances = (*problem.disturbances, *self._group.far)
        if variables_in(*linear.values()) - {*affine, *problem.inputs.variables}:
            linear = self._rates | linear
            self._gain_group = self._rest
        self._linear = Integrator(problem, linear, disturbances, affine)
        return Integrator(problem, self._rates, disturbances, affine)

    @property
    def _integrated_rows(self) -> int:
        return self._rest.rows

    def _segments(self, rows: Rows, steps: int) -> Iterator[list[Segment]]:
        start = first_boxes(self._problem, rows)
        for k, middle in self._middles.items():
            ends = box_of(self._problem.grid.variables[k])
            start |= dict.fromkeys(ends, np.full(len(rows.numbers), middle))
        return self._integrator.segments(start, self._states, steps, self.segments)

    def _choose_steps(self) -> tuple[int, float]:
        steps, _ = super()._choose_steps()
        problem, group = self._problem, self._group
        rows = Rows(problem, group, np.random.default_rng(0).integers(group.rows, size=PROBES))
        own = np.arange(PROBES)
        flows, gains = self._flows(rows, steps), self._gains(rows, steps)
        first = next(self._expanded(rows, flows, own, gains, own))
        pitches = problem.grid.pitches[list(group.axes)]
        moved = [
            (np.ptp(s.path, axis=0) - np.ptp(s.end, axis=0)) / p for s, p in zip(first, pitches)
        ]
        return steps, float(np.max(moved, initial=0, where=np.isfinite(moved)))

    def _flows(self, rows: Rows, steps: int) -> Floats:
        """z by segment, axis, role, end and row."""
        return np.array(list(self._segments(rows, steps)))

    def _gains(self, rows: Rows, steps: int) -> Floats:
        """s by segment, axis, role, end, affine state and row."""
        variables, count = self._problem.grid.variables, len(rows.numbers)
        is_affine = [k in self._middles for k in self._group.axes]
        states = list(itertools.compress(self._states, is_affine))
        start, found = first_boxes(self._problem, rows), []
        for source in self._middles:
            for k in self._middles:
                start |= dict.fromkeys(box_of(variables[k]), np.full(count, float(k == source)))
            found.append(list(self._linear.segments(start, states, steps, self.segments)))
        own = np.moveaxis(np.array(found), 0, -2)
        gains = np.zeros((len(own), len(is_affine), *own.shape[2:]))
        gains[:, is_affine] = own
        return gains

    def prepare(self, jobs: int) -> None:
        def for_each_row(group: Group, method: Callable[[Rows, int], Floats], steps: int) -> Floats:
            def integrated(numbers: Ints) -> Floats:
                return method(Rows(self._problem, group, numbers), steps)

            chunks = np.array_split(np.arange(group.rows), -(-group.rows // FlowTable.chunk))
            return np.concatenate(list(in_order(integrated, chunks, jobs)), axis=-1)

        steps = self.steps if self._gain_group.states else max(self.steps, _GAIN_STEPS)
        self._known = (
            for_each_row(self._rest, self._flows, self.steps),
            for_each_row(self._gain_group, self._gains, steps),
        )

    def _filled(self, rows: Rows) -> Iterator[list[Segment]]:
        assert self._known
        flows, gains = self._known
        of_flows, of_gains = (_numbers_in(group, rows) for group in (self._rest, self._gain_group))
        return self._expanded(rows, flows, of_flows, gains, of_gains)

    def _expanded(
        self, rows: Rows, every_flow: Floats, rest: Ints, every_gain: Floats, places: Ints
    ) -> Iterator[list[Segment]]:
        """`rest` has each row's place among the flows, and `places` among the gains."""
        problem, start = self._problem, first_boxes(self._problem, rows)
        boxes = {x: np.array([start[end] for end in box_of(x)]) for x in self._rates}
        apart = [boxes[problem.grid.variables[k]] - middle for k, middle in self._middles.items()]
        time = (problem.period or 0.0) / self.segments * (1 + _ROUNDING)
        before = [boxes[x] for x in self._states]
        for flows, gains in zip(every_flow, every_gain):
            segments = []
            for k, begin, z, s in zip(self._group.axes, before, flows, gains):
                if k not in self._middles:
                    segments.append(Segment(*z.take(rest, axis=-1)))
                    continue
                end, speed = (
                    _combined(z[r].take(rest, axis=-1), s[r], places, apart) for r in (0, 2)
                )
                # The path is near both its ends, by as much as it can go against its course.
                reach = time * hull_of(speed, np.zeros((2, 1)))
                ahead, behind = begin + reach, end - reach[::-1]
                path = np.array([np.maximum(ahead[0], behind[0]), np.minimum(ahead[1], behind[1])])
                segments.append(Segment(end, _outward(path, np.abs(path)), speed))
            yield segments
            before = [segment.end for segment in segments]


def _numbers_in(group: Group, rows: Rows) -> Ints:
    if not group.shape:
        return np.zeros_like(rows.numbers)
    return np.ravel_multi_index([rows.indices[field] for field in group.fields], group.shape)


def _combined(z: Floats, gains: Floats, places: Ints, apart: Sequence[Floats]) -> Floats:
    """z plus each gain times its state's distance from the middle, as intervals."""
    sizes = np.abs(z)
    for gain, distance in zip(gains.swapaxes(0, 1), apart):
        if not gain.any():
            continue
        gain = gain[:, :1] if (gain == gain[:, :1]).all() else gain.take(places, axis=-1)
        low, high = gain[0] * distance, gain[1] * distance
        term = np.array([np.minimum(*np.minimum(low, high)), np.maximum(*np.maximum(low, high))])
        z, sizes = z + term, sizes + np.abs(term)
    return _outward(z, sizes)


def _outward(bounds: Floats, sizes: Floats) -> Floats:
    return bounds + np.array([[-_ROUNDING], [_ROUNDING]]) * sizes
