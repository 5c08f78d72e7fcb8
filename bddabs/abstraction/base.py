"""What every abstraction offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from bddabs.core.arrays import Ints


class Transitions(NamedTuple):
    """Steps that closed-loop runs took."""

    cells: Ints
    inputs: Ints
    successors: Ints  # `OUTSIDE` if the step left the domain, or was unsafe on the way
    touched: Ints  # bit j: the path broke the task's path condition j
    periods: Ints  # for which the input was kept


class Abstraction(ABC):
    """A finite model of the plant."""

    proves = False  # it over-approximates the plant
    can_learn = False
    needs_audit = False  # it claims to be exact on the plant's own word

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What a report says of it."""

    def learn(self, failed: Transitions) -> bool:
        """Add what failed runs showed, and say whether any of it was new."""
        return False

    def contradiction(self, seen: Transitions, counts: Ints) -> str | None:
        """What runs did that the model rules out, given how often they took each transition."""
        return None
