"""Gymnasium environments, and the probe that comes before the long run."""

import contextlib
import math
import sys

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, problem_of

import bddabs
from bddabs.plants import open_plant

LINE = "state x in [0, 3] cells 30\ninput u in {{0, 3}}\nplant {}\nspec stay x in [1, 2]\n"
QUICK = "certify { risk = 0.05, horizon = 20 }"


def answers(spec, *states, inputs=0):
    with contextlib.closing(open_plant(problem_of(spec))) as plant:
        return plant.step(np.array(states, float).T, np.full(len(states), inputs))[0].T


def test_case_14_gymnasiums_pendulum():
    spec = (ROOT / "specs/gym-pendulum.spec").read_text().replace("repeat 4", "")
    assert answers(spec, [0.5, -1], inputs=2)[0] == pytest.approx([0.467978, -0.640431], abs=1e-6)


ENVIRONMENT = """
import gymnasium, numpy as np

class Line(gymnasium.Env):
    action_space, observation_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(1)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.own = np.ones(1), 1.0
        return 0, {{}}
    def step(self, action):
        {}
        return 0, 0, False, False, {{}}

gymnasium.register("Line-v0", Line)
"""


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("self.own += 0.1 * action; self.state = np.array([self.own])", "ignores the state"),
        ("self.own += 0.1 * action", "never changes the state"),
        ("self.own += 0.1; self.state = self.state + self.own", "hidden state"),
        ("self.state = self.state + self.np_random.normal()", "end its line with 'random'"),
        ("self.state = np.ones(2)", r"shape \(2,\)"),
    ],
)
def test_case_14_an_unfit_environment_is_refused(write, solve, step, message):
    write(ENVIRONMENT.format(step), "line.py")
    with pytest.raises(bddabs.PlantError, match=message):
        solve(LINE.format('gym "line:Line-v0"'))


def test_an_environment_that_is_random_on_purpose(write, solve):
    noise = "self.np_random.uniform(-0.1, 0.1)"
    write(ENVIRONMENT.format(f"self.state = 0.9 * self.state + 0.1 * action + {noise}"), "line.py")
    assert solve(LINE.format('gym "line:Line-v0" random') + QUICK).status == "certified"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MountainCar-v0", "MountainKar-v0", "MountainCar"),
        ("{0, 1, 2}", "{0, 0.5}", r"\[0.5\] is not in Discrete"),
        ("MountainCar-v0", "CartPole-v1", "its state has 4 numbers"),
    ],
)
def test_a_spec_that_does_not_fit_its_environment(solve, old, new, message):
    with pytest.raises(bddabs.SpecError, match=message):
        solve((ROOT / "specs/gym-mountain-car.spec").read_text().replace(old, new))


@pytest.mark.parametrize(
    ("plant", "module"), [('gym "A-v0"', "gymnasium"), ('fmu "a" period 1', "fmpy")]
)
def test_a_missing_extra_gives_the_install_line(solve, monkeypatch, plant, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(bddabs.UsageError, match=rf'pip install ".\[{plant[:3]}\]"'):
        solve(LINE.format(plant), scheduler="inline")


@pytest.mark.large
@pytest.mark.parametrize(
    ("spec", "name", "repeat"),
    [
        ("pendulum", "Pendulum-v1", 4),
        ("mountain-car", "MountainCar-v0", 10),
    ],
)
def test_the_environments_own_loop(solved, spec, name, repeat):
    controller = solved(f"gym-{spec}").controller
    env = gymnasium.make(name)

    def succeeds(seed):
        seen, run = env.reset(seed=seed)[0], controller.start()
        while True:
            x = [math.atan2(seen[1], seen[0]), seen[2]] if spec == "pendulum" else seen
            if (u := run.step(x)) is None:
                return spec == "pendulum" and abs(x[0]) < 0.32 and abs(x[1]) <= 1
            for _ in range(repeat):
                seen, _, flag, too_late, _ = env.step(u if spec == "pendulum" else int(u[0]))
                if flag or too_late:
                    return flag

    assert sum(map(succeeds, range(100))) >= 99


def test_an_environment_takes_keyword_arguments():
    spec = (
        'state s in 0..3\ninput a in [0, 3] levels 4\nspec reach s == 3\nplant gym "FrozenLake-v1"'
    )
    lake = spec + ' { desc = ["SF", "FG"], is_slippery = False, render_mode = None }'
    assert answers(lake, *[[0]] * 20, inputs=1).ravel().tolist() == [2] * 20
    with pytest.raises(bddabs.PlantError, match="slipery"):
        answers(spec + " { slipery = false }", [0])


@pytest.mark.parametrize(("avoid", "is_vacuous"), [("s in [37, 46]", True), ("s == 30", False)])
def test_an_avoid_that_no_step_reaches_is_pointed_out(write, cli, avoid, is_vacuous):
    spec = write(
        'state s in 0..47\ninput a in [0, 3] levels 4\nplant gym "CliffWalking-v1"\n'
        f"start s == 36\nspec reach s == 47 avoid {avoid}"
    )
    assert ("Vacuous" in cli("check", spec, "--scheduler", "inline")[1]) == is_vacuous
