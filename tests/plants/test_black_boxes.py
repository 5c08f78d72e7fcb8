"""Gymnasium environments, FMUs, and the probe that comes before the long run."""

import contextlib
import math
import subprocess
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


UNIT = """
import math
from pythonfmu import Fmi2Causality, Fmi2Slave, Real

calls = [0]

class Decay(Fmi2Slave):
    def __init__(self, **options):
        super().__init__(**options)
        self.level, self.u, self.lag = 1.0, 0.0, 0.0
        self.register_variable(Real("level", causality=Fmi2Causality.output))
        self.register_variable(Real("u", causality=Fmi2Causality.input))

    def do_step(self, now, h):
        self.level = self.u + (self.level - self.u) * math.exp(-h)
        {}
        return True
"""
FMU = LINE.format('fmu "Decay.fmu" period 0.1 { x = "level" }')


def build(write, line="pass"):
    words = [sys.executable, "-m", "pythonfmu", "build", "-f", write(UNIT.format(line), "decay.py")]
    subprocess.run(words, check=True)


def test_case_15_an_fmu_gives_a_certified_controller(write, cli):
    build(write)
    assert cli("synth", write(FMU + QUICK), "--json")[1]["status"] == "certified"
    states = answers(FMU, [1], [2], [1])[:, 0]
    assert states == pytest.approx([0.904837, 1.809675, 0.904837], abs=1e-6)


@pytest.mark.parametrize(
    "line",
    ["self.level += self.lag; self.lag = self.level", "calls[0] += 1; self.level += calls[0] / 99"],
)
def test_case_15_hidden_state_is_refused(write, solve, line):
    build(write, line)
    with pytest.raises(bddabs.PlantError, match="hidden state"):
        solve(FMU)


def test_an_fmu_that_lacks_a_name_or_is_none(write, solve):
    build(write)
    with pytest.raises(bddabs.SpecError, match="did you mean 'level'"):
        solve(FMU.replace("level", "levle"))
    write("text", "Decay.fmu")
    with pytest.raises(bddabs.PlantError, match=r"cannot load the plant Decay\.fmu"):
        solve(FMU)
