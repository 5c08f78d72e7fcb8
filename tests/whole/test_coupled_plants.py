"""The large coupled plants of `specs/`, in loops with SciPy and Gymnasium. Run with -m large."""

import numpy as np
import pytest
from helpers import ROOT
from numpy import cos, pi, sin, sqrt, tan
from scipy.integrate import solve_ivp

import bddabs

pytestmark = pytest.mark.large


def cart_pole(state, force):
    _, v, angle, rate = state
    push = (force[0] + 0.05 * rate**2 * sin(angle)) / 1.1
    spin = (9.8 * sin(angle) - push * cos(angle)) / (0.5 * (4 / 3 - 0.1 * cos(angle) ** 2 / 1.1))
    return v, push - 0.05 * spin * cos(angle) / 1.1, rate, spin


def trailer(state, u):
    turn = u[0] * tan(u[1]) / 2.5
    return u[0] * cos(state[2]), u[0] * sin(state[2]), turn, turn - u[0] * sin(state[3]) / 4


def quadrotor(state, u):
    return *state[2:4], -u[0] * sin(state[4]), u[0] * cos(state[4]) - 9.81, state[5], u[1]


def recovery(state, u):
    _, v, roll, rate = state
    return v, (sum(u) * cos(roll) - 0.25 * v) / 2.5 - 9.807, rate, u[1] - u[0] - 0.02255 * rate


def ring(t, u):
    outside = 3 * np.sign(t[0] - 20.5)  # it pushes the first room outward
    return (
        0.05 * (np.roll(t, 1) + np.roll(t, -1) - 2 * t)
        + 0.016 * (outside - t)
        + 0.025 * (50 - t) * u
    )


def compressor(state, u):
    p, q = state
    rise = 1 / 3.5 + 0.18 + 5.76 * (p - 0.25) * (0.1875 - (p - 0.25) ** 2)
    return (rise - q) / 8 + u[0], (p - u[1] * sqrt(q)) / 128


def within(state, centre, radii):
    return (abs(np.subtract(state, centre)) <= np.add(radii, 1e-9)).all(axis=-1)


def turned(state):
    return [*state[:2], (state[2] + pi) % (2 * pi) - pi, state[3]]


# The rates, the period, the least winning share, the goal and the obstacles.
PLANTS = {
    "cart-pole": (cart_pole, 0.1, 0.35, None, None),
    "swing-up": (cart_pole, 0.04, 0.7, lambda s: within(turned(s), 0, [1.8, 1.5, 0.2, 1]), None),
    "trailer": (
        trailer,
        0.6,
        0.6,
        lambda s: within(turned(s), [12, 6, pi / 2, 0], [1, 1, pi / 12, 0.25]),
        lambda s: (s[1] <= 6) & (abs(s[0] - 12) >= 2),
    ),
    "quadrotor": (
        quadrotor,
        0.35,
        0.5,
        lambda s: within(s, [6.5, 1.25, 0, 0, 0, 0], [1, 0.75, 1, 1, 0.3, 1.5]),
        lambda s: (abs(s[0] - 4) <= 0.5) & (s[1] <= 2),
    ),
    "quadrotor-recovery": (
        recovery,
        0.1,
        0.35,
        lambda s: within(turned(s), [5, 0, 0, 0], [2, 1, pi / 12, 1]),
        None,
    ),
    "ring-map": (ring, None, 1, None, None),
    "ring-ode": (ring, 1, 1, None, None),
    "compressor": (
        compressor,
        0.1,
        0.9,
        lambda s: within(s, [0.5039, 0.6605], 0.003),
        lambda s: within(s.T, [0.523, 0.661], 0.003),
    ),
}


@pytest.mark.parametrize("name", PLANTS)
def test_scipy_meets_the_task(name):
    rates, period, share, goal, obstacles = PLANTS[name]
    result = bddabs.synthesize(ROOT / f"specs/{name}.spec")
    controller, report = result.controller, result.report
    assert (result.status, report["winning_cells"] >= share * report["cells"]) == ("proved", True)
    low, high, periodic = np.array([(a.low, a.high, a.periodic) for a in controller.grid.axes]).T
    states = np.random.default_rng(0).uniform(low, high, (400, len(low)))
    times = np.linspace(0, period or 1, 9)[0 if report["checked_between_samples"] else -1 :]
    for state in states[controller.wins(states)][:20]:
        run = controller.start()
        for _ in range(controller.steps + 100 * report["endless"]):
            if (u := run.step(state)) is None:
                break
            path = (state + rates(state, u))[:, None]
            if period:
                accuracy = {"rtol": 1e-9, "atol": 1e-11, "t_eval": times}
                path = solve_ivp(lambda t, x, u=u: rates(x, u), (0, period), state, **accuracy).y
            assert (((low - 1e-9 <= path.T) & (high + 1e-9 >= path.T)) | (periodic > 0)).all()
            assert obstacles is None or not obstacles(path).any()
            state = path[:, -1]
        assert goal is None or goal(state)


def test_no_agent_ends_an_episode_of_the_shielded_cart_pole():
    gymnasium = pytest.importorskip("gymnasium")
    result = bddabs.synthesize(ROOT / "specs/cart-pole-v1.spec")
    assert (result.status, result.report["winning_cells"] > result.report["cells"] / 4) == (
        "proved",
        True,
    )
    env = gymnasium.make("CartPole-v1")
    shield = bddabs.Shield(env, result.controller, lambda _: env.unwrapped.state)
    rng = np.random.default_rng(0)
    agents = [lambda s: rng.integers(2), lambda s: 0, lambda s: s[2] < 0, lambda s: s[0] > 0]
    for seed, agent in enumerate(agents * 5):
        seen, _ = shield.reset(seed=seed)
        for _ in range(500):
            seen, _, has_fallen, *_ = shield.step(int(agent(seen)))
            assert not has_fallen
