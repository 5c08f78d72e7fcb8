"""The variable order, from the structure of the equations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bddabs.abstraction.structure import Group
from bddabs.language.problem import Problem
from bddabs.space.expressions import linked
from bddabs.space.grid import NOTHING, Grid, Inputs
from bddabs.symbolic.engine import open_engine
from bddabs.symbolic.layout import Field, Layout, Role
from bddabs.symbolic.universe import Universe

_FEW = 4


def blocks_of(groups: Sequence[Group]) -> list[list[int]]:
    """The axes from the top of the order down, in blocks whose bits are interleaved.

    Axes that drive each other form a block, and so do the shifted axes of one group. A driven
    block goes above its drivers: the relation is larger that way, but in each round of a fixed
    point most of the winning set's lower part is the same as before, and is found in the cache.
    Parts of the plant that do not act on each other are kept apart. So are the axes of a large
    block in which none depends on all, such as a ring: interleaved, its BDDs would be exponential.
    """
    drivers = {k: set(group.states) for group in groups for k in group.axes}
    upstream = upstream_of(groups)
    neighbours = {k: drivers[k] | {j for j in drivers if k in drivers[j]} for k in drivers}
    blocks: dict[tuple[int, int, tuple[int, ...]], list[int]] = {}
    for k, behind in upstream.items():
        drives = any(k in drivers[j] for j in drivers)
        shared = behind if drives or not drivers[k] else behind - {k}
        part = min(_reachable(k, neighbours))
        blocks.setdefault((part, -len(behind), tuple(sorted(shared))), []).append(k)
    order: list[list[int]] = []
    for _, axes in sorted(blocks.items()):
        is_sparse = len(axes) > _FEW and all(len(drivers[k] | {k}) < len(axes) for k in axes)
        order += [[k] for k in axes] if is_sparse else [axes]
    return order


def upstream_of(groups: Sequence[Group]) -> dict[int, set[int]]:
    """Each axis with all that drive it."""
    drivers = {k: set(group.states) for group in groups for k in group.axes}
    return {k: _reachable(k, drivers) for k in sorted(drivers)}


def parts_of(groups: Sequence[Group]) -> list[list[Group]]:
    """Those that share neither a state nor an input."""
    return linked(groups, lambda g: [*g.fields, *(Field(Role.STATE, k) for k in g.axes)])


def _reachable(start: int, edges: Mapping[int, set[int]]) -> set[int]:
    found = {start}
    while not (more := set().union(*(edges[k] for k in found))) <= found:
        found |= more
    return found


def layout_of(problem: Problem, groups: Sequence[Group], memory: Inputs = NOTHING) -> Layout:
    """Each input goes below the last block that it acts on."""
    blocks = blocks_of(groups)
    depth = {k: number for number, block in enumerate(blocks) for k in block}
    below = []
    for u in range(len(problem.inputs.axes)):
        acted_on = (k for group in groups if u in group.inputs for k in group.involved)
        below.append(max((depth[k] for k in acted_on), default=len(blocks) - 1))
    order: list[list[Field]] = []
    for number, block in enumerate(blocks):
        order.append([Field(Role.STATE, k) for k in block])
        order += [[Field(Role.INPUT, u)] for u, place in enumerate(below) if place == number]
    return Layout.of(problem.grid, problem.inputs, order, memory)


def plain_universe(grid: Grid, inputs: Inputs = NOTHING, memory: Inputs = NOTHING) -> Universe:
    """For sets where no plant suggests an order: the states interleaved, and then the inputs."""
    states = [Field(Role.STATE, k) for k in range(len(grid.axes))]
    below = [[Field(Role.INPUT, k)] for k in range(len(inputs.axes))]
    layout = Layout.of(grid, inputs, [states, *below], memory)
    return Universe(layout, open_engine("oxidd", layout.names, min(grid.size * memory.size, 2**16)))


def clusters_of(groups: Sequence[Group]) -> list[list[int]]:
    """The axes whose relations are conjoined: a block of drivers, or else one shifted axis."""
    shifted = {k for group in groups for k in group.shifted}
    return [
        cluster
        for block in blocks_of(groups)
        for cluster in ([[k] for k in block] if shifted.issuperset(block) else [block])
    ]
