"""ONNX networks, in the forms in which Stable-Baselines3 exports them."""

from pathlib import Path

import numpy as np
import pytest
from helpers import problem_of
from onnx import TensorProto, helper, numpy_helper, save

import bddabs
from bddabs.certify.networks import Network
from bddabs.plants import open_plant

LINE = """
state x in [-1, 1] cells 20
input u in {}
plant map {{ next x = x + 0.05*u }}
start abs(x) <= 0.5
spec stay abs(x) <= 0.9
certify {{ risk = 0.1, horizon = 40 }}
"""
TWO = LINE.replace("plant", "input v in {}\nplant").replace("*u", "*u*v")


def network(weights, last="Identity", batch=None):
    """Its output is `last` of the observation times `weights`."""
    weights = np.array(weights, np.float32)
    options = {"axis": 1, "keepdims": 0} if last == "ArgMax" else {}
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["y"]),
        helper.make_node(last, "y", "u", **options),
    ]
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, len(weights)])
    kind = TensorProto.INT64 if options else TensorProto.FLOAT
    output = helper.make_tensor_value_info("u", kind, None)
    graph = helper.make_graph(
        nodes, "g", [given], [output], [numpy_helper.from_array(weights, "w")]
    )
    save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]),
        "a.onnx",
    )


def inputs_at(spec, *states, observe=None, actions=None):
    act = Network(Path("a.onnx"), open_plant(problem_of(spec)), observe, actions)
    return act(np.array(states, float).reshape(len(states), -1)).tolist()


@pytest.mark.parametrize(("last", "batch"), [("Identity", None), ("ArgMax", None), ("ArgMax", 1)])
def test_levels_count_as_they_are_listed(write, last, batch):
    network([[1, -1]], last, batch)
    assert inputs_at(LINE.format("{1, -1}"), 0.5, -0.5) == [[1], [-1]]
    assert bddabs.verify(write(LINE.format("{-1, 1}")), "a.onnx").status == "certified"
    assert bddabs.verify(write(LINE.format("{1, -1}")), "a.onnx").status == "refuted"


def test_an_environment_numbers_its_own_actions(write):
    network([[0, 0, 0], [-1, 0, 1]], "ArgMax")
    spec = "state p in [-1, 0] cells 2\nstate v in [-1, 1] cells 2\ninput a in {2, 0}\n"
    spec += 'plant gym "MountainCar-v0"\nspec reach v > 0'
    assert inputs_at(spec, [0, 0.5], [0, -0.5]) == [[2], [0]]


def test_scores_for_each_input_and_for_each_combination(write):
    network([[0, -1, 1, 1, -1]])
    assert inputs_at(TWO.format("{1, 2, 3}", "{5, 4}"), 1, -1) == [[3, 5], [2, 4]]
    network([[0, 1, -1, 0]])
    square = TWO.format("{1, 2}", "{5, 4}")
    with pytest.raises(bddabs.UsageError, match=r"--actions scores.*--actions joint-scores"):
        inputs_at(square, 1)
    assert inputs_at(square, 1, actions="scores") == [[2, 4]]
    assert inputs_at(square, 1, actions="joint-scores") == [[1, 4]]


def test_observations_and_scaled_actions(write):
    network([[1], [2]], "Tanh")
    spec, seen = LINE.format("[0, 4] levels 3"), "cos(x), sin(x)"
    with pytest.raises(bddabs.UsageError, match=r"takes 2 numbers.*--observe"):
        inputs_at(spec, 0)
    with pytest.raises(bddabs.UsageError, match=r"--actions values.*--actions scaled"):
        inputs_at(spec, 0, observe=seen)
    ((u,),) = inputs_at(spec, -0.3, observe=seen, actions="scaled")
    assert u == pytest.approx(2 + 2 * np.tanh(np.cos(0.3) - 2 * np.sin(0.3)))


def test_the_search_keeps_to_the_risk(write):
    asked = []

    def act(states):
        asked.append(len(states))
        return -np.sign(states)

    spec = LINE.format("{-1, 1}").replace("start abs(x) <= 0.5", "")
    found = bddabs.verify(write(spec.replace("x + ", "1.1*x + ")), act, batched=True)
    assert found.counterexample is not None
    assert max(asked[-3:]) <= found.certificate.runs < 400
