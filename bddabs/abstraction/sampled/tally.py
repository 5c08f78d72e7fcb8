"""What the points of a chunk of pairs have shown so far, and the kernels that add to it.

An outcome names the cells that a point reached, or is a negative reason to forbid the pair.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bddabs.abstraction.sampled.points import in_cell
from bddabs.abstraction.sampled.records import Records
from bddabs.abstraction.sampled.stopping import StoppingRule
from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints
from bddabs.kernels.assembly import LANES
from bddabs.kernels.blocks import Mover, fill, move
from bddabs.kernels.program import Program

LEFT_DOMAIN, HIT_ON_THE_WAY, NOT_FINITE = -1, -2, -3

# The columns of a pair's row: points drawn, points at which it may stop, the gravest reason to
# forbid it (or 0), the number of its distinct outcomes, and then those outcomes.
DRAWN, STOP, REASON, FOUND, OUTCOMES = range(5)

_MEMO_BITS = 10
_EMPTY = 0.5  # no outcome has this value


class Sheet(NamedTuple):
    """A tally, for kernels."""

    rows: Ints  # (pairs, width)
    width: int
    quiet: Ints  # as in `StoppingRule`
    gives_up: bool
    depth: int
    memo: Floats  # some outcomes that the present pair has had


class Outcomes(NamedTuple):
    """The k-th pair takes what it can of the `left[k]` values before `ends[k]`."""

    values: Floats
    left: Ints
    ends: Ints


class Points(NamedTuple):
    """A window of the points that all pairs share, and each pair's own way to use it."""

    unit: Floats  # (states, size + LANES), in [0, 1)
    first: int
    size: int
    corners: Floats  # (pairs, states)
    shifts: Floats  # (pairs, states)
    widths: Floats
    inputs: Ints


class Tally:
    def __init__(self, earlier: Records, rule: StoppingRule, depth: int) -> None:
        """Go on from `earlier`, until each pair is finished or has had `depth` points."""
        self.pairs = earlier.pairs
        self._rule = rule
        self.depth = depth
        room = 1 << max(int(earlier.found.max(initial=0)).bit_length(), 4)
        self.rows = np.zeros((len(earlier.pairs), OUTCOMES + room), np.int64)
        self.rows[:, DRAWN] = earlier.drawn
        self.rows[:, FOUND] = earlier.found
        self.rows[:, STOP] = np.maximum(earlier.stop, rule.least)
        self.rows[:, OUTCOMES:][np.arange(room) < earlier.found[:, None]] = earlier.outcomes
        self._memo = np.full(1 << _MEMO_BITS, _EMPTY)

    @property
    def sheet(self) -> Sheet:
        rule = self._rule
        return Sheet(
            self.rows, self.rows.shape[1], rule.quiet, rule.gives_up, self.depth, self._memo
        )

    def wanting(self) -> Ints:
        return np.flatnonzero(self.rows[:, DRAWN] < np.minimum(self.rows[:, STOP], self.depth))

    def make_room(self) -> bool:
        """Widen the rows if a pair has filled its own, and say whether one had."""
        room = self.rows.shape[1] - OUTCOMES
        if self.rows[:, FOUND].max() < room:
            return False
        limits.require(
            room + 1,
            limits.SUCCESSORS,
            "successors or more for one cell and input",
            "Shorten the period, or use larger cells.",
        )
        self.rows = np.pad(self.rows, ((0, 0), (0, room)))
        return True

    def records(self, calls: Ints) -> Records:
        drawn, stop, reasons, found = self.rows[:, :OUTCOMES].T.copy()
        found[reasons < 0] = 0
        table = self.rows[:, OUTCOMES : OUTCOMES + found.max(initial=0)]
        outcomes = table[np.arange(table.shape[1]) < found[:, None]]
        return Records(self.pairs, drawn, stop, calls, reasons, found, outcomes)


def _slot(outcome: float) -> int:
    return (int(outcome) * 0x2545F4914F6CDD1D >> (64 - _MEMO_BITS)) & ((1 << _MEMO_BITS) - 1)


def _wants_points(sheet: Sheet, row: int) -> bool:
    has_room = OUTCOMES + sheet.rows[row + FOUND] < sheet.width
    return has_room and sheet.rows[row + DRAWN] < min(sheet.rows[row + STOP], sheet.depth)


def _record(sheet: Sheet, row: int, outcomes: Floats, first: int, count: int) -> None:
    """Take a pair's next outcomes for as long as it wants them."""
    rows, memo = sheet.rows, sheet.memo
    base = rows[row + DRAWN]
    count = min(count, sheet.depth - base)
    for i in range(count):
        outcome = outcomes[first + i]
        if memo[_slot(outcome)] == outcome:
            continue
        if base + i >= rows[row + STOP]:
            break
        memo[_slot(outcome)] = outcome
        found = rows[row + FOUND]
        rows[row + OUTCOMES + found] = outcome
        k = 0
        while rows[row + OUTCOMES + k] != int(outcome):
            k += 1
        if k < found:
            continue
        rows[row + FOUND] = found + 1
        rows[row + REASON] = min(rows[row + REASON], int(outcome))
        quiet_until = base + i + 1 + sheet.quiet[found + 1]
        rows[row + STOP] = max(rows[row + STOP], quiet_until)
        if outcome < 0 and sheet.gives_up:
            rows[row + STOP] = base + i + 1
        if OUTCOMES + found + 1 == sheet.width:
            count = i + 1
            break
    rows[row + DRAWN] = min(base + count, rows[row + STOP])


def _forget(sheet: Sheet, row: int) -> None:
    for k in range(sheet.rows[row + FOUND]):
        sheet.memo[_slot(sheet.rows[row + OUTCOMES + k])] = _EMPTY


def record_batch(sheet: Sheet, pairs: Ints, count: int, outcomes: Outcomes) -> None:
    for k in range(count):
        row = pairs[k] * sheet.width
        if _wants_points(sheet, row):
            drawn, left = sheet.rows[row + DRAWN], outcomes.left[k]
            _record(sheet, row, outcomes.values, outcomes.ends[k] - left, left)
            _forget(sheet, row)
            outcomes.left[k] -= sheet.rows[row + DRAWN] - drawn


def sample_compiled(
    sheet: Sheet, pairs: Ints, count: int, points: Points, mover: Mover, observe: Program
) -> None:
    """Draw, move and record block after block, until each pair is done or has used the window."""
    block, states, past = mover.block, mover.states, points.first + points.size
    for k in range(count):
        pair = pairs[k]
        row = pair * sheet.width
        for column in range(mover.held_rows):
            held = mover.held[points.inputs[pair] * mover.held_rows + column]
            fill(block, (states + mover.flags + column) * LANES, held)
        while _wants_points(sheet, row) and sheet.rows[row + DRAWN] < past:
            used = sheet.rows[row + DRAWN] - points.first
            for axis in range(states):
                corner = points.corners[pair * states + axis]
                shift = points.shifts[pair * states + axis]
                width = points.widths[axis]
                source = axis * (points.size + LANES) + used
                for i in range(LANES):
                    block[axis * LANES + i] = in_cell(corner, width, points.unit[source + i], shift)
            move(mover, True)
            observe.kernel(block, observe.constants, 1)
            _record(sheet, row, block, states * LANES, min(LANES, points.size - used))
        _forget(sheet, row)
