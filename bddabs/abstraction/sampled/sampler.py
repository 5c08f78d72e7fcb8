"""Sampling pairs of cell and input until the stopping rule is met, a chunk at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bddabs.abstraction.sampled.outcomes import outcome
from bddabs.abstraction.sampled.points import (
    WINDOW,
    Distribution,
    ExtremePoints,
    UnitPoints,
    drawn_by_user,
    in_cell,
)
from bddabs.abstraction.sampled.records import FINISHED, Records
from bddabs.abstraction.sampled.stopping import StoppingRule, exactly
from bddabs.abstraction.sampled.tally import (
    DRAWN,
    FOUND,
    STOP,
    Outcomes,
    Points,
    Tally,
    record_batch,
    sample_compiled,
)
from bddabs.core.arrays import Floats, Ints
from bddabs.core.seeds import stream
from bddabs.kernels import native
from bddabs.kernels.assembly import LANES
from bddabs.kernels.blocks import CLEAR, Mover
from bddabs.kernels.program import Program, new_block
from bddabs.plants.base import Plant, sources
from bddabs.plants.paths import FLAG, flags_of
from bddabs.space.expressions import Evaluator, total, variable, where

_BATCH = 2**16  # points in one call of a plant that is not compiled
_CHUNK_SECONDS = 0.3
_MANY_SUCCESSORS = 256


class _Boxes(NamedTuple):
    corners: Floats
    widths: Floats
    shifts: Floats


class Sampler:
    def __init__(
        self,
        plant: Plant,
        rule: StoppingRule,
        seed: np.random.SeedSequence,
        distribution: Distribution | None = None,
        points: UnitPoints | None = None,
    ) -> None:
        self._plant = plant
        self._problem = problem = plant.problem
        self.rule = rule
        self._seed = seed
        self._distribution = distribution
        drawn = [*problem.grid.variables, *(d.variable for d in problem.disturbances)]
        self._points = points or UnitPoints(len(drawn), seed)
        self._mover = None if distribution else plant.compiled()
        if self._mover:
            flags = flags_of(problem)
            touched = total(where(flag > CLEAR, 2**j, 0) for j, flag in enumerate(flags[1:]))
            held = [variable(f"held {k}") for k in range(self._mover.held_rows)]
            self._observe = Program([*drawn, *flags, *held], {FLAG: outcome(plant, touched)})
            self._kernel = native.kernel(sample_compiled)
        else:
            given = [*problem.grid.variables, FLAG, touched := variable("touched on the way")]
            self._outcomes = Evaluator(given, [outcome(plant, touched)])
            self._kernel = native.kernel(record_batch)

    def chunk(self, depth: int = FINISHED) -> int:
        """How many pairs to sample at once: enough to hide overheads, yet quick to interrupt."""
        points = min(self.rule.fewest_points, depth)
        if self._mover:
            return min(max(2**23 // (points * self._mover.steps), 16), 8192)
        if not self._plant.is_dear or self._distribution or self._problem.random:
            return max(2**16 // points, 1)  # fixed, since a chunk has one random stream
        calls = min(self._plant.calls_in(_CHUNK_SECONDS), 2**18)
        return min(math.ceil(calls / points), 8192)

    def sample(self, earlier: Records, depth: int = FINISHED) -> Records:
        """Go on with each pair from the point at which it stopped."""
        tally = Tally(earlier, self.rule, depth)
        cells, inputs = np.divmod(earlier.pairs, self._problem.inputs.size)
        boxes = _Boxes(*sources(self._problem, cells), self._points.shifts(cells, inputs))
        if self._mover:
            self._in_kernel(self._mover, tally, boxes, inputs)
            return tally.records(tally.rows[:, DRAWN] - earlier.drawn)
        rng = stream(self._seed, int(earlier.pairs[0]), depth)
        return tally.records(self._in_batches(tally, boxes, inputs, rng))

    def _make_room(self, tally: Tally) -> bool:
        """The pair with the most successors goes ahead alone, so that a refusal comes early."""
        if not tally.make_room():
            return False
        if len(tally.rows) > 1 and tally.rows[:, FOUND].max() >= _MANY_SUCCESSORS:
            self.sample(Records.blank(tally.pairs[[tally.rows[:, FOUND].argmax()]]), tally.depth)
        return True

    @staticmethod
    def _rounds(tally: Tally) -> Iterator[tuple[int, Ints]]:
        """The earliest window of points that any pair still needs, and the pairs that do."""
        while len(pairs := tally.wanting()):
            windows = tally.rows[pairs, DRAWN] // WINDOW
            yield int(windows.min()), pairs[windows == windows.min()]

    def _in_kernel(self, shared: Mover, tally: Tally, boxes: _Boxes, inputs: Ints) -> None:
        own = boxes.corners.T.copy(), boxes.shifts.T.copy(), boxes.widths, inputs
        block = new_block(max(shared.program.rows, self._observe.rows))
        mover = shared._replace(block=block, spare=new_block(len(shared.spare) // LANES))
        for window, pairs in self._rounds(tally):
            points = Points(self._points.window(window), window * WINDOW, WINDOW, *own)
            self._kernel(tally.sheet, pairs, len(pairs), points, mover, self._observe)
            self._make_room(tally)

    def _in_batches(
        self, tally: Tally, boxes: _Boxes, inputs: Ints, rng: np.random.Generator
    ) -> Ints:
        calls, widths = np.zeros_like(inputs), boxes.widths[:, None]
        for window, pending in self._rounds(tally):
            first = tally.rows[pending, DRAWN] - window * WINDOW
            stops = np.minimum(tally.rows[pending, STOP], tally.depth)
            counts = np.minimum(stops - window * WINDOW, WINDOW) - first
            calls[pending] += counts
            cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _BATCH)) + 1
            for start, stop in itertools.pairwise([0, *cuts, len(pending)]):
                pairs, count = pending[start:stop], counts[start:stop]
                ends = np.concatenate([[0], np.cumsum(count)])
                low = np.repeat(boxes.corners[:, pairs], count, axis=1)
                if self._distribution:
                    points = drawn_by_user(self._distribution, rng, low, low + widths)
                else:
                    numbers = np.arange(ends[-1]) + np.repeat(first[start:stop] - ends[:-1], count)
                    unit = self._points.window(window).take(numbers, axis=1)
                    shifts = np.repeat(boxes.shifts[:, pairs], count, axis=1)
                    points = in_cell(low, widths, unit, shifts)
                moved = self._plant.step(points, np.repeat(inputs[pairs], count), rng)
                (values,) = self._outcomes(*moved.states, moved.unsafe, moved.touched)
                batch = pairs, len(pairs), Outcomes(values, count.copy(), ends[1:])
                self._kernel(tally.sheet, *batch)
                while self._make_room(tally):
                    self._kernel(tally.sheet, *batch)
        return calls


def extreme_sampler(plant: Plant, seed: np.random.SeedSequence) -> Sampler | None:
    """For the points that never count toward the stopping rule, if the problem has any."""
    points = ExtremePoints(plant, seed)
    return Sampler(plant, exactly(points.count), seed, points=points) if points.count else None
