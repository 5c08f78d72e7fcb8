"""Kernels that move blocks of points through a compiled plant."""

from __future__ import annotations

from typing import NamedTuple

from bddabs.core.arrays import Floats, Ints
from bddabs.kernels.assembly import LANES
from bddabs.kernels.program import Program

CLEAR, CLOSE, HIT = 0, 1, 2  # a path's boxes miss a hazard, touch it, or a point is in it
_CLOSER_LOOKS = 2


class Mover(NamedTuple):
    """One period of a plant, for one thread.

    `block` has a row for each state (disturbances count as states here), a row of flags for each
    hazard, and then the values that are held for the period. The first hazard is fatal. `spare`
    has room for the states twice and the flags once.
    """

    program: Program
    steps: int
    states: int
    flags: int
    held: Floats  # (inputs, held_rows)
    held_rows: int
    block: Floats
    spare: Floats


class Batch(NamedTuple):
    points: Floats  # (states, size)
    inputs: Ints
    size: int
    after: Floats  # (states + flags, size)


def copy(source: Floats, start: int, target: Floats, at: int, count: int) -> None:
    for i in range(count):
        target[at + i] = source[start + i]


def fill(block: Floats, at: int, value: float) -> None:
    for i in range(LANES):
        block[at + i] = value


def _count(block: Floats, at: int, rows: int, flag: int) -> int:
    count = 0
    for i in range(rows * LANES):
        count += block[at + i] == flag
    return count


def _flow(mover: Mover, steps: int) -> None:
    for row in range(mover.states, mover.states + mover.flags):
        fill(mover.block, row * LANES, CLEAR)
    mover.program.kernel(mover.block, mover.program.constants, steps)


def move(mover: Mover, one_hit_is_enough: bool) -> None:
    """Advance a block by one period. A path that comes close is followed again in finer steps,
    whose boxes are smaller; if it is still close after that, its flag stays set."""
    block, spare = mover.block, mover.spare
    first_flag = mover.states * LANES
    past_flags = first_flag + mover.flags * LANES
    copy(block, 0, spare, past_flags, first_flag)
    steps = mover.steps
    _flow(mover, steps)
    for _ in range(_CLOSER_LOOKS):
        if not _count(block, first_flag, mover.flags, CLOSE):
            return
        if one_hit_is_enough and _count(block, first_flag, 1, HIT):
            return
        steps *= 4
        copy(block, 0, spare, 0, past_flags)
        copy(spare, past_flags, block, 0, first_flag)
        _flow(mover, steps)
        for i in range(first_flag, past_flags):
            if spare[i] == CLOSE:
                spare[i] = block[i]
        copy(spare, 0, block, 0, past_flags)


def move_batch(mover: Mover, batch: Batch) -> None:
    block, first_held = mover.block, mover.states + mover.flags
    for block_number in range((batch.size + LANES - 1) // LANES):
        first = block_number * LANES
        used = min(LANES, batch.size - first)
        for row in range(mover.states):
            copy(batch.points, row * batch.size + first, block, row * LANES, used)
        for row in range(mover.held_rows):
            for i in range(used):
                place = batch.inputs[first + i] * mover.held_rows + row
                block[(first_held + row) * LANES + i] = mover.held[place]
        if used < LANES:  # so that the idle lanes ask for no closer look of their own
            for row in range(first_held + mover.held_rows):
                for i in range(used, LANES):
                    block[row * LANES + i] = block[row * LANES]
        move(mover, False)
        for row in range(first_held):
            copy(block, row * LANES, batch.after, row * batch.size + first, used)
