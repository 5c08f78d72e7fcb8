import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT

SPEC = """
state x in [-1, 1] cells 20
input u in {-1, 1}
plant map { next x = x + 0.13*u }
spec reach x >= 0.8 avoid x < -0.8
"""


def test_synth_info_lookup_and_simulate(write, cli):
    status, report, _ = cli("synth", write(SPEC), "--json", "--seed", 3, "-o", "a.ctl")
    assert (status, report["status"], report["winning_cells"]) == (0, "certified", 18)
    assert {"cells", "inputs", "transitions", "bdd_nodes", "plant_calls", "seconds"} < set(report)
    assert {"runs", "failures", "risk", "delta"} < set(report["certificate"])
    os.remove("problem.spec")
    assert cli("info", "a.ctl", "--json")[1]["certificate"] == report["certificate"]
    assert all(
        word in cli("info", "a.ctl")[1] for word in ("epsilon = 0.05", "mu = 0.1", "average")
    )
    assert cli("lookup", "a.ctl", "-0.5")[:2] == (0, "u = 1")
    assert cli("lookup", "a.ctl", "-pi/8", "--json")[1]["input"] == [1]
    assert cli("lookup", "a.ctl", "0.9")[1].startswith("done")
    status, run, _ = cli("simulate", "a.ctl", "--from", "-0.5", "--json")
    assert (status, run["status"], run["states"][-1]) == (0, "done", [pytest.approx(0.8)])


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("lookup problem.ctl -0.9", 1, "does not win"),
        ("lookup problem.ctl nan", 1, "outside the domain"),
        ("lookup problem.ctl 1,2", 2, "give x"),
        ("lookup problem.ctl one", 2, "not a number"),
        ("lookup problem.spec 0", 2, "not a bddabs controller"),
        ("info missing.ctl", 2, "No such file"),
        ("simulate problem.ctl --from 0 --steps 2", 1, "not reached within 2 steps"),
        ("simulate problem.ctl --from 3", 1, "outside the domain"),
        ("simulate problem.ctl --from -0.9", 1, "forbids"),
        ("synth missing.spec", 2, "No such file"),
        ("synth problem.ctl -o other.ctl", 2, "not UTF-8"),
        ("synth problem.spec -o problem.spec", 2, "the input itself"),
        ("synth problem.spec -o nowhere/a.ctl", 2, "does not exist"),
        ("synth problem.spec --jobs 0", 2, "at least 1"),
    ],
)
def test_failures_are_named(write, cli, words, status, message):
    cli("synth", write(SPEC))
    code, out, err = cli(*words.split())
    assert (code, message in out + err) == (status, True), out + err


def test_a_failed_synthesis_keeps_the_old_file(write, cli):
    cli("synth", write(SPEC))
    before = Path("problem.ctl").read_bytes()
    status, out, _ = cli("synth", write(SPEC + "start x < 0"))
    assert status == 1
    assert "2 of the 10 cells that the start set touches do not win" in out
    assert "from an earlier run" in out
    assert Path("problem.ctl").read_bytes() == before


def test_a_plant_that_prints_and_moves_with_its_controller(write, cli):
    os.mkdir("old")
    write("def step(x, u):\n    print('hello')\n    return x + 0.13 * u", "old/sim.py")
    plant = 'python "sim.py:step" batched'
    write(SPEC.replace("map { next x = x + 0.13*u }", plant), "old/a.spec")
    status, report, err = cli("synth", "old/a.spec", "-o", "old/a.ctl", "--json")
    assert (status, report["output"], "hello" in err) == (0, "old/a.ctl", True)
    shutil.move("old", "new")
    assert cli("simulate", "new/a.ctl", "--from", "0", "--json")[1]["status"] == "done"
    assert "black box" in cli("info", "new/a.ctl")[1]


def test_the_papers_bound_is_reported(write, cli):
    vessel = (ROOT / "specs/vessel.spec").read_text()
    small = vessel.replace("levels 4", "levels 2").replace("mu = 0.1", "mu = 0.9, bound = paper")
    assert "M = 2,626 points a pair" in cli("synth", write(small))[1]
