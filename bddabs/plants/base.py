"""What every plant offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from bddabs.native import Bools, Floats, Ints


class Plant(ABC):
    thread_safe = False

    @abstractmethod
    def step(self, states: Floats, inputs: Ints) -> tuple[Floats, Bools]:
        """The next states, of shape (axes, batch), under the inputs with these numbers.

        Also says which paths left the domain or were unsafe on the way, if the plant shows that.
        """

    def finer(self) -> Plant:
        """The plant that judges a controller: a more exact one, where there is a choice."""
        return self

    def facts(self) -> dict[str, Any]:
        """What a summary should say about how the plant is simulated."""
        return {}
