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
    UnitPoints,
    drawn_by_user,
    in_cell,
)
from bddabs.abstraction.sampled.records import FINISHED, Records
from bddabs.abstraction.sampled.stopping import StoppingRule
from bddabs.abstraction.sampled.tally import DRAWN, STOP, Tally, record_batch, sample_compiled
from bddabs.core.arrays import Floats, Ints
from bddabs.core.seeds import stream
from bddabs.kernels import native
from bddabs.kernels.program import Program
from bddabs.language.problem import Problem
from bddabs.plants.base import Plant, sources
from bddabs.plants.black_box.plant import BlackBox
from bddabs.plants.equations import FLAG, EquationPlant
from bddabs.space.expressions import Evaluator, variable

_BATCH = 2**16  # points in one call of a plant that is not compiled
_CHUNK_SECONDS = 0.3


class _Boxes(NamedTuple):
    corners: Floats
    widths: Floats
    shifts: Floats


class Sampler:
    def __init__(
        self,
        problem: Problem,
        plant: Plant,
        rule: StoppingRule,
        seed: np.random.SeedSequence,
        distribution: Distribution | None = None,
    ) -> None:
        self._problem = problem
        grid = problem.grid
        drawn = [*grid.variables, *(d.variable for d in problem.disturbances)]
        self._plant = plant
        self.rule = rule
        self._seed = seed
        self._distribution = distribution
        self._points = UnitPoints(len(drawn), seed)
        self._compiled = plant if isinstance(plant, EquationPlant) and not distribution else None
        if self._compiled:
            held = [variable(f"held {k}") for k in range(self._compiled.held.shape[1])]
            self._observe = Program([*drawn, FLAG, *held], {FLAG: outcome(grid)})
            self._kernel = native.kernel(sample_compiled)
        else:
            self._outcomes = Evaluator([*grid.variables, FLAG], [outcome(grid)])
            self._kernel = native.kernel(record_batch)

    def chunk(self, depth: int = FINISHED) -> int:
        """How many pairs to sample at once: enough to hide overheads, yet quick to interrupt."""
        points, plant = min(self.rule.fewest_points, depth), self._plant
        if self._compiled:
            return min(max(2**23 // (points * self._compiled.steps), 16), 8192)
        if not isinstance(plant, BlackBox) or self._distribution or self._problem.random:
            return max(2**16 // points, 1)  # fixed, since a chunk has one random stream
        calls = min(_CHUNK_SECONDS * plant.width / plant.seconds_per_call, 2**18)
        return min(math.ceil(calls / points), 8192)

    def sample(self, earlier: Records, depth: int = FINISHED) -> Records:
        """Go on with each pair from the point at which it stopped."""
        tally = Tally(earlier, self.rule, depth)
        cells, inputs = np.divmod(earlier.pairs, self._problem.inputs.size)
        boxes = _Boxes(*sources(self._problem, cells), self._points.shifts(cells, inputs))
        if self._compiled:
            self._in_kernel(self._compiled, tally, boxes, inputs)
            return tally.records(tally.rows[:, DRAWN] - earlier.drawn)
        rng = stream(self._seed, int(earlier.pairs[0]), depth)
        return tally.records(self._in_batches(tally, boxes, inputs, rng))

    @staticmethod
    def _rounds(tally: Tally) -> Iterator[tuple[int, Ints]]:
        """The earliest window of points that any pair still needs, and the pairs that do."""
        while len(pairs := tally.wanting()):
            windows = tally.rows[pairs, DRAWN] // WINDOW
            yield int(windows.min()), pairs[windows == windows.min()]

    def _in_kernel(self, plant: EquationPlant, tally: Tally, boxes: _Boxes, inputs: Ints) -> None:
        corners, shifts = boxes.corners.T.copy(), boxes.shifts.T.copy()
        blocks = plant.blocks(self._observe.rows)
        for window, pairs in self._rounds(tally):
            self._kernel(
                tally.rows, tally.plan, tally.memo, pairs, len(pairs),
                corners, shifts, boxes.widths,
                self._points.window(window), window * WINDOW, WINDOW,
                inputs, plant.held, plant.held.shape[1],
                plant.program.kernel, plant.program.constants, plant.steps, len(boxes.widths),
                *blocks, self._observe.kernel, self._observe.constants,
            )  # fmt: skip
            tally.make_room()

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
                    points = in_cell(
                        low, widths, unit, np.repeat(boxes.shifts[:, pairs], count, axis=1)
                    )
                after, hit = self._plant.step(points, np.repeat(inputs[pairs], count), rng)
                outcomes = self._outcomes(*after, hit)[0]
                batch = pairs, len(pairs), count.copy(), ends[1:], outcomes
                self._kernel(tally.rows, tally.plan, tally.memo, *batch)
                while tally.make_room():
                    self._kernel(tally.rows, tally.plan, tally.memo, *batch)
        return calls
