"""A task: what must hold between samples, an automaton over cells, and an acceptance condition."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from bddabs.core import limits
from bddabs.logic.buchi import Buchi, limit_deterministic
from bddabs.logic.machines import LOST, WON, Machine
from bddabs.logic.monitor import Labels, Monitor, explored
from bddabs.space.expressions import TRUE, Expr
from bddabs.space.regions import Region
from bddabs.tasks.stages import Stages


class Acceptance(Enum):
    REACH = "some marked edge, and the run is done"
    SAFETY = "no fatal edge"
    CO_BUCHI = "from some time on, only marked edges whose paths keep the path conditions"
    BUCHI = "marked edges again and again"

    @property
    def runs_can_judge(self) -> bool:
        """Whether a finite run shows all that is asked, up to its last step."""
        return self in (Acceptance.REACH, Acceptance.SAFETY)


@dataclass(frozen=True)
class Task:
    """Its `automaton` reads `literals` at each sample, and the atoms of `path_conditions`."""

    automaton: Stages | Machine | Buchi
    acceptance: Acceptance
    invariant: Expr = TRUE  # at every sample, and between them if the plant shows its paths
    literals: Mapping[str, Expr] = field(default_factory=dict)
    path_conditions: Mapping[str, Expr] = field(default_factory=dict)
    deadline: int | None = None
    goals: tuple[Region, ...] = ()  # that a run may have to be in
    needs_every_goal: bool = False
    counts_steps: bool = False  # so that another period would change its meaning
    may_end: bool = True  # a Buchi automaton's run is done once nothing more is asked of it
    has_own_rewards: bool = False

    @property
    def stages(self) -> Stages | None:
        """The automaton, if a game can follow it."""
        return self.automaton if isinstance(self.automaton, Stages) else None

    def step_bound(self, horizon: int) -> int:
        """Where no solver bounds the steps to a goal, the horizon does. To settle is then to be
        outside the region for at most half of it."""
        if self.deadline is not None:
            return self.deadline
        return horizon // 2 if self.acceptance is Acceptance.CO_BUCHI else horizon

    def monitor(self, labels: Labels) -> Monitor:
        """The task as a table, over `labels` with the path atoms added."""
        what, advice = "labels, with those of the paths", "Use 'avoid', or 'check at samples'."
        limits.require(
            labels.count << len(self.path_conditions), limits.MONITOR_MOVES, what, advice
        )
        labels = labels.with_path_atoms(self.path_conditions)
        match self.automaton:
            case Stages():
                return self._monitor_of_stages(self.automaton, labels)
            case Machine():
                return Monitor.of_machine(self.automaton, labels)
        return limit_deterministic(self.automaton, labels, may_end=self.may_end)

    def _monitor_of_stages(self, stages: Stages, labels: Labels) -> Monitor:
        def step(state: _Progress, number: int) -> Hashable:
            letter = labels.letters[number]
            edge = stages.edge(state.stage, letter)
            if stages.fatal[edge]:
                return LOST
            state = state._replace(stage=int(stages.targets[edge]))
            return self._accepted(state, bool(stages.marked[edge]), letter)

        def epsilon_moves(state: _Progress) -> list[Hashable]:
            """A policy says when it has settled."""
            if self.acceptance is Acceptance.CO_BUCHI and not state.accepting:
                return [state._replace(accepting=True)]
            return []

        first = _Progress(stage=0, steps=0, accepting=self.acceptance is Acceptance.SAFETY)
        accepting = operator.attrgetter("accepting")
        return explored(first, step, labels.count, accepting=accepting, epsilon_moves=epsilon_moves)

    def _accepted(self, state: _Progress, marked: bool, letter: frozenset[str]) -> Hashable:
        """What the acceptance condition makes of an edge."""
        if self.acceptance is Acceptance.BUCHI:
            return state._replace(accepting=marked)
        if self.acceptance is Acceptance.CO_BUCHI and state.accepting:
            return state if marked and letter.issuperset(self.path_conditions) else LOST
        if self.acceptance is Acceptance.REACH and marked:
            return WON
        if self.deadline is None:
            return state
        return LOST if state.steps == self.deadline else state._replace(steps=state.steps + 1)


class _Progress(NamedTuple):
    stage: int
    steps: int  # counted only under a deadline
    accepting: bool
