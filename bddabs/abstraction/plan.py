"""How a problem will be abstracted, decided before any work; a hopeless one is refused here."""

from __future__ import annotations

from dataclasses import dataclass, replace

from bddabs.abstraction.sampled.stopping import stopping_rule
from bddabs.abstraction.structure import Group, groups_of
from bddabs.core import limits
from bddabs.core.errors import LimitError, UsageError
from bddabs.language.problem import Problem

_WORTH_FACTORING = 2 * 10**6  # pairs; fewer are sampled whole, which gives a tighter relation
_TRIED_HOLDS = 1, 2, 4, 8
_ROWS_WORTH_TRYING, _DEARER_IF_SAMPLED = 2 * 10**7, 100


@dataclass(frozen=True)
class Plan:
    groups: list[Group]
    factored: bool  # one table for each group, and not one entry for each pair
    rows: int  # of the tables, or the pairs
    lazy: bool


def plan_of(problem: Problem, own_distribution: bool = False) -> Plan:
    groups, settings = groups_of(problem), problem.sampling
    rows = sum(group.rows for group in groups)
    factored = problem.proves or settings.factored
    if own_distribution and factored:
        raise UsageError("a sampler of your own needs 'abstraction sampled', without 'factored'")
    if factored is None:
        possible = settings.bound != "paper" and not (own_distribution or settings.lazy)
        is_large = problem.pairs > max(_WORTH_FACTORING, 4 * rows)
        # Only tables follow a hold in compiled code.
        factored = possible and (is_large or bool(problem.equations and problem.holds[-1] > 1))
    lazy = settings.lazy
    if lazy is None:
        lazy = not (problem.equations or problem.proves or settings.bound == "paper")
    plan = Plan(groups, factored, rows if factored else problem.pairs, lazy)
    _require_feasible(problem, plan)
    return plan


def with_holds(problem: Problem, own_distribution: bool) -> Problem | None:
    """The problem to try next if the start loses, unless holds cannot help it or cost too much.

    A growth bound was stated for one period, and a black box's calls are the user's to spend.
    """
    if problem.stated_holds or not (problem.start and problem.equations) or problem.growth:
        return None
    if not problem.grid.widths.any():  # no rounding stands in the way
        return None
    held = replace(problem, stated_holds=_TRIED_HOLDS)
    try:
        plan = plan_of(held, own_distribution)
    except LimitError:
        return None
    most = _ROWS_WORTH_TRYING if problem.proves else _ROWS_WORTH_TRYING // _DEARER_IF_SAMPLED
    return held if plan.factored and plan.rows <= most else None


def _require_feasible(problem: Problem, plan: Plan) -> None:
    grid, settings = problem.grid, problem.sampling
    largest = max(plan.groups, key=lambda group: group.rows)
    what, axes = "pairs of cell and input", len(grid.axes)
    if plan.factored and plan.rows != problem.pairs:
        what = f"table rows, for {limits.rounded(problem.pairs)} {what}"
        axes = max(len(largest.states), 1)
    if problem.equations is None:
        why = "A black box is tried on every pair; equations may need far fewer."
    elif not plan.factored and 4 * largest.rows < problem.pairs:
        why = "With 'abstraction sampled { factored = true }' far fewer would do."
    else:
        names = [grid.names[k] for k in largest.states]
        names += [problem.inputs.names[k] for k in largest.inputs]
        why = f"The next {grid.names[largest.axes[0]]} depends on all of {', '.join(names)}."
    factor = (plan.rows * problem.holds[-1] / limits.ROWS) ** (1 / axes)
    advice = (
        f"{why} Use {factor + 0.05:.1f} times fewer cells on each axis, or fewer states or inputs."
    )
    limits.require(plan.rows * problem.holds[-1], limits.ROWS, what, advice)
    if not problem.proves:
        points = plan.rows * stopping_rule(settings, grid.size, plan.rows).fewest_points
        advice = "Use fewer cells, a larger mu, or 'bound = sequential'."
        limits.require(points, limits.SAMPLED_POINTS, "points to sample", advice)
