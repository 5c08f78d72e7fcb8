"""Every success on a random spec is attacked by a simulator that shares no code with the product.

`EXAMPLES=1000 python -m pytest tests/whole` draws more specs.
"""

import math
import os
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from attacks import ACT, Attack, draw, failing_share, first_states, one_period
from random_specs import HORIZON, RISK, random_game, random_spec

import bddabs

FOUND_A_FAULT = {83, 162, 460}  # a slow drift, a reading across the seam, a jump through a wall
SEEDS = sorted({*range(int(os.environ.get("EXAMPLES", 50))), *FOUND_A_FAULT})
CHANCE = 0.03  # that 500 runs may stray from their probability


def written(write, spec):
    write(spec.module(), "sim.py")
    return write(spec.text())


def driven_by(controller):
    def decide(readings, memory):
        return (
            controller.lookup(readings) if memory is None else controller.lookup(readings, memory)
        )

    return decide


def attack(spec, report, decide, claims):
    status, steps = report["status"], max(report["certificate"]["steps"], 1)

    def failing(steps, attack, long=False):
        return failing_share(spec, decide, claims, steps, attack, long=long)

    if status == "proved":
        for worst in (Attack(), Attack(corners=True, held=True, worst_readings=True)):
            assert failing(10 * max(steps, HORIZON), worst, long=True) == 0, "a proof fails"
        return
    allowed = RISK + CHANCE if status == "certified" else 1 - report["success"] + 2 * CHANCE
    assert failing(steps, Attack()) <= allowed, "runs fail"
    assert failing(steps, Attack(held=True)) <= allowed, "runs fail under steady disturbances"
    if not spec.noise:
        # Only for an endless task are corners sampled.
        hard = failing(10 * max(steps, HORIZON), Attack(corners=True, held=True), long=True)
        assert hard <= (allowed if spec.endless else 0.25), "long runs from corners fail"


def compare_the_export(spec, controller):
    """So that what is attacked is also what is deployed."""
    bddabs.export_controller(controller, "python", "exported.py")
    exported = runpy.run_path("exported.py")
    _, readings = first_states(spec, controller.wins, Attack(True), np.random.default_rng(0), 30)
    for reading, u, status, _ in zip(readings.T, *controller.lookup(readings.T)):
        if status == ACT:
            assert list(exported["start"]().step(reading.tolist())) == u.tolist()


def attack_the_shield(spec, controller):
    """The agent always pushes one way, and so do the disturbances."""
    gymnasium = pytest.importorskip("gymnasium")
    rng = np.random.default_rng(0)
    _, readings = first_states(spec, controller.wins, Attack(corners=True), rng, 20)

    class World(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(-10, 10, (len(spec.sides),), float)
        action_space = gymnasium.spaces.Box(-1, 1, (1,), float)

        def reset(self, *, seed=None, options=None):
            self.state, self.way = options["state"], options["way"]
            return self.state[:, 0], {}

        def step(self, action):
            drawn = draw(spec, rng, 1, [np.full(1, self.way)] * len(spec.disturbances))
            self.state, low, high = one_period(spec, self.state, action, drawn)
            room = spec.regions["room"]
            return self.state[:, 0], 0, low < room[0] - 1e-4 or high > room[1] + 1e-4, False, {}

    shield = bddabs.Shield(World(), controller, lambda observation: observation)
    for state, way in zip(readings.T, [-1.0, 1.0] * 10):
        shield.reset(options={"state": state[:, None], "way": way})
        assert not any(shield.step(np.array([way]))[2] for _ in range(HORIZON)), "the shield fails"


def synth(spec, path):
    result = bddabs.synthesize(path, jobs=1)
    if result.status == "unrealizable" and not (spec.noise or spec.black_box) and spec.cells < 24:
        if result.explain(1).verdict == "impossible":
            path.write_text(replace(spec, cells=400).text())
            assert bddabs.synthesize(path).status in ("unrealizable", "uncertified")
    elif result.succeeded and spec.task == "stay" and not (spec.noise or spec.error):
        attack_the_shield(spec, result.controller)
    return result.report, result.succeeded and result.controller


def learn(spec, path):
    try:
        result = bddabs.learn(path, steps=60_000, jobs=1)
    except bddabs.UsageError as error:
        assert "nothing to learn" in str(error)
        return {"status": "refused"}, None
    return result.report, result.succeeded and result.controller


def check(spec, path):
    found = bddabs.check(path, policy="checked.ctl", jobs=1)
    controller = os.path.exists("checked.ctl") and bddabs.load_controller("checked.ctl")
    return controller.report if controller else found.report, controller


def verify(spec, path):
    """A proportional law, which may be aimed at the wrong place or be too weak."""
    gain, region = [(0.7, "a"), (0.7, "room"), (0.002, "b"), (0, "a")][spec.cells % 4]
    limit = 0.2 if "const strength = 0.2" in spec.more else 1

    def law(readings):
        x = readings[:, :1]
        x = (x + math.pi) % (2 * math.pi) - math.pi if spec.periodic else x
        return np.clip(gain * (np.mean(spec.regions[region]) - x), -limit, limit)

    def holds(readings):
        shares = readings.copy()
        shares[:, 0] = (shares[:, 0] + math.pi) / (2 * math.pi)
        return found.holds[tuple((shares * found.holds.shape).astype(int).T)]

    found = bddabs.verify(path, law, batched=True, jobs=1)
    if found.status in ("certified", "measured"):
        attack(spec, found.report, lambda x, _: (law(x), np.zeros(len(x)), None), holds)
    return found.report, None


COMMANDS = {"synth": synth, "learn": learn, "check": check, "verify": verify}


def try_to_break(write, spec):
    report, controller = COMMANDS[spec.command](spec, written(write, spec))
    if controller:
        controller.save("stored.ctl")
        controller = bddabs.load_controller("stored.ctl")
        attack(spec, report, driven_by(controller), controller.wins)
        compare_the_export(spec, controller)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_success_is_false(write, seed):
    try_to_break(write, random_spec(seed))


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 16))))
def test_no_success_with_holds_is_false(write, seed):
    try_to_break(write, random_game(seed))


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 16))))
def test_every_engine_writes_the_same_file(write, seed):
    spec = random_game(seed + 10**4)
    if seed % 3 == 0:
        spec.more[-1] = "hold 1"

    def outcome(engine):
        result = bddabs.synthesize(written(write, spec), engine=engine, scheduler="inline")
        result.drawable().save("a.ctl")
        return (
            result.report["transitions"],
            result.report["abstraction"],
            Path("a.ctl").read_bytes(),
        )

    assert outcome("bits") == outcome("oxidd")
    if seed % 4 == 0:
        assert outcome("dd") == outcome("bits")
