"""What the wrappers share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bddabs.core.errors import extra

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = extra("gymnasium", "gym")

StepResult = tuple[Any, Any, bool, bool, dict[str, Any]]


class Wrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env: Any, **arguments: Any) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)
        gymnasium.Wrapper.__init__(self, env)
