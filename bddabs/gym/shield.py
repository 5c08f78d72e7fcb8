"""A controller as a shield round an environment."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from bddabs.control.controller import Controller
from bddabs.core.arrays import Floats
from bddabs.core.errors import UsageError
from bddabs.gym.wrapper import StepResult, Wrapper
from bddabs.language.problem import Gym
from bddabs.language.reader import read_problem
from bddabs.plants.black_box.actions import as_action


class Shield(Wrapper):
    """Replaces an action by the nearest input that the controller allows.

    The guarantee is for the controller's input levels, so an action between them is moved too.
    Under a proof it holds for any agent. Otherwise it is a certificate against random and hostile
    ones, which is made here if the controller has none.
    `state(observation)` gives the spec's states, if the observation is not those. Where the
    controller has no input, `OutsideDomain` is raised. Once its task is done, actions pass.
    For a plant with `repeat N`, it decides at every Nth step, and holds its input in between.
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
        for u in controller.inputs.table.T:
            if as_action(env.action_space, u) is None:
                raise UsageError(
                    f"the controller's input {u.tolist()} is not in {env.action_space}"
                )
        self._repeat = 1
        if controller.report["plant"] == "Gym":  # a stored report need not have `repeat`
            self._repeat = cast(Gym, read_problem(controller.source).plant).repeat
        if controller.report["status"] != "proved":
            from bddabs.certify.shields import require_shield_certificate  # slow to import

            require_shield_certificate(controller)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._seen, info = self.env.reset(seed=seed, options=options)
        self._run = self._controller.start()
        self._steps = 0
        return self._seen, info

    def step(self, action: Any) -> StepResult:
        controller, replaced = self._controller, False
        wanted = np.nan_to_num(np.ravel(action))
        if self._steps % self._repeat == 0:
            self._input = self._allowed_input(wanted)
        self._steps += 1
        if self._input is not None:
            replaced = bool((self._input != self._nearest(controller.inputs.table.T, wanted)).any())
            action = as_action(self.env.action_space, self._input)
        self._seen, reward, terminated, truncated, info = self.env.step(action)
        return self._seen, reward, terminated, truncated, {**info, "shielded": replaced}

    def _allowed_input(self, wanted: Floats) -> Floats | None:
        x, memory = self._state_of(self._seen), self._run.memory
        if self._run.step(x) is None:
            return None
        controller = self._controller
        u = self._nearest(controller.allowed(x, memory), wanted)
        if controller.has_holds:  # the agent's input has a hold of its own
            cells = controller.grid.locate(controller.as_states(x, 1))
            number = controller.inputs.distances(controller.inputs.table.T, u).argmin(
                0, keepdims=True
            )
            self._run.memory = int(controller.memory_after(cells, np.array([memory]), number)[0])
        return u

    def _nearest(self, inputs: Floats, wanted: Floats) -> Floats:
        return inputs[self._controller.inputs.distances(inputs, wanted).argmin()]
