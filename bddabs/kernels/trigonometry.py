"""Sine and cosine of a row of a block, in a form that vectorises where libm's do not."""

from __future__ import annotations

import math

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.kernels.native import fused

LANES = 64  # the points in a block; each quantity is one row of this length

# pi/2 in three parts. The first two have 33 bits, so their multiples up to 2**20 are exact.
_HALF_PI = (
    float.fromhex("0x1.921fb544p+0"),
    float.fromhex("0x1.0b4611a6p-34"),
    float.fromhex("0x1.3198a2e037073p-69"),
)
_LARGEST = 1e5
# Taylor's coefficients, highest first. The first term left out is below 5e-17 on [-pi/4, pi/4].
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, 0, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1))


@fused
def sine_and_cosine(block: Floats, angles: int, sines: int, cosines: int) -> None:
    """The three rows are given by their offsets in `block`."""
    ordinary = 0
    for i in range(LANES):
        x = block[angles + i]
        ordinary += abs(x) <= _LARGEST
        quarters = np.rint(x * (2 / math.pi))
        r = x - quarters * _HALF_PI[0] - quarters * _HALF_PI[1] - quarters * _HALF_PI[2]
        square = r * r
        sine, cosine = _SINE[0], _COSINE[0]
        for k in range(1, len(_SINE)):
            sine = sine * square + _SINE[k]
        for k in range(1, len(_COSINE)):
            cosine = cosine * square + _COSINE[k]
        sine, cosine = r + r * square * sine, 1 + square * cosine
        quadrant = quarters - 4 * np.rint(quarters * 0.25)  # from -2 to 2
        odd = abs(quadrant) == 1
        sine, cosine = (cosine if odd else sine), (sine if odd else cosine)
        block[sines + i] = sine if abs(quadrant - 0.5) < 1 else -sine
        block[cosines + i] = cosine if abs(quadrant + 0.5) < 1 else -cosine
    if ordinary < LANES:
        for i in range(LANES):
            x = block[angles + i]
            if not abs(x) <= _LARGEST:
                block[sines + i] = math.sin(x)
                block[cosines + i] = math.cos(x)
