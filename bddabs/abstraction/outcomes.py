"""What one step of the plant counts as."""

from __future__ import annotations

import math

from bddabs.abstraction.tally import HIT_ON_THE_WAY, LEFT_DOMAIN, NOT_FINITE
from bddabs.plants.equations import FLAG
from bddabs.space.expressions import Expr, all_of, where
from bddabs.space.grid import Grid


def outcome(grid: Grid) -> Expr:
    """The successor cell or the reason to forbid, from the next state and the path's flag."""
    finite = all_of(abs(x) < math.inf for x in grid.variables)
    cell = grid.cell_number
    fault = where(finite, LEFT_DOMAIN, NOT_FINITE)
    return where(cell < 0, fault, where(FLAG > 0, HIT_ON_THE_WAY, cell))
