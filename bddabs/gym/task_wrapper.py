"""A task's automaton and reward, for an environment."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core.errors import UsageError, extra
from bddabs.gym.wrapper import StepResult, Wrapper
from bddabs.language.syntax import read_source
from bddabs.logic.machines import LOST, WON, parse_machine
from bddabs.logic.monitor import Labels
from bddabs.tasks.compiler import formula_task, machine_task


class TaskWrapper(Wrapper):
    """Replaces the reward by the task's, and ends an episode when the task is done or lost.

    `labels(observation)` gives the atoms that are true. The task is an `ltlf` or `ltl` formula, or
    the file of a reward `machine`. An observation becomes a dictionary, unless it is one, and gains
    the automaton's state, one-hot. For `ltl`, the action space must be discrete, and gains the
    epsilon moves.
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
        if machine is None:
            task, self._atoms = formula_task(ltl, ltlf)
        else:
            parsed = parse_machine(read_source(Path(machine)).text, str(machine))
            task, self._atoms = machine_task(parsed), parsed.atoms
        self._labels = labels
        self._monitor = task.monitor(Labels.all_over(self._atoms))
        self._state = 0
        self._seen = None
        spaces = extra("gymnasium", "gym").spaces
        automaton = spaces.Box(0, 1, (self._monitor.states,), np.float32)
        self._is_dict = isinstance(env.observation_space, spaces.Dict)
        parts = self._by_key(env.observation_space)
        if "automaton" in parts:
            raise UsageError("the observation has a key 'automaton' already; rename it")
        self.observation_space = spaces.Dict([*parts.items(), ("automaton", automaton)])
        self._first_epsilon: int | None = None
        if moves := max(map(len, self._monitor.epsilon_moves)):
            if not isinstance(own := env.action_space, spaces.Discrete):
                raise UsageError("an ltl task adds actions, so it needs a Discrete action space")
            self._first_epsilon = int(own.start + own.n)
            self.action_space = spaces.Discrete(int(own.n) + moves, start=int(own.start))

    def _read(self, seen: Any) -> float:
        true = self._labels(seen)
        letter = sum(1 << k for k, atom in enumerate(self._atoms) if atom in true)
        ended, place = self._state in (LOST, WON), (self._state, letter)
        self._seen, self._state = seen, int(self._monitor.following[place])
        return 0.0 if ended else float(self._monitor.rewards[place])

    def _by_key(self, seen: Any) -> dict[str, Any]:
        """Never nested, which Stable-Baselines3 would refuse."""
        return dict(seen.items()) if self._is_dict else {"observation": seen}

    def _observation(self) -> dict[str, Any]:
        automaton = (np.arange(self._monitor.states) == self._state).astype(np.float32)
        return {**self._by_key(copy.deepcopy(self._seen)), "automaton": automaton}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        seen, info = self.env.reset(seed=seed, options=options)
        self._state = 0
        self._owed = self._read(seen)  # a reset has no reward, so the first step pays it
        return self._observation(), info

    def step(self, action: Any) -> StepResult:
        reward, self._owed = self._owed, 0.0
        if self._first_epsilon is not None and action >= self._first_epsilon:
            moves = self._monitor.epsilon_moves[self._state][action - self._first_epsilon :]
            if moves:
                self._state = moves[0]
                return self._observation(), reward, False, False, {}
            # An epsilon move that does not exist here is a real action, so that time passes.
            action = self._first_epsilon - 1
        seen, own, terminated, truncated, info = self.env.step(action)
        reward += self._read(seen)
        info = {**info, "environment_reward": own, "is_success": self._state == WON}
        terminated = terminated or self._state in (LOST, WON)
        return self._observation(), reward, terminated, truncated, info
