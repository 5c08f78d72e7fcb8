"""Sound and factored relations, against runs that are integrated here in small steps."""

import numpy as np
import pytest
from helpers import holds, problem_of
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import numbers, predicates

from bddabs.abstraction.enclosed.affine import affine_axes
from bddabs.abstraction.engines import open_universe
from bddabs.abstraction.job import open_job
from bddabs.abstraction.methods import relation_of
from bddabs.abstraction.plan import plan_of
from bddabs.core.resources import Resources
from bddabs.space.expressions import Evaluator
from bddabs.space.grid import NOTHING
from bddabs.symbolic.layout import Role

CONTINUOUS = [
    *(f"{name}({{0}})" for name in ("sin", "cos", "atan", "tanh", "abs", "-", "exp", "sqrt")),
    *(f"({{0}} {op} {{1}})" for op in "+-*+-*/"),
    "min({0}, {1})",
    "({0})^2",
]
ERRORS = st.sampled_from(["", "error 0.05", "", "error 0.2"])
PERIODIC = st.sampled_from(["", "periodic"])
STEPS = 60


@st.composite
def plants(draw, kind):
    names = ["x", "y", "u"]
    disturbed = draw(st.booleans())
    templates = {"templates": CONTINUOUS} if kind == "ode" else {}
    sides = [draw(numbers(*names, **templates, leaves=5)) for _ in "xy"]
    if disturbed:
        sides[0] += draw(st.sampled_from([" + d", " + d*y", " + sin(d + x)"]))
    if kind == "ode":
        plant = "ode period {} {{ x' = {}, y' = {} }}".format(
            draw(st.sampled_from([0.1, 0.5])), *sides
        )
    else:
        own = [draw(st.sampled_from([f"{name} + 0.3*", "0.5*"])) for name in "xy"]
        plant = f"map {{ next x = {own[0]}({sides[0]}), next y = {own[1]}({sides[1]}) }}"
    return "\n".join(
        [
            f"state x in [-2, 2] cells 12 {draw(PERIODIC)} {draw(ERRORS)}",
            f"state y in [-pi, pi] cells 9 {draw(PERIODIC)} {draw(ERRORS)}",
            "input u in {-0.5, 0, 1}",
            "disturbance d in [-0.2, 0.4]" * disturbed,
            f"plant {plant}",
            f"spec stay true avoid x > 0.5 and {draw(predicates('x', 'y'))}",
        ]
    )


def missed(text, runs=3000, engine=None):
    """The share of allowed random steps that the relation lacks, and how many were allowed."""
    problem, rng = problem_of(text), np.random.default_rng(1)
    grid, plan = problem.grid, plan_of(problem)
    with open_job(problem, Resources.of(jobs=1, engine=engine), seed=0) as job:
        universe = open_universe(job, plan, NOTHING)
        abstraction = relation_of(job, plan, universe, universe.cells)

    def spread(low, high, shape):
        """For a proof, often at an end of the range."""
        unit = rng.random(shape)
        return low + (high - low) * (
            (2 * unit - 0.5).clip(1e-9, 1 - 1e-9) if problem.proves else unit
        )

    def seen(x):
        return x + grid.errors[:, None] * spread(-1, 1, x.shape)

    def pushes():
        return [spread(d.low, d.high, runs) for d in problem.disturbances]

    cells, inputs = rng.integers(grid.size, size=runs), rng.integers(problem.inputs.size, size=runs)
    x = seen(grid.corners(cells) + grid.widths[:, None] * spread(0, 1, (len(grid.axes), runs)))
    started = grid.locate(x) >= 0
    symbols = [
        *grid.variables,
        *problem.inputs.variables,
        *(d.variable for d in problem.disturbances),
    ]
    sides, unsafe = (
        Evaluator(symbols, problem.plant.sides),
        Evaluator(grid.variables, [problem.unsafe]),
    )
    wrap = Evaluator(grid.variables, [axis.wrap(axis.variable) for axis in grid.axes])
    d, hit = pushes(), np.zeros(runs, bool)

    def f(x):
        return np.array(sides(*x, *problem.inputs.table[:, inputs], *d))

    with np.errstate(all="ignore"):
        for _ in range(STEPS if problem.checks_path else 0):
            d, h = pushes() if problem.proves else d, problem.plant.period / STEPS
            x = x + h * f(wrap(*(x + h / 2 * f(wrap(*x)))))
            hit |= unsafe(*wrap(*x))[0] | (grid.locate(x) < 0)
        x = x if problem.checks_path else f(wrap(*x))
    after = grid.locate(seen(x))
    columns = {Role.STATE: cells, Role.INPUT: inputs}
    known = abstraction.successors.has(cells, inputs, np.maximum(after, 0))
    allowed = holds(universe, abstraction.allowed, columns) & started
    return (allowed & (hit | (after < 0) | ~known)).sum() / max(allowed.sum(), 1), allowed.sum()


@pytest.mark.parametrize(
    ("kind", "examples"),
    [("map", 60), ("ode", 25), pytest.param("ode", 120, marks=pytest.mark.large)],
)
def test_no_step_leaves_a_sound_relation(kind, examples):
    tried = []

    @settings(max_examples=examples)
    @given(plants(kind))
    def check(text):
        share, allowed = missed(text + "\nabstraction sound")
        tried.append(allowed)
        assert share == 0

    check()
    assert np.mean(tried) > 500  # an empty relation would be sound too


CART = """
state x in [0, 4] cells 16 error 0.03
state y in [0, 4] cells 16
state a in [-pi, pi] cells 12 periodic error 0.1
input u in {{-1, 0, 1}}
disturbance d in [-0.2, 0.2]
plant ode period 0.5 {{ x' = cos(a) + d, y' = sin(a), a' = u }}
abstraction sampled {{ factored = true, mu = {mu}, delta = {delta} }}
spec reach x > 3 avoid x in [2, 2.1] and y < 2
"""


def test_factored_sampling_misses_less_than_mu():
    coarse, allowed = missed(CART.format(mu=0.9, delta=0.9), 100_000)
    assert allowed > 50_000
    assert 0 < coarse < 0.9
    assert missed(CART.format(mu=0.001, delta=1e-6), 100_000)[0] < min(0.001, coarse)


SEAM = """
state x in [-3, 3] cells 12
state th in [-pi, pi] cells 60 periodic error 0.05
input u in [-0.2, 0.2] levels 3
plant map { next x = x + 0.1*th, next th = 0.8*th + u }
spec stay true
"""


@pytest.mark.parametrize("method", ["sound", "sampled { factored = true, mu = 0.01 }"])
def test_a_reading_across_the_seam(method):
    share, allowed = missed(f"{SEAM}abstraction {method}", 50_000)
    assert (share <= (0 if method == "sound" else 1e-4), allowed > 30_000) == (True, True)


def test_a_shift_of_over_half_a_turn_across_the_seam():
    text = SEAM.replace("cells 12", "cells 12 periodic").replace("0.1*th", "0.2*exp(th)")
    assert missed(f"{text}abstraction sound", 50_000) == (0, 50_000)


CHAIN = """
state x in [-2, 2] cells 12
state v in [-1, 3] cells 9 error 0.02
state a in [-1, 1] cells 7
input u in {-0.5, 0, 1}
disturbance d in [-0.1, 0.2]
plant ode period 0.4 { x' = v - 0.3*u*x, v' = sin(3*a) - (0.5 + u)*v + d - x/4, a' = u - a^3 }
abstraction sound
spec stay true avoid x > 1.2 and v > 1.5
"""


@pytest.mark.parametrize("engine", ["oxidd", "bits"])
def test_affine_states_need_no_rows_of_their_own(monkeypatch, engine):
    text = CHAIN.replace("x/4", "x*a^2*(1 + d)") if engine == "bits" else CHAIN
    _, before = missed(text)
    monkeypatch.setattr("bddabs.abstraction.enclosed.affine._WORTH_SPLITTING", 0)
    problem = problem_of(text)
    assert affine_axes(problem, problem.plant, plan_of(problem).groups[0]) == [0, 1]
    share, allowed = missed(text, engine=engine)
    assert (share, allowed > 0.9 * before > 500) == (0, True)


def test_far_states_count_as_disturbances(monkeypatch):
    monkeypatch.setattr("bddabs.abstraction.structure._WORTH_CUTTING", 0)
    rates = (f"x{k}' = 0.2*(x{(k + 1) % 4} - x{k}) + u*cos(x{k})" for k in range(4))
    text = "".join(f"state x{k} in [-1, 1] cells 7\n" for k in range(4))
    text += f"input u in {{-0.3, 0.3}}\nplant ode period 0.5 {{ {', '.join(rates)} }}\n"
    text += "abstraction sound\nspec stay true"
    assert all(group.far for group in plan_of(problem_of(text)).groups)
    share, allowed = missed(text, runs=20_000)
    assert (share, allowed > 5000) == (0, True)


@pytest.mark.parametrize("engine", ["oxidd", "bits"])
def test_a_whole_number_skips_what_lies_between_its_branches(solve, engine):
    result = solve(
        """
        state k in 0..9
        disturbance d in [-1, 1]
        plant map { next k = if d > 0 then 8 else (if k > 4 then 1 else 8) }
        abstraction sound
        spec stay k == 1 or k == 8
        """,
        engine=engine,
    )
    assert (result.report["winning_cells"], result.report["transitions"]) == (2, 15)


@pytest.mark.parametrize("side", ["x + u*(1 - x)", "x*(1 + u)", "if u > 0 then x^2 + 0.7 else x"])
def test_a_state_that_stands_still_keeps_its_cell(solve, side):
    spec = "state x in [0, 1] cells 10\ninput u in {0, 0.5}\nabstraction sound\n"
    result = solve(spec + f"plant map {{ next x = {side} }}\nspec stay x in [0.3, 0.6]")
    assert (result.status, result.report["winning_cells"]) == ("proved", 3)
