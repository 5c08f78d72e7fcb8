import math
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, problem_of
from scipy.integrate import solve_ivp

import bddabs
from bddabs.plants import open_plant

LINE = "state x in [0, 1] cells 10\ninput u in {-1, 1}\nspec reach x >= 0.8\n"


def test_the_integrator_is_far_below_a_cell():
    problem = problem_of((ROOT / "specs/pendulum.spec").read_text())
    plant, rng = open_plant(problem), np.random.default_rng(1)
    points, inputs = rng.uniform([0, -6], [math.tau, 6], (70, 2)), rng.integers(5, size=70)
    ends = plant.step(points.T, inputs)[0].T
    for point, torque, end in zip(points, problem.inputs.table[0, inputs], ends):

        def rates(_, x, torque=torque):
            return [x[1], -9.81 * math.sin(x[0]) + torque - 0.05 * x[1]]

        exact = solve_ivp(rates, (0, 0.15), point, rtol=1e-11, atol=1e-11).y[:, -1]
        assert (np.abs(end - exact) / problem.grid.widths).max() < 2e-3


def test_a_stiff_plant_gets_more_steps_or_a_refusal():
    plant = open_plant(problem_of(LINE + "plant ode period 1 { x' = -200*(x - 0.5) }"))
    assert plant.step(np.array([[0.9]]), np.array([0]))[0] == pytest.approx(0.5, abs=1e-3)
    with pytest.raises(bddabs.LimitError, match="stiff"):
        open_plant(problem_of(LINE + "plant ode period 1 { x' = -1e7*(x - 0.5) }")).compiled()


def test_equations_see_a_periodic_state_wrapped():
    plant = open_plant(
        problem_of("""
            state phase in [0, 1] cells 10 periodic
            state x in [0, 9] cells 9
            plant ode period 2 { phase' = 1, x' = if phase < 0.5 then 1 else 0 }
            spec stay true
        """)
    )
    assert plant.step(np.array([[0.1], [0.0]]), np.array([0]))[0][1] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("batched", ["", "batched"])
def test_python_and_equations_give_the_same_controller(write, solve, batched):
    write("def step(x, u):\n    x += 0.13 * u\n    return x", "plant.py")
    eager = "\nabstraction sampled { lazy = false }"
    compiled = solve(LINE + "plant map { next x = x + 0.13*u }\ncertify { risk = 0.05 }")
    called = solve(
        LINE + f'plant python "plant.py:step" {batched}\ncertify {{ risk = 0.05 }}{eager}'
    )
    assert called.status == "certified"
    assert called.report["transitions"] == compiled.report["transitions"]
    assert called.report["winning_cells"] == compiled.report["winning_cells"] == 10
    assert called.certificate == compiled.certificate


@pytest.mark.parametrize(
    "plant", ['python "plant.py:step" batched', "map { next x = x + 0.3 + 0*u + 1e-9*sqrt(u) }"]
)
def test_case_17_nan_forbids_the_pair_and_is_counted(write, cli, plant):
    write("def step(x, u):\n    return x + 0.3 + 0 * u**0.5", "plant.py")
    spec = write(LINE + f"plant {plant}")
    status, out, _ = cli("synth", spec)
    assert status == 0
    assert "8 give NaN or infinity" in out
    assert bddabs.load_controller("problem.ctl").allowed([0.55]).tolist() == [[1]]


@pytest.mark.parametrize("batched", ["", "batched"])
@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            "if any((x // 0.1 == 5) & (u > 0)): raise ValueError('too hot')\n    return x",
            ["(x = 0.5", "(u = 1)", "ValueError: too hot (plant.py, line 2)"],
        ),
        ("return [1.0, 2.0, 3.0]", ["(x = 0.88", "(u = -1)", "returned shape (3,)"]),
        ("pass", ["returned None"]),
        ("return x * 1j", ["not real numbers"]),
        ("raise SystemExit(4)", ["SystemExit: 4"]),
    ],
)
def test_case_17_a_failing_plant_is_reported(write, cli, batched, body, words):
    write(f"def step(x, u):\n    {body}", "plant.py")
    status, _, err = cli("synth", write(LINE + f'plant python "plant.py:step" {batched}'))
    assert status == 2
    assert all(word in err for word in words), err


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("plnt.py:step", "did you mean 'plant.py'?"),
        ("plant.py:stp", "did you mean 'step'?"),
        ("plant.py", "sim.py:step"),
        ("broken.py:step", "ModuleNotFoundError"),
    ],
)
def test_a_plant_that_cannot_be_loaded(write, solve, target, words):
    write("def step(x, u): return x", "plant.py")
    write("import no_such_module", "broken.py")
    with pytest.raises(bddabs.BddabsError, match=words):
        solve(LINE + f'plant python "{target}"')


def test_a_warm_run_needs_no_compiler_and_survives_a_damaged_cache(write, tmp_path):
    write(LINE + "plant map { next x = x + 0.13*u }")
    script = "import bddabs, sys; result = bddabs.synthesize('problem.spec');"
    script += "print(result.status, 'numba' in sys.modules)"

    def run():
        env = {**os.environ, "BDDABS_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-c", script], env=env, text=True).strip()

    assert run() == "certified True"
    write(LINE + "plant map { next x = x + 0.17*u }")
    assert run() == "certified False"
    write(LINE + "plant map { next x = x + 0.17*u*cos(x/9) }")
    assert run() == "certified False"
    for kernel in (tmp_path / "cache").iterdir():
        kernel.write_bytes(kernel.read_bytes()[:-100])
    assert run() == "certified True"
