"""The greatest probability of being in accepting states again and again, and a policy for it."""

from __future__ import annotations

import numpy as np

from bddabs.abstraction.mdp import Mdp, mean_after
from bddabs.core.arrays import Bools, Floats, Ints, offsets
from bddabs.core.progress import Progress
from bddabs.kernels import native
from bddabs.solvers.mdp.bellman import Bellman, best_choices
from bddabs.solvers.mdp.graphs import attractor_of_chance, end_components, reaching
from bddabs.solvers.mdp.iteration import Bounds, bounds

NO_CHOICE = -1

_NEVER, _SURELY = -1, -2  # in place of a state's number in the equations
_DISCOUNT, _DISCOUNTED_SWEEPS, _SETTLED = 0.995, 300, 1e-4


class Values:
    """`lower` and `upper` bound each state's probability; 0 and 1 are found on the graph.

    The gap is relative to the mean over the `watched` states.
    """

    def __init__(self, mdp: Mdp, accepting: Bools, watched: Ints, progress: Progress) -> None:
        self._mdp = mdp
        self._accepting = accepting
        blocks, classes, self._internal = end_components(mdp)
        in_one = np.add.reduceat(self._internal, mdp.firsts[:-1]) > 0
        self._home = np.isin(classes, classes[accepting & in_one], kind="table")
        nearest, _ = reaching(mdp, self._home, np.ones(mdp.choices, np.int64))
        self._never = np.bincount(nearest, minlength=mdp.states) == 0
        # With each end component as one state, no policy can linger: all that is not lost is won.
        self._riskless = 1 - self._internal
        risky = attractor_of_chance(mdp, self._riskless, classes, self._never, self._home)
        self.almost_sure = ~risky

        open_ = nearest[risky[nearest]]
        open_ = open_[np.argsort(blocks[open_], kind="stable")]
        leaders = open_[np.sort(np.unique(classes[open_], return_index=True)[1])]
        by_class = np.full(mdp.states, _NEVER)
        by_class[classes[leaders]] = np.arange(len(leaders))
        self._numbers = numbers = np.where(risky, by_class[classes], _SURELY)
        exits = np.flatnonzero((numbers[mdp.owners] >= 0) & (self._internal == 0))
        exits = exits[np.argsort(numbers[mdp.owners[exits]], kind="stable")]
        found = Bounds(np.zeros(0), np.zeros(0), np.zeros(0, bool))
        if len(exits):
            firsts = np.flatnonzero(np.diff(blocks[leaders], prepend=-1, append=-1))
            watched = numbers[watched]
            found = bounds(self._condensed(exits, firsts), watched[watched >= 0], progress)
        self._best_exits = exits[found.optimal]
        self.lower = np.append(found.lower, [1.0, 0.0])[numbers]
        self.upper = np.append(found.upper, [1.0, 0.0])[numbers]

    def _condensed(self, exits: Ints, blocks: Ints) -> Bellman:
        mdp = self._mdp
        sizes = mdp.starts[exits + 1] - mdp.starts[exits]
        condensed = Mdp(
            firsts=offsets(np.bincount(self._numbers[mdp.owners[exits]])),
            starts=np.zeros(len(exits) + 1, np.int64),
            targets=np.empty(sizes.sum(), np.int64),
            chances=np.empty(sizes.sum()),
        )
        wins, losses = np.zeros((2, len(exits)))
        equations = Bellman.of(condensed, wins, losses, blocks, terms=sizes.max())
        native.kernel(_condense)(mdp, mdp.owners, exits, len(exits), self._numbers, equations)
        return equations

    def policy(self) -> Ints:
        """For each state, among the choices that attain `lower`, one that is accepted soon.

        Where the probability is 0, it gathers what accepting visits it can; where there are none,
        it is `NO_CHOICE`.
        """
        mdp, owners = self._mdp, self._mdp.owners
        on_the_way_home = (self._numbers == _SURELY) & ~self._home
        allowed = self._internal | (self._riskless & on_the_way_home[owners])
        allowed[self._never[owners]] = 1
        allowed[self._best_exits] = 1

        rewards = np.where(allowed, self._accepting[owners], -np.inf)
        worth = np.zeros(mdp.states)
        native.kernel(_discounted_values)(mdp, mdp.states, rewards, worth)
        chosen = best_choices(mdp, rewards + _DISCOUNT * mdp.means(worth))

        # Where those choices would never arrive, take any that gets nearer.
        goal = self._home & self._accepting
        stuck = reaching(mdp, goal, np.bincount(chosen, minlength=mdp.choices))[1] < 0
        ways = reaching(mdp, goal, allowed)[1]
        chosen = np.where(stuck & (ways >= 0), ways, chosen)
        return np.where(self._never & (worth == 0), NO_CHOICE, chosen)


def _condense(
    mdp: Mdp, owners: Ints, exits: Ints, count: int, numbers: Ints, equations: Bellman
) -> None:
    """Each exit, given that it leaves its own class: else it would only be tried again."""
    condensed, place = equations.mdp, 0
    for new in range(count):
        own, away = numbers[owners[exits[new]]], 0.0
        for k in range(mdp.starts[exits[new]], mdp.starts[exits[new] + 1]):
            after = numbers[mdp.targets[k]]
            if after == own:
                continue
            away += mdp.chances[k]
            if after == _SURELY:
                equations.wins[new] += mdp.chances[k]
            elif after == _NEVER:
                equations.losses[new] += mdp.chances[k]
            else:
                condensed.targets[place] = after
                condensed.chances[place] = mdp.chances[k]
                place += 1
        equations.wins[new] /= away
        equations.losses[new] /= away
        for k in range(condensed.starts[new], place):
            condensed.chances[k] /= away
        condensed.starts[new + 1] = place


def _discounted_values(mdp: Mdp, states: int, rewards: Floats, worth: Floats) -> None:
    for _ in range(_DISCOUNTED_SWEEPS):
        rise = 0.0
        for state in range(states):
            best = 0.0
            for choice in range(mdp.firsts[state], mdp.firsts[state + 1]):
                best = max(best, rewards[choice] + _DISCOUNT * mean_after(mdp, choice, worth))
            rise = max(rise, best - worth[state])
            worth[state] = best
        if rise <= _SETTLED:
            return
