"""The wrappers, on real environments."""

import runpy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOT

import bddabs

CART = ROOT / "examples/cart.spec"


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
