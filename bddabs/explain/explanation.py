"""Why a spec has no controller, and what to change. A cause is tested by solving a variant."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from bddabs.core.resources import Resources
from bddabs.explain.diagnosis import MAY_STAY, Diagnosis, Witness
from bddabs.explain.impossibility import is_impossible
from bddabs.explain.passages import is_joined, refined, start_cells
from bddabs.explain.trials import Fix, Solves, Trials
from bddabs.language.edits import Editor
from bddabs.language.problem import Source
from bddabs.solvers.base import Strategy
from bddabs.solvers.games.objective import Objective
from bddabs.solvers.games.solver import GameSolver
from bddabs.space.paving import cells_that_would_do
from bddabs.space.regions import Region, Rounding
from bddabs.symbolic.rounding import cells_of
from bddabs.tasks.labelling import holds_no_cell
from bddabs.tasks.task import Acceptance

IMPOSSIBLE, ON_THIS_GRID, UNDECIDED = "impossible", "lost on this grid", "undecided"

Candidates = Iterator[tuple[str, Source]]

_SHARES = (0.75, 0.5, 0.25, 0.1)
_FACTORS = (2, 3, 4, 8, 16)


@dataclass(frozen=True)
class Explanation:
    """The `verdict` is "impossible" only with a proof, and "lost on this grid" only if other cells,
    input levels or another period were seen to solve the task. Otherwise it is "undecided"."""

    cause: str
    verdict: str
    why: str
    advice: str
    fixes: list[Fix] = field(default_factory=list)
    part: str | None = None  # of the task, that fails
    stall: str | None = None
    witness: Witness | None = None
    cut_short: bool = False  # some trial ran out of time


UNCERTIFIED = Explanation(
    "failed runs",
    UNDECIDED,
    "The plant does what its abstraction does not show, and repairs did not cover it.",
    "For a sampled abstraction, lower mu or use 'abstraction sound'. For a growth bound, check it.",
)
CONTRADICTED = Explanation(
    "contradicted",
    UNDECIDED,
    "Whole runs of the plant do what its single steps, or its own table, rule out.",
    "Make its hidden state a state of the spec, or end the plant's line with 'random'.",
)
TOO_LARGE = Explanation(
    "too large",
    UNDECIDED,
    "The game has too many pairs of cell and input to search for the cause.",
    "Ask again on a coarser grid.",
)
BY_CHANCE = Explanation(
    "chance",
    UNDECIDED,
    "No policy was found that meets the task often enough.",
    "Use more cells, samples or learning steps, a longer horizon, or a larger risk. Noise that can "
    "always cause a failure does so in the end: then ask for 'stay', or for a task that ends.",
)


def explainer(
    solver: GameSolver, strategy: Strategy, resources: Resources, solves: Solves
) -> Callable[[float], Explanation]:
    """A function from the seconds that trials may take to the explanation."""

    def explain(seconds: float) -> Explanation:
        diagnosis = Diagnosis(solver.objective, solver.abstraction, strategy)
        trials = Trials(solver.objective.problem, solves, resources, seconds)
        with resources.memory_limit():
            return _Explainer(solver.objective, diagnosis, trials).explanation()

    return explain


class _Explainer:
    def __init__(self, objective: Objective, diagnosis: Diagnosis, trials: Trials) -> None:
        self._objective = objective
        self._diagnosis = diagnosis
        self._trials = trials
        self._problem = problem = objective.problem
        self._task = objective.task
        self._universe = objective.universe
        self._nothing = objective.universe.engine.false
        self._editor = Editor(problem)
        self._witness = diagnosis.witness()
        self._unreached = trials.run(lambda resources: diagnosis.unreached(resources.progress))
        self._continuous = [axis.name for axis in problem.grid.axes if not axis.integer]

    def explanation(self) -> Explanation:
        found = self._formula() or self._start() or self._thin_region() or self._walls()
        found = found or self._edge_or_dynamics()
        part = found.part
        if part is None and self._unreached:
            goal, origin = self._unreached
            part = f"reaching {goal.text}" + (f" from {origin.text}" if origin else "")
        if part is None:
            easier = self._trials.first_that_solves(self._editor.easier_tasks())
            part = f"{easier.advice}: without it, the rest is solved" if easier else None
        return replace(
            found,
            part=part or self._problem.task_text,
            stall=self._diagnosis.stall(),
            witness=self._witness,
            cut_short=self._trials.cut_short,
        )

    def _formula(self) -> Explanation | None:
        if self._problem.requirement.is_satisfiable():
            return None
        why = "The formula is unsatisfiable: no finite trace meets it, whatever the plant does."
        advice = (
            "Remove a part that contradicts another. At the last step, X is false and F is now."
        )
        return Explanation("unsatisfiable", IMPOSSIBLE, why, advice)

    def _start(self) -> Explanation | None:
        problem, universe = self._problem, self._universe
        if reason := self._objective.unreadable_start():
            return Explanation("start", UNDECIDED, f"T{reason[1:]}.", "Widen the domain.")
        if (unsafe := self._diagnosis.unsafe_start()) == self._nothing:
            return None
        extent = self._diagnosis.extent(unsafe)
        where = f"The start set touches cells that the task forbids, within {extent}"
        generous = Objective.of(problem, self._task, universe, Rounding.OUTWARD)
        if start_cells(problem, universe) & ~universe.at_first(generous.safe) != self._nothing:
            why = f"{where}, and some starts fail at once."
            return Explanation("start", IMPOSSIBLE, why, "Move the start.", part="the start")
        why = f"{where}: a cell on a region's border counts against the controller."
        advice = "Use more cells, or move the start from the border."
        found = self._on_grid("start", why, advice, self._finer(self._continuous))
        return replace(found, part="the start")

    def _edge_or_dynamics(self) -> Explanation:
        if (cornered := self._diagnosis.cornered_start()) == self._nothing:
            return self._dynamics()
        why = f"From {self._diagnosis.extent(cornered)}, every input may leave the safe domain."
        wider = [("Widen the domain.", self._editor.domain(share)) for share in (0.05, 0.25)]
        fix = self._trials.first_that_solves(wider)
        if not fix and ((other := self._dynamics()).fixes or other.verdict != UNDECIDED):
            return other
        advice = "Widen the domain there, or move the start; then ask again."
        return Explanation(
            "edge of the domain", UNDECIDED, why, advice, [fix] if fix else [], "the start"
        )

    def _thin_region(self) -> Explanation | None:
        problem = self._problem
        if self._task.needs_every_goal or not self._unreached:
            return None
        region = self._unreached[0]
        free = region.predicate & ~problem.unsafe
        if cells_of(self._universe, free, Rounding.INWARD) != self._nothing:
            return None
        least = {axis.name: axis.cells for axis in cells_that_would_do(free, problem.grid)}
        candidates = itertools.chain(
            [("Use enough cells for it.", self._editor.cells(least))], self._finer(list(least))
        )
        why = f"{holds_no_cell(problem, region)}."
        return self._on_grid("thin region", why, "Use more cells, or widen it.", candidates)

    def _walls(self) -> Explanation | None:
        problem, task = self._problem, self._task
        goal = self._unreached[0] if self._unreached else None
        if task.needs_every_goal and task.acceptance is not Acceptance.SAFETY:
            goal = goal or task.goals[0]
        if not (problem.start and goal) or self._joined(goal, 1, Rounding.INWARD) is not False:
            return None
        if self._joined(goal, 8, Rounding.OUTWARD) is False:
            if not (problem.checks_path and task.needs_every_goal):
                return None
            why = f"Obstacles wall '{goal.text}' off from the start: no continuous path joins them."
            return Explanation("walled off", IMPOSSIBLE, why, "Open a passage, or move the start.")
        if not self._joined(goal, 8, Rounding.INWARD):
            return None
        why = (
            f"A passage to '{goal.text}' is closed by rounding: it is open, but every cell in it "
            "touches an obstacle."
        )
        names = [a.name for a, b in zip(problem.grid.axes, refined(problem, 2).axes) if a != b]
        advice = f"Use more cells along {', '.join(names)}."
        return self._on_grid("passage closed", why, advice, self._finer(names))

    def _joined(self, goal: Region, factor: int, rounding: Rounding) -> bool | None:
        grid = refined(self._problem, factor)
        return self._trials.run(
            lambda r: is_joined(self._problem, grid, goal, rounding, r.progress)
        )

    def _dynamics(self) -> Explanation:
        problem, trials, editor = self._problem, self._trials, self._editor
        ends = itertools.product(*((d.low, d.high) for d in problem.disturbances))
        proof = any(self._impossible(pushes) for pushes in itertools.islice(ends, 16))
        verdict = IMPOSSIBLE if proof else UNDECIDED

        found = self._deadline(verdict)
        if found is None and trials.solves(editor.disturbances(0)):
            why = "The disturbance is stronger than the inputs: without it, the task is solved."
            advice = "Use stronger inputs, or bound the disturbance more tightly."
            smaller = (
                (f"Cut the disturbance to {s:.0%}.", editor.disturbances(s)) for s in _SHARES
            )
            fixes = map(trials.first_that_solves, (self._stronger(), smaller))
            found = Explanation("disturbance", verdict, why, advice, list(filter(None, fixes)))
        if found is None and trials.solves(editor.errors(0)):
            why = "The sensor error is too large: without it, the task is solved."
            smaller = ((f"Cut the sensor error to {s:.0%}.", editor.errors(s)) for s in _SHARES)
            better = list(filter(None, [trials.first_that_solves(smaller)]))
            found = Explanation("sensor error", verdict, why, "Use a better sensor.", better)
        if proof:
            return found or self._out_of_reach()
        coarse = self._coarse()
        if found is None or (coarse.verdict == ON_THIS_GRID and found.cause != "deadline"):
            return coarse
        solving = [fix for fix in coarse.fixes if fix.solves]
        return replace(found, verdict=coarse.verdict, fixes=found.fixes + solving)

    def _impossible(self, pushes: tuple[float, ...]) -> bool:
        return bool(self._trials.run(lambda r: is_impossible(self._problem, pushes, r)))

    def _deadline(self, verdict: str) -> Explanation | None:
        if self._task.deadline is None:
            return None
        least = self._trials.run(lambda r: self._diagnosis.least_deadline(r.progress))
        if least is None:
            return None
        # Unfinished pairs flatter a lazy abstraction, so its least may be a little short.
        tried = (
            n for n in range(least, least + 8) if self._trials.solves(self._editor.deadline(n))
        )
        steps = next(tried, None)
        amount = f"{steps:,} steps" if steps else f"{least:,} steps or more"
        why = f"The deadline is too short: on this grid the least is {amount}."
        advice = f"Allow {amount}."
        fix = self._trials.fix(advice, self._editor.deadline(steps or least), solves=bool(steps))
        return Explanation("deadline", verdict, why, advice, [fix], part="the deadline")

    def _out_of_reach(self) -> Explanation:
        starts = "any state" if self._problem.endless else "any state outside the goal"
        if self._problem.start:
            starts = "some start"
        why = f"With these inputs and this period, no run from {starts} meets the task."
        fixes = list(filter(None, [self._trials.first_that_solves(self._stronger())]))
        advice = "Use stronger or more inputs, or ask for less."
        return Explanation("out of reach", IMPOSSIBLE, why, advice, fixes)

    def _coarse(self) -> Explanation:
        axes = self._diagnosis.sticky_axes()
        may_stay = self._continuous and self._witness and MAY_STAY in self._witness.inputs
        if (axes or may_stay) and self._task.acceptance is not Acceptance.SAFETY:
            along = f" along {', '.join(axes)}" if axes else ""
            why = f"A cell is too large to leave in one period{along}: progress is never sure."
            candidates = itertools.chain(
                self._periods(_FACTORS), self._finer(axes or self._continuous)
            )
            return self._on_grid(
                "cell too large", why, "Use more cells or a longer period.", candidates
            )
        why = "A step may end in several cells, some of which lose: the grid may be too coarse."
        if fix := self._trials.first_that_solves(self._periods((2, 4, 8))):
            short = "A cell is too large beside one period's step: rounding outweighs the inputs."
            return Explanation("cell too large", ON_THIS_GRID, short, fix.advice, [fix])
        levels = [("Use more input levels.", self._editor.inputs(1, 2))]
        candidates = itertools.chain(levels, self._periods((0.5,)), self._finer(self._continuous))
        return self._on_grid("coarse grid", why, "Use more cells or input levels.", candidates)

    def _on_grid(self, cause: str, why: str, advice: str, candidates: Candidates) -> Explanation:
        fix = self._trials.first_that_solves(candidates)
        return Explanation(
            cause, ON_THIS_GRID if fix else UNDECIDED, why, advice, [fix] if fix else []
        )

    def _finer(self, names: list[str]) -> Candidates:
        axes = self._problem.grid.axes
        for factor, chosen in itertools.product(
            _FACTORS, dict.fromkeys(map(tuple, (names, self._continuous)))
        ):
            counts = {axis.name: axis.cells * factor for axis in axes if axis.name in chosen}
            advice = f"Use {factor} times the cells along {', '.join(chosen)}."
            yield advice, self._editor.cells(counts)

    def _periods(self, factors: tuple[float, ...]) -> Candidates:
        """None where the period is part of a growth bound's meaning, or of the formula's, or where
        a longer step could pass an obstacle unseen."""
        problem = self._problem
        if not (problem.equations and problem.period) or problem.growth or self._task.counts_steps:
            return
        for factor in factors:
            if factor < 1 or problem.checks_path:
                yield f"Use {factor:g} times the period.", self._editor.period(factor)

    def _stronger(self) -> Candidates:
        return ((f"Use inputs {k} times as strong.", self._editor.inputs(k, 1)) for k in _FACTORS)
