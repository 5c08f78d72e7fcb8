"""Two water tanks in series, as a black box. A pump fills the upper one."""

import numpy as np

PERIOD = 4.0  # seconds
SUBSTEPS = 8
OUTFLOW = 0.05


def step(x, u):
    """The levels one period later: `x` has shape (batch, 2), and `u` has shape (batch, 1)."""
    upper, lower = x.T
    for _ in range(SUBSTEPS):
        between = OUTFLOW * np.sqrt(np.maximum(upper, 0))
        drain = OUTFLOW * np.sqrt(np.maximum(lower, 0))
        upper = upper + PERIOD / SUBSTEPS * (u[:, 0] - between)
        lower = lower + PERIOD / SUBSTEPS * (between - drain)
    return np.column_stack([upper, lower])
