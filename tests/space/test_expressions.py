"""Expressions in NumPy, as intervals, and compiled."""

import math

import numpy as np
import pytest
from helpers import problem_of
from hypothesis import given
from hypothesis import strategies as st
from strategies import TEMPLATES, numbers

from bddabs.kernels.assembly import LANES
from bddabs.kernels.program import Program, new_block
from bddabs.space.expressions import Evaluator, apply, variable
from bddabs.space.intervals import Interval, enclose

X, Y = variable("x"), variable("y")


def parsed(text):
    spec = "state x in 0..1\nstate y in 0..1\nspec stay true\n"
    return problem_of(spec + f"plant map {{ next x = {text}, next y = 0 }}").plant.sides[0]


def compiled(outputs, x, y):
    rows = [variable(f"out {k}") for k in range(len(outputs))]
    program = Program([X, Y, *rows], dict(zip(rows, outputs)))
    block, results = new_block(program.rows), []
    for first in range(0, len(x), LANES):
        block[: 2 * LANES] = np.concatenate([x[first : first + LANES], y[first : first + LANES]])
        program.kernel(block, program.constants, 1)
        results.append(block.reshape(-1, LANES)[2 : 2 + len(rows)].copy())
    return np.hstack(results)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2", -9),
        ("2^x^2", 512),
        ("x^-1 * 6", 2),
        ("x - y - 1", 0),
        ("12 / x / y", 2),
        ("1 + if x > y and not y > 5 then 10 else 20 + 1", 11),
        ("clip(x, 0, 1) + min(x, y, 7) + max(x, y)", 6),
        ("atan2(y, -x)", math.atan2(2, -3)),
        ("180*deg - PI + 1.5e1 + .5", 15.5),
        ("if 1 < y < x then x**y else 0", 9),
    ],
)
def test_precedence_and_functions(text, value):
    assert Evaluator([X, Y], [parsed(text)])(3.0, 2.0)[0] == pytest.approx(value)


@given(numbers("x", "y"), st.integers(0, 999))
def test_intervals_enclose_every_point(text, seed):
    rng = np.random.default_rng(seed)
    low = rng.uniform(-4, 4, (2, 200)).round(rng.integers(3))
    high = low + rng.exponential(1, (2, 200)) * (rng.random((2, 200)) < 0.9)
    box = {X: Interval.named("x"), Y: Interval.named("y")}
    expression = parsed(text)
    bounds = Evaluator([*box[X], *box[Y]], enclose([expression], box)[0])
    least, most = bounds(low[0], high[0], low[1], high[1])
    for _ in range(20):
        points = np.clip(low + (high - low) * rng.uniform(-0.2, 1.2, low.shape), low, high)
        (values,) = Evaluator([X, Y], [expression])(*points)
        slack = 1e-12 * np.abs(np.nan_to_num(values))
        assert not ((values + slack < least) | (values - slack > most)).any()


def test_every_operation_compiles_to_what_numpy_gives():
    texts = [template.format("x", "y") for template in TEMPLATES]
    texts += ["sin(2*cos(x) + exp(y)) * x + cos(x)", "tan(tan(x)/9)", "x^0.5", "atan2(1, x)", "7"]
    outputs = [parsed(text) for text in texts]
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, 4 * LANES))
    x[:5] = y[3:8] = [math.nan, math.inf, -math.inf, 0, 1]
    expected = Evaluator([X, Y], outputs)(x, y)
    for text, got, wanted in zip(texts, compiled(outputs, x, y), expected):
        np.testing.assert_allclose(got, wanted, rtol=1e-11, err_msg=text)


def test_our_sine_and_cosine_match_libm():
    rng = np.random.default_rng(0)
    quarter_turns = np.arange(-64 * LANES, 64 * LANES) * 15 * math.pi / 4
    special = [0, -0.0, 5e-324, 1e5, -1e5, 1e5 + 1, 1e22, 1.7e308, math.inf, -math.inf, math.nan]
    x = np.concatenate(
        [
            rng.uniform(-10, 10, 500 * LANES),
            rng.uniform(-1e5, 1e5, 500 * LANES),
            rng.choice([-1, 1], 100 * LANES) * 10 ** rng.uniform(-300, 300, 100 * LANES),
            quarter_turns,
            np.resize(special, LANES),
        ]
    )
    results = compiled([apply("sin", X), apply("cos", X)], x, x)
    for got, libm in zip(results, (math.sin, math.cos)):
        wanted = np.array([libm(angle) if math.isfinite(angle) else math.nan for angle in x])
        np.testing.assert_allclose(got, wanted, rtol=5e-16, atol=0)


def test_depth_is_no_limit():
    assert Evaluator([X], [parsed("(" * 3000 + "x" + " + 1)" * 3000)])(0.0)[0] == 3000
