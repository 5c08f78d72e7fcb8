"""Input values as Gymnasium actions."""

from __future__ import annotations

from typing import Any

from bddabs.core.arrays import Floats


def as_action(space: Any, u: Floats) -> Any:
    """None if the space has no such action. Only a real number may be rounded."""
    action = u.astype(space.dtype).reshape(space.shape)[()]
    is_exact = space.dtype.kind == "f" or (action == u.reshape(space.shape)).all()
    return action if is_exact and space.contains(action) else None
