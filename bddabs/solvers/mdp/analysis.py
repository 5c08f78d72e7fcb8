"""A model times a monitor, solved; and the same from a spec, with its controller."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.abstraction.markov import model_of
from bddabs.abstraction.mdp import Mdp
from bddabs.control.policy import NO_INPUT
from bddabs.core.arrays import Ints
from bddabs.core.errors import UsageError
from bddabs.core.progress import Progress
from bddabs.core.resources import Resources
from bddabs.core.seeds import root_seed
from bddabs.formats.drn import write_drn
from bddabs.language.problem import Problem
from bddabs.logic.buchi import Buchi
from bddabs.logic.monitor import Monitor
from bddabs.plants import open_plant
from bddabs.solvers.mdp.product import Product
from bddabs.solvers.mdp.solution import NO_CHOICE, Solution
from bddabs.solvers.tabular import Certified, Table
from bddabs.tasks.labelling import Cells


class Optimum:
    """The solved product of a model and a monitor."""

    def __init__(
        self, mdp: Mdp, letters: Ints, monitor: Monitor, origins: Ints, progress: Progress
    ) -> None:
        self._mdp, self._letters, self._monitor = mdp, letters, monitor
        with progress.stage("product"):
            self.product = product = Product.of(mdp, letters, monitor, origins)
        with progress.stage("solve"):
            self._solution = Solution(product.mdp, product.accepting, progress)
        self.lower, self.upper = (
            self._solution.lower[product.seeds],
            self._solution.upper[product.seeds],
        )

    def figures(self, starts: Ints | slice = slice(None)) -> dict[str, Any]:
        """`starts` are places among the origins."""
        lower, upper = self.lower[starts], self.upper[starts]
        return {
            "probability": float(lower.mean()),
            "lower": float(lower.mean()),
            "upper": float(upper.mean()),
            "least": float(lower.min()),
            "starts": len(lower),
            "automaton_states": self._monitor.states,
            "product_states": self.product.mdp.states,
        }

    def table(self) -> Table:
        """For a model whose last two states are its sinks."""
        product, size, firsts = self.product, self._mdp.states, self.product.mdp.firsts
        chosen, own = self._solution.policy(), np.arange(product.mdp.states)
        jumps = chosen - firsts[:-1] >= np.diff(self._mdp.firsts)[product.keys % size]
        landed = np.where(jumps, product.mdp.targets[product.mdp.starts[chosen * jumps]], own)
        inputs = np.where(chosen[landed] == NO_CHOICE, NO_INPUT, chosen[landed] - firsts[landed])
        by_place = (
            np.append(v, NO_INPUT)[product.index] for v in (inputs, product.keys[landed] // size)
        )
        return Table.of(self._monitor, self._letters, *by_place)


class Analysis(contextlib.ExitStack):
    """A spec's MDP, solved. Its plant stays open until the `with` block ends."""

    def __init__(
        self,
        problem: Problem,
        seed: int,
        resources: Resources,
        automaton: Buchi | None = None,
        *,
        everywhere: bool,
    ) -> None:
        super().__init__()
        self._problem, self._resources, progress = problem, resources, resources.progress
        sampling_seed, self._seed = root_seed(seed).spawn(2)
        with progress.stage("regions"):
            self._cells = Cells(problem)
            (self._monitor, self._letters), self._starts = (
                self._cells.monitored(automaton),
                self._cells.starts(),
            )
        with contextlib.ExitStack() as guard:
            with progress.stage("compile"):
                self._plant = guard.enter_context(
                    contextlib.closing(open_plant(problem, resources))
                )
            with progress.stage("abstract"):
                self._model = model_of(
                    problem, self._plant, np.arange(problem.pairs), sampling_seed, resources
                )
            origins = np.arange(problem.grid.size) if everywhere else self._starts
            self._optimum = self._solved(self._model.of_every_pair(problem), origins)
            self.push(guard.pop_all())
        self.facts = {
            **self._optimum.figures(self._starts if everywhere else slice(None)),
            "abstraction": self._model.facts,
            "transitions": len(self._model.choices.targets),
            "plant_calls": self._model.plant_calls,
            "seed": seed,
        }

    def _solved(self, mdp: Mdp, origins: Ints) -> Optimum:
        return Optimum(mdp, self._letters, self._monitor, origins, self._resources.progress)

    def certified(self) -> Certified:
        with self._resources.progress.stage("policy"):
            table = self._optimum.table()
        return Certified.of(
            table, self._problem, self._plant, self.facts, self._seed, self._resources
        )

    def confidence(self) -> dict[str, float]:
        """For counts: bounds that hold for every MDP within their confidence intervals."""
        if self._model.facts["kind"] == "exact":
            return {}
        problem, ends = self._problem, {}
        for end, sink in (("lower", problem.grid.size), ("upper", problem.grid.size + 1)):
            mdp = self._model.doubted(problem, sink).of_every_pair(problem)
            ends[end] = self._solved(mdp, self._starts).figures()[end]
        return ends

    def write(self, path: Path) -> None:
        """The state after the cells, "failed", stands for leaving the domain or an unsafe path."""
        problem, mdp = self._problem, self._model.of_every_pair(self._problem)
        labels = {
            r.text: np.append(self._cells.of(r.predicate), [False] * 2) for r in problem.regions
        }
        for name, states in (("init", self._starts), ("failed", [problem.grid.size])):
            if name in labels:
                raise UsageError(f"the label '{name}' is taken in a DRN file; rename that region")
            labels[name] = np.bincount(states, minlength=mdp.states) > 0
        write_drn(path, mdp, labels)
