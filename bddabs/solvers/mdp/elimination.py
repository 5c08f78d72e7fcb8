"""Taking the states that have one choice out of Bellman equations, without a subtraction.

A run that returns to a state is left out, and the rest of the choice is scaled up to 1 (Grassmann,
Taksar and Heyman). So the result is as exact however long runs take. The arithmetic is decimal,
with more digits than a double and no underflow.
"""

from __future__ import annotations

import heapq
import itertools
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

import numpy as np

from bddabs.abstraction.mdp import Mdp
from bddabs.core.arrays import Floats, offsets
from bddabs.core.progress import Progress
from bddabs.solvers.mdp.bellman import TINY, Bellman

_WIN, _LOSS = -1, -2  # as targets
_MOST_TRANSITIONS = 4 * 10**6
_MOST_FILL = 400  # predecessors times successors of a state that is taken out
_MOST_WORK = 2 * 10**7
_ARITHMETIC = Context(prec=30, Emin=MIN_EMIN, Emax=MAX_EMAX)

_Row = dict[int, Decimal]


def is_worth_eliminating(equations: Bellman) -> bool:
    single = np.count_nonzero(np.diff(equations.mdp.firsts) == 1)
    return bool(
        2 * single >= equations.mdp.states and len(equations.mdp.targets) <= _MOST_TRANSITIONS
    )


class Elimination:
    """`rest` are the equations of the states that are `kept`, unless a double cannot hold them."""

    def __init__(self, equations: Bellman, progress: Progress) -> None:
        mdp = equations.mdp
        self._mdp = mdp
        self._owners = mdp.owners.tolist()
        self._firsts = mdp.firsts.tolist()
        self._order: list[int] = []  # in which states were taken out
        self._entering: list[set[int]] = [set() for _ in range(mdp.states)]  # choices
        with localcontext(_ARITHMETIC):
            self._rows = self._rows_of(equations)
            self._eliminate(progress)
        self.kept = np.ones(mdp.states, bool)
        self.kept[self._order] = False
        self.rest = self._rest()
        # A value is a ratio of sums of products with one chance from each state.
        self.error = 2.5 * mdp.states * equations.error

    def _rows_of(self, equations: Bellman) -> list[_Row]:
        mdp, rows = self._mdp, []
        targets, chances = mdp.targets.tolist(), mdp.chances.tolist()
        ends = zip(equations.wins.tolist(), equations.losses.tolist())
        for choice, (span, own) in enumerate(zip(itertools.pairwise(mdp.starts.tolist()), ends)):
            row = {end: Decimal(chance) for end, chance in zip((_WIN, _LOSS), own) if chance}
            for k in range(*span):
                row[targets[k]] = row.get(targets[k], 0) + Decimal(chances[k])
                self._entering[targets[k]].add(choice)
            rows.append(row)
        return rows

    def _fill(self, state: int) -> int:
        return len(self._entering[state]) * len(self._rows[self._firsts[state]])

    def _eliminate(self, progress: Progress) -> None:
        """The cheapest first. A state that has become dearer goes back in line."""
        single = np.flatnonzero(np.diff(self._mdp.firsts) == 1).tolist()
        waiting, work = sorted((self._fill(state), state) for state in single), 0
        while waiting and waiting[0][0] <= _MOST_FILL and work < _MOST_WORK:
            fill, state = heapq.heappop(waiting)
            if self._fill(state) > fill:
                heapq.heappush(waiting, (self._fill(state), state))
                continue
            self._take_out(state)
            work += fill
            if len(self._order) % 4096 == 0:
                progress.advance(len(self._order), len(single))

    def _take_out(self, state: int) -> None:
        own = self._firsts[state]
        self._rows[own] = onward = _normalised(self._rows[own])
        for choice in self._entering[state]:
            row, owner = self._rows[choice], self._owners[choice]
            through = row.pop(state)
            for target, chance in onward.items():
                if target != owner:
                    row[target] = row.get(target, 0) + through * chance
                    if target >= 0:
                        self._entering[target].add(choice)
        for target in onward:
            if target >= 0:
                self._entering[target].discard(own)
        self._order.append(state)

    def _rest(self) -> Bellman | None:
        numbers = (np.cumsum(self.kept) - 1).tolist()
        choices = np.flatnonzero(self.kept[self._mdp.owners])
        with localcontext(_ARITHMETIC):
            rows = [_normalised(self._rows[choice]) for choice in choices.tolist()]
        if any(chance < TINY for row in rows for chance in row.values()):
            return None
        wins, losses = (np.array([float(r.pop(end, 0)) for r in rows]) for end in (_WIN, _LOSS))
        sizes = np.array([len(row) for row in rows], np.int64)
        mdp = Mdp(
            offsets(np.diff(self._mdp.firsts)[self.kept]),
            offsets(sizes),
            np.array([numbers[target] for row in rows for target in row], np.int64),
            np.array([float(chance) for row in rows for chance in row.values()]),
        )
        return Bellman.of(mdp, wins, losses, np.array([0, mdp.states]), sizes.max(initial=0) + 2)

    def everywhere(self, values: Floats) -> Floats:
        """From the values of the states that are kept, those of all."""
        known = dict(zip(np.flatnonzero(self.kept).tolist(), map(Decimal, values.tolist())))
        known |= {_WIN: Decimal(1), _LOSS: Decimal(0)}
        with localcontext(_ARITHMETIC):
            for state in reversed(self._order):
                row = self._rows[self._firsts[state]]
                known[state] = sum((chance * known[t] for t, chance in row.items()), Decimal(0))
        return np.array([float(known[state]) for state in range(self._mdp.states)])


def _normalised(row: _Row) -> _Row:
    whole = sum(row.values())
    return {target: chance / whole for target, chance in row.items()}
