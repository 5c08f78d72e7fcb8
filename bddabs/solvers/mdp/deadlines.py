"""How much of a long deadline is of any use. Each step of it costs a copy of the MDP."""

from __future__ import annotations

import collections
from collections.abc import Iterator

import numpy as np

from bddabs.abstraction.mdp import Mdp
from bddabs.core.arrays import Floats, Ints
from bddabs.core.progress import Progress
from bddabs.logic.machines import LOST, WON

_NEGLIGIBLE = 1e-6  # of probability; far less than counts can tell


def useful_steps(mdp: Mdp, read: Ints, deadline: int, progress: Progress) -> int:
    """The fewest steps that are as good as `deadline` from every cell, for a task of one stage.
    `read` has `WON` or `LOST` for the cells in which it ends."""
    won, lost = np.append(read == WON, [False, True]), np.append(read == LOST, [True, False])

    def chances() -> Iterator[Floats]:
        """Within 0, 1, 2, ... steps."""
        values = won.astype(float)
        for steps in range(deadline + 1):
            yield values
            best = np.maximum.reduceat(mdp.means(values), mdp.firsts[:-1])
            values = np.select([won, lost], [1, 0], best)
            progress.advance(steps, deadline)

    (final,) = collections.deque(chances(), maxlen=1)
    enough = ((final - values <= _NEGLIGIBLE * final).all() for values in chances())
    return max(next(steps for steps, is_enough in enumerate(enough) if is_enough), 1)
