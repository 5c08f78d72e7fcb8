"""Learning, against the shortest runs and the optimum."""

import numpy as np
import pytest
from helpers import ROOT
from models import COFFEE, MACHINE

import bddabs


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
