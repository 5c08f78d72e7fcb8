"""Which states and inputs each next-state axis depends on, and which axes are only shifted."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bddabs.abstraction.couplings import weak_couplings
from bddabs.language.problem import Disturbance, Equations, Problem, radius
from bddabs.plants.runge_kutta import runge_kutta
from bddabs.space.expressions import Expr, constant, substitute, variables_in
from bddabs.space.grid import Axis
from bddabs.space.intervals import Interval
from bddabs.space.periodic import gains, on_the_circle
from bddabs.symbolic.layout import Field, Role

_WORTH_CUTTING = 2 * 10**7  # rows of one table


@dataclass(frozen=True)
class Group:
    """Axes whose next values depend on the same `states` and `inputs`, all given by number.

    A `shifted` axis moves by an amount that depends on those, and not on where it is itself.
    """

    axes: tuple[int, ...]
    shifted: frozenset[int]
    states: tuple[int, ...]
    inputs: tuple[int, ...]
    shape: tuple[int, ...]  # of its table, which has a row for each combination of the fields
    far: tuple[Disturbance, ...] = ()  # states whose weak pull counts as a disturbance

    @property
    def fields(self) -> list[Field]:
        states = [Field(Role.STATE, number) for number in self.states]
        return states + [Field(Role.INPUT, number) for number in self.inputs]

    @property
    def rows(self) -> int:
        return math.prod(self.shape)

    @property
    def involved(self) -> list[int]:
        """The axes that a row gives a start value."""
        return sorted({*self.states, *self.axes})


def groups_of(problem: Problem) -> list[Group]:
    groups = _grouped(problem, [frozenset()] * len(problem.grid.axes), {})
    if max(group.rows for group in groups) > _WORTH_CUTTING and (weak := weak_couplings(problem)):
        return _grouped(problem, *weak)
    return groups


def _grouped(
    problem: Problem, far: Sequence[frozenset[Expr]], bounds: Mapping[Expr, Disturbance]
) -> list[Group]:
    grid, inputs = problem.grid, problem.inputs
    members: dict[tuple[tuple[int, ...], tuple[int, ...], tuple[Disturbance, ...]], list[int]] = {}
    shifted = set()
    for number in range(len(grid.axes)):
        needs, translates = _needs(problem, number, far[number])
        if translates:
            shifted.add(number)
        states = tuple(k for k, x in enumerate(grid.variables) if x in needs - far[number])
        controls = tuple(k for k, u in enumerate(inputs.variables) if u in needs)
        cut = tuple(bounds[x] for x in grid.variables if x in needs & far[number])
        members.setdefault((states, controls, cut), []).append(number)
    return [
        Group(
            tuple(axes),
            frozenset(shifted.intersection(axes)),
            states,
            controls,
            (*(grid.shape[k] for k in states), *(inputs.shape[k] for k in controls)),
            cut,
        )
        for (states, controls, cut), axes in members.items()
    ]


def _needs(problem: Problem, number: int, far: frozenset[Expr]) -> tuple[set[Expr], bool]:
    """The variables behind one axis's next value, and whether it is only shifted."""
    grid, equations = problem.grid, problem.equations
    x = grid.variables[number]
    if equations is None:
        return {*grid.variables, *problem.inputs.variables}, False
    side = equations.sides[number]
    needs = variables_in(side)
    translates = equations.is_ode or gains([side], x, 1.0) == [1.0]
    if translates and not equations.is_ode:
        needs.remove(x)
    if growth := problem.growth:
        radii = dict(zip(map(radius, grid.names), growth.sides))
        needs |= closure(variables_in(growth.sides[number]), radii if is_repeated(problem) else {})
    if equations.is_ode or problem.holds[-1] > 1:
        needs = closure(
            needs, {y: f for y, f in zip(grid.variables, equations.sides) if y not in far}
        )
    return needs, translates and x not in needs


def is_repeated(problem: Problem) -> bool:
    """Whether a growth bound is applied to its own result."""
    return problem.holds[-1] > 1 or bool(problem.growth and problem.growth.is_ode)


def watched_axes(problem: Problem) -> list[int]:
    """Those on which it depends whether a path keeps to the task."""
    watched = variables_in(problem.unsafe, *problem.requirement.path_conditions.values())
    return [k for k, x in enumerate(problem.grid.variables) if x in watched]


def closure(variables: set[Expr], rates: Mapping[Expr, Expr]) -> set[Expr]:
    """`variables`, and all that drive them through `rates`."""
    while not (more := variables_in(*(rates[x] for x in variables if x in rates))) <= variables:
        variables = variables | more
    return variables


def sides_of(problem: Problem, plant: Equations, group: Group) -> dict[Expr, Expr]:
    """The equations that a group needs, by state."""
    grid = problem.grid
    if not plant.is_ode:
        axes = group.axes if problem.holds[-1] == 1 else group.involved
        return {grid.variables[k]: plant.sides[k] for k in axes}
    rates = on_the_circle(grid, [plant.sides[k] for k in group.involved])
    return {grid.variables[k]: rate for k, rate in zip(group.involved, rates)}


def step_of(
    problem: Problem, plant: Equations, group: Group, steps: int
) -> tuple[dict[Expr, Expr], dict[Expr, Interval]]:
    """One of the `steps` steps in a period: the updates, and for an ODE a box around the path."""
    sides = sides_of(problem, plant, group)
    if plant.period is None:
        return sides, {}
    step = runge_kutta(list(sides), list(sides.values()), constant(plant.period / steps))
    return dict(zip(sides, step.end)), dict(zip(sides, step.path))


def blurred_seams(problem: Problem, group: Group, sides: Mapping[Expr, Expr]) -> list[Axis]:
    """The periodic axes whose cells reach across the seam, where a map's `sides` jump."""
    grid = problem.grid
    spans = {axis.variable: axis.span for axis in grid.axes if axis.periodic}

    def jumps(axis: Axis) -> bool:
        turned = gains(list(sides.values()), axis.variable, axis.span, waves=True)
        return any(gain != 0 and abs(gain) != spans.get(x) for x, gain in zip(sides, turned))

    axes = (grid.axes[k] for k in group.states)
    return [axis for axis in axes if axis.periodic and axis.error and jumps(axis)]


def seen_wrapped(problem: Problem, group: Group, sides: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    """A map's `sides`, for true states that may lie past the seam."""
    if problem.holds[-1] > 1:
        return dict(zip(sides, on_the_circle(problem.grid, list(sides.values()))))
    wrapped = {a.variable: a.wrap(a.variable) for a in blurred_seams(problem, group, sides)}
    return dict(zip(sides, substitute(list(sides.values()), wrapped)))
