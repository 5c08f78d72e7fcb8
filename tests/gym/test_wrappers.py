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


BOAT = """
state x in [-3, 3] cells 60
input u in [-1, 1] levels 9
disturbance wind in [-0.11, 0.11]
disturbance waves in [-0.11, 0.11]
plant ode period 1 { x' = u + wind + waves }
"""


class Boat(gymnasium.Env):
    action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float64)
    observation_space = gymnasium.spaces.Box(-9, 9, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 1)
        return self.x, {}

    def step(self, action):
        self.x = self.x + action + self.np_random.choice([-0.11, 0.11, 0.1], 2).sum()
        return self.x, 0, False, False, {}


def test_a_certified_shield_holds_against_an_agent_that_pushes(write, cli):
    out = cli("synth", write(BOAT + "spec stay abs(x) <= 2"))[1]
    assert (out.startswith("certified"), "random agent" in out, "hostile" in out) == (True,) * 3
    env, passed = bddabs.Shield(Boat(), bddabs.load_controller("problem.ctl")), 0
    for seed in range(100):
        env.reset(seed=seed)
        steps = [env.step(np.array([0.25 if seed % 2 else -1])) for _ in range(100)]
        assert max(abs(step[0][0]) for step in steps) <= 2
        passed += sum(not step[4]["shielded"] for step in steps)
    assert passed > 500


TRAP = """
state x in [0, 1] cells 10
input u in {0, 1}
plant map {
  let trap = if abs(x - 0.55) < 1e-7 then 1 else 0
  next x = if x < 0.5 then 0.55 else 0.95 + u*trap
}
start x < 0.1
spec reach x >= 0.9
"""


def test_a_shield_is_tried_before_it_is_used(solve):
    """Every run meets the one state from which the second input fails, which no sample does."""
    with pytest.raises(bddabs.UsageError, match="not as a shield"):
        bddabs.Shield(Boat(), solve(TRAP).controller)
    repaired = solve(TRAP + "certify { shield = true }").controller
    bddabs.Shield(Boat(), repaired)
    assert repaired.allowed([0.55]).tolist() == [[0]]


CREEPING = """
import gymnasium
import numpy as np

class Creep(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-10, 10, (1,), float)
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.state = np.array([0])
        return self.state.astype(float), {}

    def step(self, action):
        self.state = self.state + 0.1 * (action - 1)
        return self.state, 0, False, False, {}

if "Creep-v0" not in gymnasium.registry:
    gymnasium.register("Creep-v0", Creep)
"""


def test_a_real_state_that_begins_as_an_integer_and_an_input_that_is_held(write, solve):
    write(CREEPING, "creep.py")
    result = solve("""
        state x in [-2, 2] cells 16
        input a in {0, 1, 2}
        plant gym "creep:Creep-v0" repeat 3
        certify { risk = 0.2, horizon = 20 }
        spec stay abs(x) <= 1
    """)
    assert result.controller.allowed([0.9]).tolist() == [[0], [1]]
    env = runpy.run_path("creep.py")["Creep"]()
    shield = bddabs.Shield(env, result.controller)
    shield.reset()
    states = [shield.step(action)[0][0] for action in [2, 0, 0] * 8]
    assert states == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5, 0.6] + [0.6] * 18)


@pytest.mark.parametrize("levels", ["{-1, 1}", "{0.5, 1}"])
def test_a_level_that_is_no_action(write, solve, levels):
    plant = "state x in [-2, 2] cells 4\nplant map { next x = 0.1*u }\nabstraction sound"
    controller = solve(f"{plant}\ninput u in {levels}\nspec stay true").controller
    env = runpy.run_path(write(CREEPING, "creep.py"))["Creep"]()
    with pytest.raises(bddabs.UsageError, match=r"is not in Discrete\(3\)"):
        bddabs.Shield(env, controller)


def test_a_dictionary_observation_is_not_nested():
    lake = gymnasium.make("FrozenLake-v1")
    space = gymnasium.spaces.Dict(cell=lake.observation_space)
    keyed = gymnasium.wrappers.TransformObservation(lake, lambda cell: {"cell": cell}, space)
    env = bddabs.TaskWrapper(keyed, lambda seen: lake_labels(seen["cell"]), ltlf="F goal")
    seen, _ = env.reset(seed=0)
    assert (set(seen), seen in env.observation_space) == ({"cell", "automaton"}, True)
