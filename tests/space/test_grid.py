import bisect
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bddabs.space.grid import OUTSIDE, Axis, Grid


def cells(axis, values):
    return Grid((axis,)).locate(np.array([values], float)).tolist()


def test_case_3_edges_belong_to_the_cell_above_and_the_end_to_the_last():
    assert cells(Axis("x", 0.0, 1.0, 10), [0, 0.3, 1.0, 1.0001]) == [0, 3, 9, OUTSIDE]


def test_case_4_an_angle_just_below_the_seam():
    axis = Axis("a", 0.0, math.tau, 8, periodic=True)
    angles = [-1e-17, -1e-9, math.tau, 3 * math.tau + 1, -math.tau - 1]
    assert cells(axis, angles) == [0, 7, 0, 1, 6]


@pytest.mark.parametrize("kind", [{}, {"periodic": True}, {"integer": True}])
def test_values_that_are_not_finite_have_no_cell(kind):
    assert cells(Axis("x", 0.0, 3.0, 4, **kind), [math.nan, math.inf, -math.inf, 1e300]) == [-1] * 4


def test_integer_axes_hold_whole_numbers_alone():
    axis = Axis("k", -2.0, 3.0, 6, integer=True)
    assert cells(axis, [-2, 0.1 * 30, 0.5, 4, -3]) == [0, 5, OUTSIDE, OUTSIDE, OUTSIDE]


def test_the_tolerance_is_four_ulps():
    ulp = math.ulp(1.0)
    values = [0.5 - 4 * ulp, 0.5 - 5 * ulp, 1 + 4 * ulp, 1 + 5 * ulp, -4 * ulp, -5 * ulp]
    assert cells(Axis("x", 0.0, 1.0, 10), values) == [5, 4, 9, OUTSIDE, 0, OUTSIDE]


@given(st.integers(-9999, 9999), st.integers(1, 9999), st.integers(1, 300), st.booleans())
def test_against_exact_arithmetic(low, span, count, periodic):
    axis = Axis("x", low / 100, (low + span) / 100, count, periodic)
    edges = [Fraction(low, 100) + Fraction(span * k, 100 * count) for k in range(count)]
    typed = np.array([float(edge) for edge in edges])
    assert cells(axis, typed) == list(range(count))
    assert cells(axis, typed[1:] - 3 * axis.tolerance) == list(range(count - 1))
    points = np.random.default_rng(0).uniform(axis.low, axis.high, 50)
    assert cells(axis, points) == [bisect.bisect(edges, Fraction(x)) - 1 for x in points]
