"""Which engine holds a game's sets. BDDs compress the sets of a plant whose parts are independent,
and bit arrays are far quicker where they are coupled."""

from __future__ import annotations

from collections.abc import Sequence

from bddabs.abstraction.job import Job
from bddabs.abstraction.ordering import layout_of, parts_of, upstream_of
from bddabs.abstraction.plan import Plan
from bddabs.abstraction.structure import Group
from bddabs.core import limits
from bddabs.language.problem import Problem
from bddabs.space.grid import Inputs
from bddabs.symbolic.bits.engine import BitEngine
from bddabs.symbolic.bits.words import WORD_VARIABLES
from bddabs.symbolic.engine import open_engine
from bddabs.symbolic.layout import PAIR, Field, Layout, Role
from bddabs.symbolic.universe import Universe

_WORTH_BITS = 10**6  # pairs; with fewer, either engine takes a moment
_LIVE_SETS = 8  # of pairs, besides those of each hold


def open_universe(job: Job, plan: Plan, memory: Inputs) -> Universe:
    layout, given = layout_of(job.problem, plan.groups, memory), job.resources
    name = given.engine or engine_for(job, plan, layout)
    if name == "bits":
        return Universe(layout, bit_engine(job, plan.groups, layout))
    engine = open_engine(name, layout.names, job.problem.pairs, given.jobs, given.memory)
    return Universe(layout, engine)


def engine_for(job: Job, plan: Plan, layout: Layout) -> str:
    problem, groups = job.problem, plan.groups
    if not plan.factored or problem.pairs * len(problem.holds) < _WORTH_BITS:
        return "oxidd"
    if len(parts_of(groups)) > 1 or layout.memory.size > 1:
        return "oxidd"
    axes = _axes_in_memory(problem, groups)
    bits = _bits(layout, axes)
    if bits > limits.BIT_ARRAY_BITS or _bytes(problem, bits) > job.resources.memory / 2:
        return "oxidd"
    if axes[-1] in _word_axes(problem, groups):
        return "bits"
    is_dense = max(group.rows for group in groups) * 4 > problem.pairs
    return "bits" if is_dense and not any(axis.integer for axis in problem.grid.axes) else "oxidd"


def bit_engine(job: Job, groups: Sequence[Group], layout: Layout) -> BitEngine:
    axes = _axes_in_memory(job.problem, groups)
    bits, advice = _bits(layout, axes), "Use fewer cells or inputs, or '--engine oxidd'."
    limits.require(bits, limits.BIT_ARRAY_BITS, "bits in a set of pairs", advice)
    job.progress.check(_bytes(job.problem, bits))
    return BitEngine(layout, axes, job.resources.jobs)


def _bits(layout: Layout, axes: Sequence[int]) -> int:
    last = len(layout.levels([Field(Role.STATE, axes[-1])]))
    return 1 << len(layout.levels_of(Role.MEMORY, *PAIR)) + max(WORD_VARIABLES - last, 0)


def _bytes(problem: Problem, bits: int) -> float:
    return bits / 8 * (_LIVE_SETS + 2 * len(problem.holds))


def _word_axes(problem: Problem, groups: Sequence[Group]) -> list[int]:
    """Those that are only shifted and drive no other, so that a word of cells moves as one."""
    drivers = {k for group in groups for k in group.states}
    shifted = (k for group in groups for k in sorted(group.shifted) if k not in drivers)
    return [k for k in shifted if not problem.grid.axes[k].periodic]


def _axes_in_memory(problem: Problem, groups: Sequence[Group]) -> list[int]:
    """Drivers come before what they drive, and the last axis fills its words best."""
    shape, upstream = problem.grid.shape, upstream_of(groups)

    def filling(k: int) -> float:
        return shape[k] / max(1 << (shape[k] - 1).bit_length(), 64)

    candidates = _word_axes(problem, groups) or range(len(shape))
    last = max(candidates, key=lambda k: (min(shape[k], 64), filling(k)))
    others = (k for k in range(len(shape)) if k != last)
    return [*sorted(others, key=lambda k: (len(upstream[k]), k not in upstream[last])), last]
