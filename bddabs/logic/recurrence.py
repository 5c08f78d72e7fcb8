"""The Buchi fixed point, on arrays of flags."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bddabs.core.arrays import Bools


def recurring(accepting: Bools, predecessor: Callable[[Bools], Bools]) -> Bools:
    """nu Z. mu Y. (accepting & Pre Z) | Pre Y"""
    winning = np.ones(len(accepting), bool)
    while True:
        attracted = accepting & predecessor(winning)
        while ((wider := attracted | predecessor(attracted)) != attracted).any():
            attracted = wider
        if (attracted == winning).all():
            return winning
        winning = attracted
