import math

import numpy as np
import pytest
from helpers import as_set, problem_of, universe_of
from hypothesis import given
from hypothesis import strategies as st
from strategies import predicates

from bddabs.space.expressions import Evaluator
from bddabs.space.paving import UniformPoints
from bddabs.space.regions import Rounding
from bddabs.symbolic.layout import Role
from bddabs.symbolic.rounding import cells_of

LINE = "state x in [0, 1] cells 10"
CIRCLE = "state x in [-pi, pi] cells 8 periodic"
PLANE = "state x in [-2, 2] cells 13\nstate y in [-1, 3] cells 10"


def with_region(states, predicate):
    return problem_of(f'{states}\nplant python "p.py:f"\nspec reach {predicate}')


def rounded(states, predicate, rng=None):
    problem = with_region(states, predicate)
    universe = universe_of(problem.grid, problem.inputs, rng=rng)
    sets = (cells_of(universe, problem.requirement.regions[0].predicate, way) for way in Rounding)
    return [as_set(universe, cells, Role.STATE) for cells in sets]


@pytest.mark.parametrize(
    ("states", "predicate", "inward", "outward"),
    [
        (LINE, "x in [0.3, 0.6]", {3, 4, 5}, {3, 4, 5, 6}),
        (LINE, "0.3 < x < 0.6", {4, 5}, {3, 4, 5}),
        (LINE, "not x in [0.3, 0.6]", {0, 1, 2, 7, 8, 9}, {0, 1, 2, 6, 7, 8, 9}),
        (LINE, "x >= 0.1 + 0.2", set(range(3, 10)), set(range(3, 10))),
        (LINE, "abs(x - 0.7) <= 0.1", {6, 7}, {6, 7, 8}),
        (LINE, "(2*x - 1)^2 <= 0.04", {4, 5}, {4, 5, 6}),
        (LINE, "1 - x/2 > 0.9", {0, 1}, {0, 1}),
        (LINE, "x < 1", set(range(9)), set(range(10))),
        (LINE, "x == 0.55", set(), {5}),
        (LINE, "x in [0.1, 0.25] or x in [0.25, 0.4]", {1, 2, 3}, {1, 2, 3, 4}),
        (LINE, "x < 0.52 and x > 0.58", set(), set()),
        (LINE, "sqrt(x - 0.25) < 9", set(range(3, 10)), set(range(10))),
        (CIRCLE, "x in [3, 3.5]", set(), {7, 0}),
        (CIRCLE, "x in [3*pi/4, 5*pi/4]", {7, 0}, {7, 0, 1}),
        (CIRCLE, "x in [-9*pi/4, -7*pi/4]", {3, 4}, {3, 4, 5}),
        (CIRCLE, "x in [0, 7]", set(range(8)), set(range(8))),
        (CIRCLE, "cos(x) > 0.5", {3, 4}, {2, 3, 4, 5}),
        ("state x in -1..4", "x != 2 and x^2 < 10", {0, 1, 2, 4}, {0, 1, 2, 4}),
    ],
)
def test_known_roundings(states, predicate, inward, outward):
    assert rounded(states, predicate) == [inward, outward]


def test_joined_boxes_leave_no_seam():
    corridor = "(x in [-2, 0.1] and y in [-1, 3]) or (x in [0.1, 2] and y in [-1, 1])"
    inward, _ = rounded(PLANE, corridor)
    assert inward == {10 * i + j for i in range(13) for j in range(10) if i < 6 or j < 5}


def test_a_disc_on_a_fine_grid_matches_its_corners():
    states = "state x in [-1, 1] cells 150\nstate y in [-1, 1] cells 150"
    edges = np.linspace(-1, 1, 151)
    far = np.maximum(edges[1:] ** 2, edges[:-1] ** 2)
    near = np.minimum(edges[1:] ** 2, edges[:-1] ** 2)
    expected = [set(np.flatnonzero(np.add.outer(d, d) <= 0.777)) for d in (far, near)]
    assert rounded(states, "x^2 + y^2 <= 0.777") == expected


@given(predicates("x", "y"), st.integers(0, 999))
def test_rounding_is_safe_both_ways(predicate, seed):
    rng = np.random.default_rng(seed)
    inward, outward = rounded(PLANE, predicate, rng)
    problem = with_region(PLANE, predicate)
    grid = problem.grid
    cells = np.repeat(np.arange(grid.size), 30)
    offsets = rng.random((2, len(cells))) * (rng.random((2, len(cells))) < 0.8)
    points = grid.corners(cells) + grid.widths[:, None] * offsets
    (holds,) = Evaluator(grid.variables, [problem.requirement.regions[0].predicate])(*points)
    assert set(cells[holds]) <= outward
    assert not set(cells[~holds]) & inward


def draw(predicate, states=PLANE):
    problem = with_region(states, predicate)
    return UniformPoints(problem.requirement.regions[0], problem.grid).draw(
        np.random.default_rng(0), 20_000
    )


def test_points_are_uniform_on_a_small_disc():
    x, y = draw("(x - 1)^2 + y^2 <= 1e-6")
    assert np.hypot(x - 1, y).max() <= 1e-3
    assert np.mean(np.hypot(x - 1, y) < 1e-3 / math.sqrt(2)) == pytest.approx(0.5, abs=0.015)


def test_points_weigh_the_parts_of_a_union_by_size():
    x, _ = draw("x in [0, 0.01] or x in [1, 1.03] or x == -1")
    assert np.mean(x > 0.5) == pytest.approx(0.75, abs=0.015)
    assert x.min() >= 0


def test_points_on_a_single_state_and_on_integers():
    assert np.unique(draw("x == 0.1 and y == 2"), axis=1).tolist() == [[0.1], [2.0]]
    values, counts = np.unique(draw("k <= 1 or k == 7", "state k in 0..9"), return_counts=True)
    assert values.tolist() == [0, 1, 7]
    assert counts / 20_000 == pytest.approx([1 / 3] * 3, abs=0.015)
