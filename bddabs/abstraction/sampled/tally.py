"""What the points of a chunk of pairs have shown so far, and the kernels that add to it.

An outcome names the cells that a point reached, or is a negative reason to forbid the pair.
"""

from __future__ import annotations

import numpy as np

from bddabs.abstraction.sampled.points import in_cell
from bddabs.abstraction.sampled.records import Records
from bddabs.abstraction.sampled.stopping import StoppingRule
from bddabs.core import limits
from bddabs.core.arrays import Floats, Ints
from bddabs.kernels.blocks import fill, move
from bddabs.kernels.native import Routine
from bddabs.kernels.trigonometry import LANES

LEFT_DOMAIN, HIT_ON_THE_WAY, NOT_FINITE = -1, -2, -3

# The columns of a pair's row: points drawn, points at which it may stop, the gravest reason to
# forbid it (or 0), the number of its distinct outcomes, and then those outcomes.
DRAWN, STOP, REASON, FOUND, OUTCOMES = range(5)
# The entries of `plan`, before the rule's `quiet`.
_WIDTH, _GIVES_UP, _DEPTH, _QUIET = range(4)

_MEMO_BITS = 10
_EMPTY = 0.5  # no outcome has this value


class Tally:
    def __init__(self, earlier: Records, rule: StoppingRule, depth: int) -> None:
        """Go on from `earlier`, until each pair is finished or has had `depth` points."""
        self._pairs, self.depth = earlier.pairs, depth
        room = 1 << max(int(earlier.found.max(initial=0)).bit_length(), 4)
        self.rows = np.zeros((len(earlier.pairs), OUTCOMES + room), np.int64)
        self.rows[:, DRAWN], self.rows[:, FOUND] = earlier.drawn, earlier.found
        self.rows[:, STOP] = np.maximum(earlier.stop, rule.least)
        self.rows[:, OUTCOMES:][np.arange(room) < earlier.found[:, None]] = earlier.outcomes
        self.plan = np.concatenate([[self.rows.shape[1], rule.gives_up, depth], rule.quiet])
        self.memo = np.full(1 << _MEMO_BITS, _EMPTY)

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
        self.plan[_WIDTH] += room
        return True

    def records(self, calls: Ints) -> Records:
        drawn, stop, reasons, found = self.rows[:, :OUTCOMES].T.copy()
        found[reasons < 0] = 0
        table = self.rows[:, OUTCOMES : OUTCOMES + found.max(initial=0)]
        outcomes = table[np.arange(table.shape[1]) < found[:, None]]
        return Records(self._pairs, drawn, stop, calls, reasons, found, outcomes)


def _slot(outcome: float) -> int:
    return (int(outcome) * 0x2545F4914F6CDD1D >> (64 - _MEMO_BITS)) & ((1 << _MEMO_BITS) - 1)


def _wants_points(rows: Ints, row: int, plan: Ints) -> bool:
    has_room = OUTCOMES + rows[row + FOUND] < plan[_WIDTH]
    return has_room and rows[row + DRAWN] < min(rows[row + STOP], plan[_DEPTH])


def _record(
    rows: Ints, row: int, plan: Ints, memo: Floats, outcomes: Floats, first: int, count: int
) -> None:
    """Take a pair's next outcomes for as long as it wants them. `memo` holds some that it has."""
    base = rows[row + DRAWN]
    count = min(count, plan[_DEPTH] - base)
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
        quiet_until = base + i + 1 + plan[_QUIET + found + 1]
        rows[row + STOP] = max(rows[row + STOP], quiet_until)
        if outcome < 0 and plan[_GIVES_UP]:
            rows[row + STOP] = base + i + 1
        if OUTCOMES + found + 1 == plan[_WIDTH]:
            count = i + 1
            break
    rows[row + DRAWN] = min(base + count, rows[row + STOP])


def _forget(rows: Ints, row: int, memo: Floats) -> None:
    for k in range(rows[row + FOUND]):
        memo[_slot(rows[row + OUTCOMES + k])] = _EMPTY


def record_batch(
    rows: Ints, plan: Ints, memo: Floats, pairs: Ints, count: int, left: Ints, ends: Ints,
    outcomes: Floats,
) -> None:  # fmt: skip
    """Pair `pairs[k]` takes what it can of the `left[k]` outcomes before `ends[k]`."""
    for k in range(count):
        row = pairs[k] * plan[_WIDTH]
        if _wants_points(rows, row, plan):
            drawn = rows[row + DRAWN]
            _record(rows, row, plan, memo, outcomes, ends[k] - left[k], left[k])
            _forget(rows, row, memo)
            left[k] -= rows[row + DRAWN] - drawn


def sample_compiled(
    rows: Ints, plan: Ints, memo: Floats, pairs: Ints, count: int,
    corners: Floats, shifts: Floats, widths: Floats, unit: Floats, window_start: int, window: int,
    inputs: Ints, held: Floats, held_rows: int,
    flow: Routine, constants: Floats, steps: int, states: int, block: Floats, spare: Floats,
    observe: Routine, observe_constants: Floats,
) -> None:  # fmt: skip
    """Draw, move and record block after block, until each pair is done or has used the window.

    `unit` has a row of `window + LANES` points in [0, 1) for each state.
    """
    for k in range(count):
        pair = pairs[k]
        row = pair * plan[_WIDTH]
        for column in range(held_rows):
            fill(block, (states + 1 + column) * LANES, held[inputs[pair] * held_rows + column])
        while _wants_points(rows, row, plan) and rows[row + DRAWN] < window_start + window:
            used = rows[row + DRAWN] - window_start
            for axis in range(states):
                corner, shift = corners[pair * states + axis], shifts[pair * states + axis]
                width, source = widths[axis], axis * (window + LANES) + used
                for i in range(LANES):
                    block[axis * LANES + i] = in_cell(corner, width, unit[source + i], shift)
            move(flow, constants, steps, states, block, spare, True)
            observe(block, observe_constants, 1)
            _record(rows, row, plan, memo, block, states * LANES, min(LANES, window - used))
        _forget(rows, row, memo)
