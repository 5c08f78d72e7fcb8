"""Gymnasium wrappers for deep RL libraries: a task's automaton and reward, and a shield."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bddabs.control.controller import Controller
from bddabs.core.errors import UsageError, extra
from bddabs.language.syntax import read_source
from bddabs.language.temporal import parse_formula
from bddabs.logic.buchi import Tableau, limit_deterministic
from bddabs.logic.ltlf import translate
from bddabs.logic.machines import LOST, WON, parse_machine
from bddabs.logic.monitor import Labels, Monitor

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = extra("gymnasium", "gym")

Step = tuple[Any, Any, bool, bool, dict[str, Any]]


class _Wrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env: Any, **arguments: Any) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)
        gymnasium.Wrapper.__init__(self, env)


class TaskWrapper(_Wrapper):
    """Replaces the reward by the task's, and ends an episode when the task is done or lost.

    `labels(observation)` gives the atoms that are true. The task is an `ltlf` or `ltl` formula, or
    the file of a reward `machine`. An observation becomes a dictionary, with the automaton's state
    one-hot. For `ltl`, the action space must be discrete, and gains the epsilon moves.
    """

    def __init__(
        self,
        env: Any,
        labels: Callable[[Any], Collection[str]],
        *,
        ltlf: str | None = None,
        ltl: str | None = None,
        machine: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(env, labels=labels, ltlf=ltlf, ltl=ltl, machine=machine)
        if [ltlf, ltl, machine].count(None) != 2:
            raise UsageError("give one task: ltlf, ltl or machine")
        task: Any
        if machine is not None:
            task, build = (
                parse_machine(read_source(Path(machine)).text, str(machine)),
                Monitor.of_machine,
            )
        elif ltl is not None:
            task, build = Tableau(parse_formula(ltl)), limit_deterministic  # type: ignore[assignment]
        else:
            task, build = translate(parse_formula(str(ltlf))), Monitor.of_automaton  # type: ignore[assignment]
        self._labels, self._atoms = labels, task.atoms
        self._monitor = build(task, Labels.all_over(task.atoms))
        self._state, self._seen, spaces = 0, None, gymnasium.spaces
        automaton = spaces.Box(0, 1, (self._monitor.states,), np.float32)
        self.observation_space = spaces.Dict(observation=env.observation_space, automaton=automaton)
        self._first_jump: int | None = None
        if jumps := max(map(len, self._monitor.jumps)):
            if not isinstance(own := env.action_space, spaces.Discrete):
                raise UsageError("an ltl task adds actions, so it needs a Discrete action space")
            self._first_jump = int(own.start + own.n)
            self.action_space = spaces.Discrete(int(own.n) + jumps, start=int(own.start))

    def _read(self, seen: Any) -> float:
        true = self._labels(seen)
        letter = sum(1 << k for k, atom in enumerate(self._atoms) if atom in true)
        ended, place = self._state in (LOST, WON), (self._state, letter)
        self._seen, self._state = seen, int(self._monitor.following[place])
        return 0.0 if ended else float(self._monitor.rewards[place])

    def _observation(self) -> dict[str, Any]:
        automaton = (np.arange(self._monitor.states) == self._state).astype(np.float32)
        return {"observation": copy.deepcopy(self._seen), "automaton": automaton}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        seen, info = self.env.reset(seed=seed, options=options)
        self._state = 0
        self._owed = self._read(seen)  # a reset has no reward, so the first step pays it
        return self._observation(), info

    def step(self, action: Any) -> Step:
        reward, self._owed = self._owed, 0.0
        if self._first_jump is not None and action >= self._first_jump:
            jumps = self._monitor.jumps[self._state][action - self._first_jump :]
            if jumps:
                self._state = jumps[0]
                return self._observation(), reward, False, False, {}
            # An epsilon move that does not exist here is a real action, so that time passes.
            action = self._first_jump - 1
        seen, own, terminated, truncated, info = self.env.step(action)
        reward += self._read(seen)
        info = {**info, "environment_reward": own, "is_success": self._state == WON}
        return (
            self._observation(),
            reward,
            terminated or self._state in (LOST, WON),
            truncated,
            info,
        )


class Shield(_Wrapper):
    """Replaces an action by the nearest input that the controller allows.

    The guarantee is for the controller's input levels, so an action between them is moved too.
    `state(observation)` gives the spec's states, if the observation is not those. Where the
    controller has no input, `OutsideDomain` is raised. Once its task is done, actions pass.
    """

    def __init__(
        self, env: Any, controller: Controller, state: Callable[[Any], ArrayLike] | None = None
    ) -> None:
        super().__init__(env, controller=controller, state=state)
        self._controller, self._state_of = controller, state or np.ravel
        if env.action_space.shape is None or np.prod(env.action_space.shape) != len(
            controller.inputs.axes
        ):
            raise UsageError(f"the controller's inputs do not match {env.action_space}")
        self._scales = np.array([np.ptp(axis.values) or 1 for axis in controller.inputs.axes])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._seen, info = self.env.reset(seed=seed, options=options)
        self._run = self._controller.start()
        return self._seen, info

    def step(self, action: Any) -> Step:
        controller, memory, replaced = self._controller, self._run.memory, False
        x = self._state_of(self._seen)
        if self._run.step(x) is not None:
            wanted, space = np.nan_to_num(np.ravel(action)), self.env.action_space
            nearest = (
                inputs[(((inputs - wanted) / self._scales) ** 2).sum(axis=1).argmin()]
                for inputs in (controller.allowed(x, memory), controller.inputs.table.T)
            )
            safe, closest = nearest
            replaced = bool((safe != closest).any())
            action = safe.astype(space.dtype).reshape(space.shape)[()]
        self._seen, reward, terminated, truncated, info = self.env.step(action)
        return self._seen, reward, terminated, truncated, {**info, "shielded": replaced}
