"""Which engine holds a game's sets. BDDs compress the sets of a plant whose parts are independent,
and bit arrays are far quicker where they are coupled."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bddabs.abstraction.job import Job
from bddabs.abstraction.ordering import layout_of, parts_of, upstream_of
from bddabs.abstraction.plan import Plan
from bddabs.abstraction.structure import Group
from bddabs.core import limits
from bddabs.core.arrays import Ints
from bddabs.language.problem import Problem
from bddabs.space.expressions import ZERO, Evaluator
from bddabs.space.grid import Inputs
from bddabs.symbolic.bits.engine import BitEngine
from bddabs.symbolic.bits.words import WORD_VARIABLES
from bddabs.symbolic.engine import open_engine
from bddabs.symbolic.layout import PAIR, Field, Layout, Role
from bddabs.symbolic.universe import Universe

_WORTH_BITS = 10**6  # pairs; with fewer, either engine takes a moment
_MOST_PAIRS_KEPT = 2**33  # bits
_LIVE_SETS = 10  # of pairs, besides those of each hold
_SETS_OF_CELLS = 16


def open_universe(job: Job, plan: Plan, memory: Inputs) -> Universe:
    layout, given = layout_of(job.problem, plan.groups, memory), job.resources
    name = given.engine or engine_for(job, plan, layout)
    if name == "bits":
        return Universe(layout, bit_engine(job, plan, layout))
    engine = open_engine(name, layout.names, job.problem.pairs, given.jobs, given.memory)
    return Universe(layout, engine)


def engine_for(job: Job, plan: Plan, layout: Layout) -> str:
    problem, groups = job.problem, plan.groups
    if not plan.factored or problem.pairs * len(problem.holds) < _WORTH_BITS:
        return "oxidd"
    if len(parts_of(groups)) > 1 or layout.memory.size > 1:
        return "oxidd"
    axes = _axes_in_memory(problem, groups)
    if _keeps_one_input(job, plan, layout):
        return "bits"
    bits = _bits(layout, axes, Role.MEMORY, *PAIR)
    if bits > limits.BIT_ARRAY_BITS or _bytes(problem, bits) > job.resources.memory:
        return "oxidd"
    if axes[-1] in _word_axes(problem, groups):
        return "bits"
    is_dense = max(group.rows for group in groups) * 4 > problem.pairs
    return "bits" if is_dense and not any(axis.integer for axis in problem.grid.axes) else "oxidd"


def _keeps_one_input(job: Job, plan: Plan, layout: Layout) -> bool:
    """Where the pairs are too many for a set, and the game can do without any."""
    problem, axes = job.problem, _axes_in_memory(job.problem, plan.groups)
    return (
        _bits(layout, axes, *PAIR) > _MOST_PAIRS_KEPT
        and _bits(layout, axes, Role.STATE) <= limits.BIT_ARRAY_BITS / _SETS_OF_CELLS
        and axes[-1] in _word_axes(problem, plan.groups)
        and problem.proves
        and job.task.acceptance.runs_can_judge
        and (problem.holds, layout.memory.size) == ((1,), 1)
        and not (problem.checks_path or any(axis.integer for axis in problem.grid.axes))
    )


def bit_engine(job: Job, plan: Plan, layout: Layout) -> BitEngine:
    axes, jobs = _axes_in_memory(job.problem, plan.groups), job.resources.jobs
    if _keeps_one_input(job, plan, layout):
        job.progress.check(_bits(layout, axes, Role.STATE) / 8 * _SETS_OF_CELLS)
        return BitEngine(layout, axes, jobs, _preferred(job.problem))
    bits = _bits(layout, axes, Role.MEMORY, *PAIR)
    advice = "Use fewer cells or inputs, or '--engine oxidd'."
    limits.require(bits, limits.BIT_ARRAY_BITS, "bits in a set of pairs", advice)
    job.progress.check(_bytes(job.problem, bits))
    return BitEngine(layout, axes, jobs)


def _preferred(problem: Problem) -> Ints:
    """The inputs by their cost, and then each axis in turn by its distance from zero."""
    inputs = problem.inputs
    (costs,) = Evaluator(inputs.variables, [ZERO if problem.cost is None else problem.cost])(
        *inputs.table
    )
    keys = [costs, *(key for values in inputs.table for key in (np.abs(values), values))]
    return np.lexsort(keys[::-1])


def _bits(layout: Layout, axes: Sequence[int], *roles: Role) -> int:
    last = len(layout.levels([Field(Role.STATE, axes[-1])]))
    return 2 ** (len(layout.levels_of(*roles)) + max(WORD_VARIABLES - last, 0))


def _bytes(problem: Problem, bits: int) -> float:
    return bits / 8 * (_LIVE_SETS + 4 * len(problem.holds))


def _word_axes(problem: Problem, groups: Sequence[Group]) -> list[int]:
    """Those that are only shifted and drive no other, so that a word of cells moves as one."""
    drivers = {k for group in groups for k in group.states}
    shifted = (k for group in groups for k in sorted(group.shifted) if k not in drivers)
    return [k for k in shifted if not problem.grid.axes[k].periodic]


def _axes_in_memory(problem: Problem, groups: Sequence[Group]) -> list[int]:
    """Drivers come before what they drive, and the last axis fills its words best. In a tie it is
    the later one, along which the tables run."""
    shape, upstream = problem.grid.shape, upstream_of(groups)

    def filling(k: int) -> float:
        return shape[k] / max(1 << (shape[k] - 1).bit_length(), 64)

    candidates = _word_axes(problem, groups) or range(len(shape))
    last = max(candidates, key=lambda k: (min(shape[k], 64), filling(k), k))
    others = (k for k in range(len(shape)) if k != last)
    return [*sorted(others, key=lambda k: (len(upstream[k]), k not in upstream[last])), last]
