"""A Gymnasium environment, with its state set from outside."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import SpecError, extra
from bddabs.language.problem import Gym
from bddabs.plants.black_box.simulator import Recipe, Simulator


class GymSimulator(Simulator):
    """Wrappers are bypassed, and the end of an episode is ignored."""

    holds_state = True

    def __init__(self, recipe: Recipe, target: Gym) -> None:
        super().__init__(recipe)
        self._target = target
        gymnasium = extra("gymnasium", "gym")
        try:
            self._env = gymnasium.make(target.name).unwrapped
        except gymnasium.error.Error as error:
            raise SpecError(str(error), target.place) from error
        self._env.reset(seed=0)
        known = [name for name in ("state", "s") if getattr(self._env, name, None) is not None]
        if not known:
            raise self._refusal("it has no attribute 'state' or 's' to take the state")
        self._attribute = known[0]
        own = np.asarray(getattr(self._env, known[0]))
        if own.size != len(recipe.states):
            raise self._refusal(
                f"its state has {own.size} numbers, and the spec {len(recipe.states)}"
            )
        # Never float32, which would round the state.
        kind = np.int64 if own.dtype.kind in "iub" else np.float64
        self._as_state: Callable[[Floats], Any] = lambda x: x.astype(kind).reshape(own.shape)[()]
        self._actions = self._action_table(gymnasium.spaces)

    def _refusal(self, why: str) -> SpecError:
        return SpecError(f"{self._target.name} does not fit: {why}", self._target.place)

    def _action_table(self, spaces: Any) -> dict[bytes, Any]:
        space, actions = self._env.action_space, {}
        if space.shape is None or np.prod(space.shape) != len(self.recipe.inputs.axes):
            raise self._refusal(f"the spec needs one input for each number of {space}")
        for u in self.recipe.inputs.table.T:
            action = u.astype(space.dtype).reshape(space.shape)[()]
            is_box = isinstance(space, spaces.Box) and space.dtype.kind == "f"
            if not (
                space.contains(action) and (is_box or (action == u.reshape(space.shape)).all())
            ):
                raise self._refusal(f"the input {u.tolist()} is not in {space}")
            actions[u.tobytes()] = action
        return actions

    def restart(self, seed: int) -> None:
        super().restart(seed)
        self._env.reset(seed=seed)

    def chances(self) -> Floats | None:
        """The table `P` of the toy-text worlds."""
        if self._target.repeat > 1 or self._attribute != "s" or not hasattr(self._env, "P"):
            return None
        rows = [
            (state, number, after, chance)
            for state, by_action in self._env.P.items()
            for number, action in enumerate(self._actions.values())
            for chance, after, *_ in by_action[int(action)]
        ]
        return np.array(rows, np.float64)

    def answer(self, rows: Floats) -> Floats:
        warnings.filterwarnings("ignore", ".*already returned terminated")
        return super().answer(rows)

    def function(self, x: Floats, u: Floats) -> Any:
        env, action = self._env, self._actions.get(u.tobytes())
        if action is None:  # a policy's own value, between the levels
            action = u.astype(env.action_space.dtype).reshape(env.action_space.shape)[()]
        setattr(env, self._attribute, self._as_state(x))
        for _ in range(self._target.repeat):
            env.step(action)
        return np.ravel(getattr(env, self._attribute))
