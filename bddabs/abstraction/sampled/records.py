"""What sampling has shown of some pairs, as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bddabs.core import limits
from bddabs.core.arrays import Ints

FINISHED = 2**62  # the depth at which only the stopping rule ends a pair
# In place of a depth, for the extreme points: without and with the corners of cells.
AT_THE_ENDS, AT_THE_CORNERS = FINISHED + 1, FINISHED + 2


class Records(NamedTuple):
    pairs: Ints  # numbered as in `Universe.pairs`
    drawn: Ints  # points so far
    stop: Ints  # the points at which it is finished, unless they show something new
    calls: Ints  # of the plant, since the pair's last record
    reasons: Ints  # why it is forbidden, or 0
    found: Ints  # how many of `outcomes` are its own; none, if it is forbidden
    outcomes: Ints

    @classmethod
    def blank(cls, pairs: Ints) -> Records:
        zeros = np.zeros(len(pairs), np.int64)
        return cls(pairs, zeros, zeros, zeros, zeros, zeros, zeros[:0])

    @classmethod
    def joined(cls, parts: Sequence[Records]) -> Records:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts)))

    def are_plausible(self, outcomes: int) -> bool:
        return bool(
            len(set(map(len, self[:-1]))) == 1
            and all(column.dtype.kind == "i" for column in self)
            and all((c >= 0).all() for c in self if c is not self.reasons)
            and ((self.reasons <= 0) & ((self.reasons < 0) == (self.found == 0))).all()
            and (self.found <= self.drawn).all()
            and int(self.found.max(initial=0)) <= limits.SUCCESSORS
            and self.found.sum(dtype=np.int64) == len(self.outcomes)
            and int(self.outcomes.max(initial=0)) < outcomes
        )

    def take(self, rows: Ints, ends: Ints | None = None) -> Records:
        """`ends` is the running sum of `found`, for those who keep it."""
        ends = np.cumsum(self.found, dtype=np.int64) if ends is None else ends
        columns = [column[rows].astype(np.int64) for column in self[:-1]]
        found = columns[-1]
        places = np.arange(found.sum()) + np.repeat(ends[rows] - np.cumsum(found), found)
        return Records._make([*columns, self.outcomes[places].astype(np.int64)])
