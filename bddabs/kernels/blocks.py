"""Kernels that move blocks of points through a compiled plant.

A plant's block has a row for each state (disturbances count as states here), then the row of
flags, then the values held for the period. `spare` is a block of twice the states plus one rows.
"""

from __future__ import annotations

from bddabs.core.arrays import Floats, Ints
from bddabs.kernels.native import Routine
from bddabs.kernels.trigonometry import LANES

CLEAR, CLOSE, HIT = 0, 1, 2  # a path's boxes miss the hazard, touch it, or a point is in it
_CLOSER_LOOKS = 2


def copy(source: Floats, start: int, target: Floats, at: int, count: int) -> None:
    for i in range(count):
        target[at + i] = source[start + i]


def fill(block: Floats, at: int, value: float) -> None:
    for i in range(LANES):
        block[at + i] = value


def flagged(block: Floats, at: int, flag: int) -> int:
    count = 0
    for i in range(LANES):
        count += block[at + i] == flag
    return count


def move(
    flow: Routine, constants: Floats, steps: int, states: int, block: Floats, spare: Floats,
    one_hit_is_enough: bool,
) -> None:  # fmt: skip
    """Advance a block by one period. A path that comes close is followed again in finer steps,
    whose boxes are smaller; if it is still close after that, its flag stays set."""
    flags = states * LANES
    saved = flags + LANES
    copy(block, 0, spare, saved, flags)
    fill(block, flags, CLEAR)
    flow(block, constants, steps)
    for _ in range(_CLOSER_LOOKS):
        if not flagged(block, flags, CLOSE) or (one_hit_is_enough and flagged(block, flags, HIT)):
            return
        steps *= 4
        copy(block, 0, spare, 0, saved)
        copy(spare, saved, block, 0, flags)
        fill(block, flags, CLEAR)
        flow(block, constants, steps)
        for i in range(flags, saved):
            if spare[i] == CLOSE:
                spare[i] = block[i]
        copy(spare, 0, block, 0, saved)


def move_batch(
    flow: Routine, constants: Floats, steps: int, states: int, block: Floats, spare: Floats,
    points: Floats, count: int, inputs: Ints, held: Floats, held_rows: int, after: Floats,
) -> None:  # fmt: skip
    """`after` gets the rows of the next states, then that of the flags."""
    for block_number in range((count + LANES - 1) // LANES):
        first = block_number * LANES
        used = min(LANES, count - first)
        for row in range(states):
            copy(points, row * count + first, block, row * LANES, used)
        for row in range(held_rows):
            for i in range(used):
                block[(states + 1 + row) * LANES + i] = held[inputs[first + i] * held_rows + row]
        for row in range(states + 1 + held_rows if used < LANES else 0):
            for i in range(used, LANES):
                block[row * LANES + i] = block[row * LANES]
        move(flow, constants, steps, states, block, spare, False)
        for row in range(states + 1):
            copy(block, row * LANES, after, row * count + first, used)
