"""A controller as a shield round an environment."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bddabs.control.controller import Controller
from bddabs.core.errors import UsageError
from bddabs.gym.wrapper import StepResult, Wrapper


class Shield(Wrapper):
    """Replaces an action by the nearest input that the controller allows.

    The guarantee is for the controller's input levels, so an action between them is moved too.
    Under a proof it holds for any agent. Otherwise it is a certificate against random and hostile
    ones, which is made here if the controller has none.
    `state(observation)` gives the spec's states, if the observation is not those. Where the
    controller has no input, `OutsideDomain` is raised. Once its task is done, actions pass.
    """

    def __init__(
        self, env: Any, controller: Controller, state: Callable[[Any], ArrayLike] | None = None
    ) -> None:
        super().__init__(env, controller=controller, state=state)
        self._controller = controller
        self._state_of = state or np.ravel
        shape = env.action_space.shape
        if shape is None or np.prod(shape) != len(controller.inputs.axes):
            raise UsageError(f"the controller's inputs do not match {env.action_space}")
        if controller.report["status"] != "proved":
            from bddabs.certify.shields import require_shield_certificate  # slow to import

            require_shield_certificate(controller)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._seen, info = self.env.reset(seed=seed, options=options)
        self._run = self._controller.start()
        return self._seen, info

    def step(self, action: Any) -> StepResult:
        controller, memory, replaced = self._controller, self._run.memory, False
        x = self._state_of(self._seen)
        if self._run.step(x) is not None:
            wanted, space = np.nan_to_num(np.ravel(action)), self.env.action_space
            nearest = (
                inputs[controller.inputs.distances(inputs, wanted).argmin()]
                for inputs in (controller.allowed(x, memory), controller.inputs.table.T)
            )
            safe, closest = nearest
            replaced = bool((safe != closest).any())
            action = safe.astype(space.dtype).reshape(space.shape)[()]
        self._seen, reward, terminated, truncated, info = self.env.step(action)
        return self._seen, reward, terminated, truncated, {**info, "shielded": replaced}
