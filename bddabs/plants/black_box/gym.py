"""A Gymnasium environment, with its state set from outside."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bddabs.core.arrays import Floats, Ints
from bddabs.core.errors import SpecError, extra
from bddabs.language.problem import Gym
from bddabs.plants.black_box.actions import as_action
from bddabs.plants.black_box.simulator import Recipe, Simulator


class GymSimulator(Simulator):
    """Wrappers are bypassed, and the end of an episode is ignored."""

    holds_state = True
    episodes_at_once = 1024  # each is a whole environment

    def __init__(self, recipe: Recipe, target: Gym) -> None:
        super().__init__(recipe)
        self._target = target
        gymnasium = extra("gymnasium", "gym")
        try:
            self._env = self._made()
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
        # Never float32, which would round the state; and `np.array([0])` may begin a real one.
        kind = np.int64 if own.dtype.kind in "iub" and recipe.has_integer_states else np.float64
        self._as_state: Callable[[Floats], Any] = lambda x: x.astype(kind).reshape(own.shape)[()]
        self._actions = self._action_table()
        self._episodes: list[Any] = []
        space = self._env.action_space
        if isinstance(space, gymnasium.spaces.Discrete) and space.start == 0:
            self.action_counts = (int(space.n),)
        elif isinstance(space, gymnasium.spaces.MultiDiscrete) and not space.start.any():
            self.action_counts = tuple(space.nvec.ravel().tolist())

    def _made(self) -> Any:
        arguments = copy.deepcopy(self._target.arguments)
        return extra("gymnasium", "gym").make(self._target.name, **arguments).unwrapped

    def _refusal(self, why: str) -> SpecError:
        return SpecError(f"{self._target.name} does not fit: {why}", self._target.place)

    def _action_table(self) -> dict[bytes, Any]:
        space, actions = self._env.action_space, {}
        if space.shape is None or np.prod(space.shape) != len(self.recipe.inputs.axes):
            raise self._refusal(f"the spec needs one input for each number of {space}")
        for u in self.recipe.inputs.table.T:
            if (action := as_action(space, u)) is None:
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

    @contextmanager
    def calling(self) -> Iterator[None]:
        with super().calling():
            warnings.filterwarnings("ignore", ".*already returned terminated")
            yield

    def function(self, x: Floats, u: Floats) -> Any:
        setattr(self._env, self._attribute, self._as_state(x))
        return self._stepped(self._env, u)

    def _stepped(self, env: Any, u: Floats) -> Any:
        action = self._actions.get(u.tobytes())
        if action is None:  # a policy's own value, between the levels
            action = u.astype(env.action_space.dtype).reshape(env.action_space.shape)[()]
        for _ in range(self._target.repeat):
            env.step(action)
        return np.ravel(getattr(env, self._attribute))

    def begin_episodes(self, rows: Floats, episodes: Ints, seeds: Ints) -> None:
        """Each has its own environment and its own `reset`, where hidden state may be drawn."""
        self.restart(int(seeds[0]))
        states, _ = self.recipe.split(rows)
        try:
            while len(self._episodes) <= episodes.max():
                self._episodes.append(self._another())
            for episode, seed, x in zip(episodes.tolist(), seeds.tolist(), states):
                self._episodes[episode].reset(seed=seed)
                setattr(self._episodes[episode], self._attribute, self._as_state(x))
        except Exception as error:
            raise self.failure(error, rows) from error

    def _another(self) -> Any:
        """A table takes long to build, so it is shared."""
        if hasattr(self._env, "P"):
            return copy.deepcopy(self._env, {id(self._env.P): self._env.P})
        return self._made()

    def continue_episodes(self, rows: Floats, episodes: Ints) -> Floats:
        environments = (self._episodes[episode] for episode in episodes.tolist())
        _, inputs = self.recipe.split(rows)
        with self.calling():
            return self.gathered(map(self._stepped, environments, inputs), rows)
