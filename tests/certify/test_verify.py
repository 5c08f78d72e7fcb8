"""Verification of policies."""

import runpy
import sys

import numpy as np
import pytest
from helpers import ROOT

import bddabs

CART = ROOT / "examples/cart.spec"


def test_a_counterexample_is_a_run_of_the_plant(write, cli):
    write("def act(x):\n    return [2 * (0.95 - x[0]) - 2 * x[1]]", "policy.py")
    spec = write(CART.read_text() + "certify { risk = 0.01, horizon = 60 }")
    status, report, _ = cli("verify", spec, "--policy", "policy.py:act", "--json")
    assert (status, report["status"]) == (1, "refuted")
    states, forces = (np.array(report["counterexample"][key]) for key in ("states", "inputs"))
    (x, v), gusts = states.T, np.diff(states[:, 1]) / 0.2 - forces[:, 0]
    assert (abs(states[0]).max() <= 0.5, abs(x[-1]) > 1, abs(gusts).max() <= 0.1) == (True,) * 3
    np.testing.assert_allclose(forces[:, 0], (2 * (0.95 - x) - 2 * v)[:-1].clip(-2, 2))
    np.testing.assert_allclose(np.diff(x), 0.2 * v[:-1] + 0.02 * (forces[:, 0] + gusts))
    assert "On the plant itself" in cli("verify", spec, "--policy", "policy.py:act")[1]


@pytest.mark.parametrize("scores", [False, True])
def test_an_onnx_network(write, scores):
    from onnx import TensorProto, helper, numpy_helper, save

    gain = np.array([[-4.0], [-3.0]], np.float32)
    levels = np.linspace(-2, 2, 5, dtype=np.float32)
    weights, bias = (2 * gain * levels, -(levels**2)) if scores else (gain, np.zeros(1, np.float32))
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, size])]
        for name, size in (("x", 2), ("u", len(bias)))
    ]
    constants = [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(bias, "b")]
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "w", "b"], ["u"])], "g", *ports, constants
    )
    save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]),
        "a.onnx",
    )
    found = bddabs.verify(write(CART.read_text() + "certify { horizon = 30 }"), "a.onnx")
    assert (found.status, found.counterexample) == ("certified", None)
    assert (found.holds[48, 40], found.holds[86, 79]) == (True, False)


def test_the_cells_from_which_a_reach_task_holds(write):
    spec = write(
        "state x in [0, 1] cells 10\ninput u in {-1, 1}\nplant map { next x = x + 0.13*u }\n"
        "spec reach x >= 0.8"
    )
    found = bddabs.verify(spec, lambda x: 1 if x[0] >= 0.5 else -1)
    assert (found.status, found.holds.tolist()) == ("certified", [False] * 5 + [True] * 5)
    assert found.counterexample.states[-1, 0] < 0


@pytest.mark.parametrize(
    ("act", "message"),
    [(lambda x: 1 / 0, "failed at the state .* ZeroDivisionError"), (lambda x: x, "gave shape")],
)
def test_a_policy_that_fails(act, message):
    with pytest.raises(bddabs.UsageError, match=message):
        bddabs.verify(CART, act)


def test_the_example_refutes_a_novice_and_shields_it(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "300"])
    runpy.run_path(str(ROOT / "examples/learned_policy.py"), run_name="__main__")
    out = capsys.readouterr().out
    assert ("1 generation: refuted" in out, "30: certified" in out) == (True, True)
    assert (" 0 bare" in out, "0 under a proved shield" in out) == (False, True)


TRACK = """
state x in [0, 10] cells 20
input u in [-1, 1] levels 3
plant map { next x = x + 0.7*u }
region goal = x >= 8
region home = x <= 2
certify { risk = 0.02 }
"""
START = "start x in [4, 5]\n"


class Tourist:
    """Goes home, then to the goal, and parks there."""

    def __init__(self):
        self.was_home = False

    def __call__(self, x):
        self.was_home |= bool(x[0] <= 2)
        return (x[0] < 8.5) * 1.0 if self.was_home else -1.0


class Commuter(Tourist):
    def __call__(self, x):
        self.was_home = x[0] <= 2 or (self.was_home and x[0] < 8)
        return 1.0 if self.was_home else -1.0


@pytest.mark.parametrize(
    ("task", "policy", "status"),
    [
        (START + "spec ltl F goal", lambda x: 0, "refuted"),
        (START + "spec ltl G F goal", lambda x: 0, "uncertified"),
        (START + "spec ltl F goal avoid home", lambda x: 0, "uncertified"),
        (START + "spec ltl F goal", lambda x: 1, "certified"),
        (START + "spec ltl G F goal", lambda x: 1.0 * (x < 8.5), "certified"),
        (START + "spec patrol x in [4, 5], goal", lambda x: 1.0 * (x < 8.5), "refuted"),
        (START + "spec patrol home, goal", Tourist, "refuted"),
        (START + "spec patrol home, goal", Commuter, "certified"),
        (START + "spec ltl GF home & GF goal", Tourist, "uncertified"),
        (START + "spec stay x <= 7", lambda x: 0.002 / 0.7, "refuted"),
        (START + "spec stay x <= 7", lambda x: 1e-6, "uncertified"),
        (START + "spec settle goal", lambda x: (x < 8) - 1e-6, "uncertified"),
        ("spec reach goal", lambda x: -1, "refuted"),
        # It arrives, but only after the horizon.
        (START + "spec reach goal", lambda x: 0.01, "uncertified"),
        (START + "spec reach goal", lambda x: 0.1, "certified"),
    ],
)
def test_the_whole_task_is_looked_at(write, task, policy, status):
    assert bddabs.verify(write(TRACK + task), policy).status == status


HEATER = """
state t in [10, 30] cells 40
input heat in [0, 2] levels 3
plant ode period 1 { t' = heat - 0.1*(t - 10) }
start t in [15, 18]
certify { risk = 0.02 }
spec settle t in [19.5, 20.5]
"""
PI = """
total = 0.0

def shared(x):
    global total
    total += 20 - x[0]
    return 0.5 * (20 - x[0]) + 0.05 * total

class Law:
    def __init__(self):
        self.total = 0.0

    def __call__(self, x):
        self.total = self.total + 20 - x[..., 0]
        return 0.5 * (20 - x[..., 0]) + 0.05 * self.total

class Resettable(Law):
    reset = Law.__init__

instance, resettable = Law(), Resettable()

class Leaky:
    def __call__(self, x):
        return shared(x)
"""


@pytest.mark.parametrize("words", ["Law", "Law --batched", "resettable"])
def test_a_policy_with_memory(write, cli, words):
    write(PI, "pi.py")
    status, out, _ = cli("verify", write(HEATER), "--policy", *f"pi.py:{words}".split())
    assert (status, out.startswith("certified"), "runs alone judge it" in out) == (0, True, True)


@pytest.mark.parametrize("name", ["shared", "instance", "Leaky"])
def test_memory_that_runs_would_share_is_refused(write, cli, name):
    write(PI, "pi.py")
    status, _, err = cli("verify", write(HEATER), "--policy", f"pi.py:{name}")
    assert (status, "Write it as a class" in err) == (2, True)


def test_a_random_policy_is_no_exact_chain(write):
    spec = write("""
        state k in 0..2
        input u in {1, 2}
        plant map { next k = u }
        start k == 0
        spec reach k == 1 within 1
    """)
    found = bddabs.verify(spec, lambda x: 1 + (np.random.random(len(x)) < 0.5), batched=True)
    assert (found.status, found.report["abstraction"]["kind"]) == ("refuted", "counts")
