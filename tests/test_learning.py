"""Learning, verification of policies, and the wrappers."""

import runpy
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOT

import bddabs

CART = ROOT / "examples/cart.spec"
COFFEE = (ROOT / "specs/office-coffee.spec").read_text().rpartition("spec ")[0]


def steps_taken(result):
    run = bddabs.simulate(result.controller, [2, 1])
    assert (result.status, result.certificate.failures, run.succeeded) == ("certified", 0, True)
    return len(run.inputs)


@pytest.mark.parametrize(
    ("task", "steps"), [("coffee", 15), ("mail", 29), ("both", 29), ("round", 30)]
)
def test_crm_finds_the_shortest_runs(task, steps):
    assert steps_taken(bddabs.learn(ROOT / f"specs/office-{task}.spec", steps=10**6)) == steps


@pytest.mark.parametrize("shaping", [False, True])
@pytest.mark.parametrize("method", ["q", "crm", "hrm"])
def test_every_method_learns_the_round(method, shaping):
    spec = ROOT / "specs/office-round.spec"
    assert steps_taken(bddabs.learn(spec, method=method, shaping=shaping, steps=10**6)) == 30


def test_counterfactuals_learn_sooner():
    def gathered(method, seed):
        result = bddabs.learn(
            ROOT / "specs/office-both.spec", method=method, steps=50_000, seed=seed
        )
        return sum(point["reward_per_step"] for point in result.report["curve"])

    assert all(gathered("crm", seed) > 2 * gathered("q", seed) for seed in [0])


MACHINE = """
0 # the first state
[2]
(0,0,'!coffee&!plants',ConstantRewardFunction(0))
(0,1,'coffee&!plants',ConstantRewardFunction(0))

(1, 1, "!office&!plants", ConstantRewardFunction(0))
(1,2,'office&True',ConstantRewardFunction(1))
"""


@pytest.mark.parametrize("task", ['machine "task.txt"', "ltlf F (coffee & F office) avoid plants"])
def test_a_machine_from_a_file_or_a_formula(write, task):
    """Falling through onto a plant must not pay, which would give 11 steps."""
    write(MACHINE, "task.txt")
    assert steps_taken(bddabs.learn(write(f"{COFFEE}spec {task}"), steps=10**6)) == 15


def test_a_machine_is_parsed_and_never_evaluated(write):
    write(MACHINE.replace("Function(1)", "Function(open('taken', 'w'))"), "task.txt")
    with pytest.raises(bddabs.SpecError, match=r"task\.txt:7:1: expected an edge"):
        bddabs.learn(write(f'{COFFEE}spec machine "task.txt"'))


def test_the_endless_patrol_and_its_file(cli):
    spec = ROOT / "specs/office-patrol.spec"
    assert cli("learn", spec, "--steps", "2e6", "-o", "a.ctl", "--curve", "a.png")[0] == 0
    states = cli("simulate", "a.ctl", "--from", "2,1", "--json")[1]["states"]
    assert all(states.count(corner) >= 3 for corner in ([1, 1], [1, 7], [10, 7], [10, 1]))
    assert cli("verify", spec, "--policy", "a.ctl", "--json")[1]["status"] == "certified"
    assert [
        cli(*words.split())[0]
        for words in ("export a.ctl --to c", "export a.ctl --to dot", "report a.ctl")
    ] == [0] * 3


@pytest.mark.parametrize("seeds", [1, pytest.param(10, marks=pytest.mark.large)])
@pytest.mark.parametrize("method", ["q", "crm"])
@pytest.mark.parametrize("name", ["slippery", "slippery-ordered"])
def test_a_learned_policy_is_nearly_optimal(name, method, seeds):
    spec = ROOT / f"specs/{name}.spec"
    learned = (bddabs.learn(spec, method=method, seed=seed).controller for seed in range(seeds))
    gaps = [
        bddabs.check(spec).probability - bddabs.verify(spec, c).report["probability"]
        for c in learned
    ]
    print(np.round(gaps, 4))
    assert sum(-1e-6 <= gap <= 0.01 for gap in gaps) >= 0.9 * seeds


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


def lake_labels(state):
    return {"goal"} if state == 15 else {"corner"} if state == 3 else set()


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize("task", [{"ltlf": "F (corner & F goal)"}, {"ltl": "GF corner & G !goal"}])
def test_the_task_wrapper(task):
    env = bddabs.TaskWrapper(
        gymnasium.make("FrozenLake-v1", is_slippery=False), lake_labels, **task
    )
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    if "ltlf" in task:
        steps = [env.step(action) for action in (2, 2, 2, 0, 1, 1, 1, 2)]
        assert [step[1] for step in steps] == [0] * 7 + [1]
        assert len({step[0]["automaton"].argmax() for step in steps}) == 3
    else:
        assert [env.step(action)[1] for action in (2, 2, 2, 2)] == [0] * 4  # not before the jump
        assert [env.step(action)[1] for action in (4, 2, 2, 0)] == [0, 1, 1, 0]


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_the_shield_changes_only_unsafe_actions():
    cart = runpy.run_path(str(ROOT / "examples/learned_policy.py"))["Cart"]
    env = bddabs.Shield(cart(), bddabs.synthesize(CART).controller)
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    steps = [env.step(np.array([2.0])) for _ in range(50)]
    assert (steps[0][4]["shielded"], steps[-1][4]["shielded"]) == (False, True)
    assert 0.7 < max(step[0][0] for step in steps) <= 1
