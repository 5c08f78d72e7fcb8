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
