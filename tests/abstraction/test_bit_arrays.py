"""The predecessor on bit arrays, for each shape of plant, against the one on BDDs."""

import random

import numpy as np
import pytest
from helpers import centres

import bddabs

SIDES = [
    {"x": "x + 2.5*v", "v": "v + u"},
    {"x": "x + 9*u", "y": "y + 0.2*v", "v": "0.8*v + u"},
    {"x": "x + 0.3*cos(3*a)", "y": "y + 0.3*sin(3*a)*u", "a": "a + u"},
    {"x": "x + v", "v": "v + 0.3*a", "a": "0.9*a + 0.2*b", "b": "0.9*b - 0.2*a + u"},
    {"x": "0.9*x + 0.2*y", "y": "0.9*y - 0.2*x + u"},
    {"x": "x + u*y", "y": "0.5*v", "v": "v + u"},
    {"x": "x + u"},
]


def random_plant(seed):
    rng, sides = random.Random(seed), SIDES[seed % len(SIDES)]
    lines = []
    for name in sides:
        cells = rng.choice([20, 64, 70, 150] if name == "x" else [5, 8, 11])
        periodic = "periodic" if rng.random() < 0.25 else ""
        lines.append(f"state {name} in [-1, 1] cells {cells} {periodic}")
    task = rng.choice(["reach abs(x) <= 0.3 avoid x in [0.6, 0.7]", "stay abs(x) <= 0.8"])
    equations = ", ".join(f"next {name} = {side}" for name, side in sides.items())
    lines += ["input u in {-0.3, -0.04, 0, 0.25}", f"plant map {{ {equations} }}"]
    return "\n".join([*lines, "abstraction sound", f"spec {task}", ""])


def essence(result):
    diagram = result.drawable().diagram
    facts = [result.report[key] for key in ("transitions", "abstraction", "winning_cells")]
    return facts, diagram.roots, diagram.level.tolist(), diagram.low.tolist(), diagram.high.tolist()


@pytest.mark.parametrize("seed", range(28))
def test_the_same_controller(solve, monkeypatch, seed):
    monkeypatch.setattr("bddabs.abstraction.successors.bit_boxes._FEWEST_SLABS", 1 + seed % 3 * 4)
    monkeypatch.setattr("bddabs.abstraction.successors.bit_boxes._WORTH_THREADS", 0)
    spec = random_plant(seed) + "hold 1, 2" * (seed % 4 == 0)
    assert essence(solve(spec, engine="bits", jobs=2)) == essence(solve(spec, engine="oxidd"))


@pytest.mark.parametrize("task", ["reach abs(x) <= 0.3", "stay abs(x) <= 0.8"])
def test_too_many_pairs_leave_one_input_in_each_cell(solve, monkeypatch, task):
    spec = f"""
        state x in [-1, 1] cells 70
        state v in [-1, 1] cells 21
        input u in [-0.3, 0.3] levels 5
        input w in {{0, 1, 2}}
        plant map {{ next x = x + 0.2*v + 0.01*sqrt(1 - w), next v = v + u }}
        cost (u - 0.1)^2
        abstraction sound
        spec {task}
    """
    full = solve(spec)
    monkeypatch.setattr("bddabs.abstraction.engines._MOST_PAIRS_KEPT", 0)
    solve(spec, engine="bits").controller.save("a.ctl")
    single = bddabs.load_controller("a.ctl")
    assert not single.is_permissive
    for key in ("transitions", "abstraction", "winning_cells"):
        assert single.report[key] == full.report[key]
    states = centres(single.grid)
    inputs, status, _ = single.lookup(states)
    np.testing.assert_array_equal(status, full.controller.lookup(states).status)
    for x, u in zip(states[status == 0], inputs[status == 0].tolist()):
        assert single.allowed(x).tolist() == [u]
        assert u == min(full.controller.allowed(x).tolist(), key=lambda u: (abs(u[0] - 0.1), u[1]))
    lost = solve(spec + "start v > 0.9", engine="bits")
    assert (lost.status, lost.explain().cause) == ("unrealizable", "too large")
