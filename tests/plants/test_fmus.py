"""FMUs: one in Python, and one in C for each version and interface."""

import math
import shutil
import subprocess
import sys

import pytest
import spring
from test_black_boxes import LINE, QUICK, answers

import bddabs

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


def test_a_unit_whose_clock_matters_is_tried_on_whole_runs(write, solve):
    build(write, "self.level += 9 * (now > 0.45)")
    result = solve(FMU + QUICK)
    assert (result.status, "closed-loop runs" in result.report["reason"]) == ("unrealizable", True)


SPRING = """
state x in [-0.9, 1.1] cells 8
state v in [-2, 2] cells 8
input u in {{-1, 0.5}}
plant fmu "spring.fmu" period {}
spec reach v >= 1
certify {{ risk = 0.2 }}
"""
STARTED = """{ x = "x0", x' = "x", v = "v0", v' = "v" }"""
needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def swung(x, v, u, time):
    cosine, sine = math.cos(time), math.sin(time)
    return [u + (x - u) * cosine + v * sine, v * cosine - (x - u) * sine]


@needs_c
@pytest.mark.parametrize("version", [2, 3])
def test_co_simulation_with_calculated_states(solve, version):
    spring.build(version, "CoSimulation", 'canBeInstantiatedOnlyOncePerProcess="true"')
    (after,) = answers(SPRING.format(f"0.3 {STARTED}"), [0.2, 0.1])
    assert after == pytest.approx(swung(0.2, 0.1, -1, 0.3))
    for plant, message in {
        "0.3": "it calculates 'x', which became 0",
        "0.3 random": "calculates 'x', and may ignore",
        f"0.301 {STARTED}": "clock to 0.301, and took it to 0.3",
        '0.3 { u = "x0" }': "must be an input or a tunable parameter",
        '0.3 { x = "u" }': "must be an output or a local variable",
    }.items():
        with pytest.raises(bddabs.BddabsError, match=message):
            solve(SPRING.format(plant), scheduler="inline")


@needs_c
@pytest.mark.parametrize("version", [2, 3])
def test_model_exchange_with_an_event(write, version):
    spring.build(version, "ModelExchange")
    free, bounced = answers(SPRING.format(1), [0.2, 0.1], [0.5, 1], inputs=1)
    assert free == pytest.approx(swung(0.2, 0.1, 0.5, 1), abs=1e-6)
    hit = math.asin(0.5)
    assert bounced == pytest.approx(swung(1, -math.cos(hit), 0.5, 1 - hit), abs=1e-6)
