"""The greatest probability of being in accepting states again and again, and a policy for it."""

from __future__ import annotations

import numpy as np

from bddabs.abstraction.mdp import Mdp
from bddabs.core.arrays import Bools, Floats, Ints, offsets
from bddabs.core.progress import Progress
from bddabs.kernels import native
from bddabs.solvers.mdp.graphs import end_components, reaching, starve
from bddabs.solvers.mdp.iteration import Equations, best_choices, bounds

NO_CHOICE = -1

_NEVER, _SURELY = -1, -2  # in place of a state's number in the equations
_DISCOUNT, _HASTE_SWEEPS = 0.995, 300
_TIE = 1e-13


class Solution:
    """`lower` and `upper` bound each state's probability; 0 and 1 are found on the graph."""

    def __init__(self, mdp: Mdp, accepting: Bools, progress: Progress) -> None:
        self._mdp, self._accepting = mdp, accepting
        blocks, classes, self._internal = end_components(mdp)
        in_one = np.add.reduceat(self._internal, mdp.firsts[:-1]) > 0
        self._home = np.isin(classes, classes[accepting & in_one], kind="table")
        nearest, _ = reaching(mdp, self._home, np.ones(mdp.choices, np.int64))
        self._never = np.bincount(nearest, minlength=mdp.states) == 0
        # With each end component as one state, no policy can linger: all that is not lost is won.
        self._riskless = 1 - self._internal
        risky = starve(mdp, self._riskless, classes, self._never, self._home)

        open_ = nearest[risky[nearest]]
        open_ = open_[np.argsort(blocks[open_], kind="stable")]
        leaders = open_[np.sort(np.unique(classes[open_], return_index=True)[1])]
        by_class = np.full(mdp.states, _NEVER)
        by_class[classes[leaders]] = np.arange(len(leaders))
        self._numbers = numbers = np.where(risky, by_class[classes], _SURELY)
        self._exits = np.flatnonzero((numbers[mdp.owners] >= 0) & (self._internal == 0))
        self._exits = self._exits[np.argsort(numbers[mdp.owners[self._exits]], kind="stable")]
        self._equations = self._condensed(
            np.flatnonzero(np.diff(blocks[leaders], prepend=-1, append=-1))
        )
        self._values, upper = bounds(self._equations, progress)
        self.lower, self.upper = (np.append(v, [1.0, 0.0])[numbers] for v in (self._values, upper))

    def _condensed(self, blocks: Ints) -> Equations:
        mdp, exits = self._mdp, self._exits
        firsts = offsets(np.bincount(self._numbers[mdp.owners[exits]]))
        room = int((mdp.starts[exits + 1] - mdp.starts[exits]).sum())
        starts, constants = np.zeros(len(exits) + 1, np.int64), np.zeros(len(exits))
        targets, chances = np.empty(room, np.int64), np.empty(room)
        native.kernel(_condense)(
            mdp.starts, mdp.targets, mdp.chances, mdp.owners, exits, len(exits), self._numbers,
            starts, targets, chances, constants,
        )  # fmt: skip
        return Equations(Mdp(firsts, starts, targets, chances), constants, blocks)

    def policy(self) -> Ints:
        """A choice for each state that attains `lower`, and is in a hurry. Where the probability is
        0, it gathers what accepting visits it can; where there are none, it is `NO_CHOICE`."""
        mdp, owners = self._mdp, self._mdp.owners
        allowed = (
            self._internal | self._riskless * ((self._numbers == _SURELY) & ~self._home)[owners]
        )
        allowed[self._never[owners]] = 1
        if len(self._exits):
            gains = self._equations.gains(self._values)
            best = gains[best_choices(self._equations.mdp, gains)][self._equations.mdp.owners]
            allowed[self._exits[gains >= best - _TIE]] = 1

        rewards = np.where(allowed, self._accepting[owners], -np.inf)
        slowed = Mdp(mdp.firsts, mdp.starts, mdp.targets, _DISCOUNT * mdp.chances)
        haste, worth = Equations(slowed, rewards, np.array([0, mdp.states])), np.zeros(mdp.states)
        haste.sweep(worth, 1e-4, _HASTE_SWEEPS)
        chosen = best_choices(mdp, haste.gains(worth))

        # Where the hurried choices would never arrive, take any that gets nearer.
        goal = self._home & self._accepting
        hurried = np.bincount(chosen, minlength=mdp.choices)
        stuck, ways = reaching(mdp, goal, hurried)[1] < 0, reaching(mdp, goal, allowed)[1]
        chosen = np.where(stuck & (ways >= 0), ways, chosen)
        return np.where(self._never & (worth == 0), NO_CHOICE, chosen)


def _condense(
    starts: Ints, targets: Ints, chances: Floats, owners: Ints, exits: Ints, count: int,
    numbers: Ints, new_starts: Ints, new_targets: Ints, new_chances: Floats, constants: Floats,
) -> None:  # fmt: skip
    """Each exit, given that it leaves its own class: else it would only be tried again."""
    place = 0
    for new in range(count):
        own, away = numbers[owners[exits[new]]], 0.0
        for k in range(starts[exits[new]], starts[exits[new] + 1]):
            after = numbers[targets[k]]
            away += chances[k] * (after != own)
            constants[new] += chances[k] * (after == _SURELY)
            if after >= 0 and after != own:
                new_targets[place], new_chances[place] = after, chances[k]
                place += 1
        constants[new] /= away
        for k in range(new_starts[new], place):
            new_chances[k] /= away
        new_starts[new + 1] = place
