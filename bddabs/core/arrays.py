"""The types of arrays, and ragged rows kept as one flat array."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def offsets(sizes: Ints) -> Ints:
    """Where each of some rows with these `sizes` begins, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
