"""What every kind of abstraction gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from bddabs.symbolic.engine import Set


class Factor(NamedTuple):
    """From a cell and an input to the next indices along some axes, whose bits are `levels`."""

    relation: Set
    levels: list[int]


@dataclass(frozen=True)
class Abstraction:
    """An `allowed` pair has successors: those on which all the `factors` agree.

    The conjunction can be far larger than the factors, and is never built.
    """

    factors: list[Factor]
    allowed: Set
    forbidden: dict[str, Set]  # the other pairs that were examined, by reason
    transitions: int
    plant_calls: int
    facts: dict[str, Any]  # for the summary
