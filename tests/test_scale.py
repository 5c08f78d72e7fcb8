"""SCOTS's benchmarks, proofs, uncertainty, and problems too large to solve."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import ROOT, command

import bddabs


@pytest.mark.parametrize(
    ("name", "winning", "transitions"),
    [
        ("dcdc", 593_089, 3_782_927),
        ("dcdc-settle", 37_816, 291_068),
        ("vehicle", 48_158, None),  # SCOTS leaves out those from obstacle cells
        pytest.param("aircraft", 2_171_092, 4_689_263_004, marks=pytest.mark.large),
    ],
)
def test_scots_counts(solved, name, winning, transitions):
    report = solved(name).report
    assert (report["status"], report["winning_cells"]) == ("proved", winning)
    assert transitions in (None, report["transitions"])


@pytest.mark.parametrize(
    "name",
    [
        "vessel-sound",
        "vehicle-sound",
        "dcdc-settle",
        pytest.param("drone", marks=pytest.mark.large),
    ],
)
def test_no_run_of_a_proved_controller_fails(solve, name):
    result = solve((ROOT / f"specs/{name}.spec").read_text() + "certify { risk = 0.01 }")
    assert (result.status, result.certificate.failures) == ("proved", 0)


DRIFT = """
state x in [-3, 3] cells 60 {error}
input u in [-1, 1] levels 21
disturbance d in [-{push}, {push}]
plant map {{ next x = 2*x + u + d }}
abstraction {method}
spec stay x in [-1, 1]
"""
METHODS = [
    "sampled",
    "sampled { factored = true }",
    "sound",
    "growth { next radius.x = 2*radius.x + radius.d }",
]


@pytest.mark.parametrize("method", METHODS)
def test_errors_and_disturbances_are_never_dropped(solve, method):
    def wins(push, error=""):
        result = solve(DRIFT.format(push=push, error=error, method=method))
        return result.report["winning_cells"] if result.succeeded else 0

    # Held in [-r, r] only if 2r + push - 1 <= r.
    assert wins(0.05) > wins(0.25) > wins(0.25, "error 0.04") > 0 == wins(0.55)
    assert wins(0.25) <= 2 * 0.75 / 0.1


@pytest.mark.parametrize("method", METHODS)
def test_the_summary_says_what_holds_of_them(write, cli, method):
    out = cli("synth", write(DRIFT.format(push=0.1, error="error 0.01", method=method)))[1]
    assert "x is read within 0.01, d in [-0.1, 0.1]" in out
    assert ("no worst case" if "sampled" in method else "The proof covers every value") in out


def test_a_growth_bound_that_is_plainly_wrong_proves_nothing(solve):
    method = "growth { next radius.x = radius.x + radius.d }"
    with pytest.raises(bddabs.SpecError, match="this bound is too small"):
        solve(DRIFT.format(push=0.1, error="", method=method))


def coupled(axes, cells):
    names = [f"x{k}" for k in range(axes)]
    rates = ", ".join(f"{x}' = u - {x} + 0.1*sin({' + '.join(names)})" for x in names)
    states = "".join(f"state {x} in [-1, 1] cells {cells}\n" for x in names)
    plant = f"plant ode period 0.1 {{ {rates} }}"
    return f"{states}input u in [-1, 1] levels 10\n{plant}\nspec stay true\n"


@pytest.mark.parametrize("method", ["sampled", "sound"])
@pytest.mark.parametrize("command", ["synth", "estimate"])
def test_case_11_a_hopeless_problem_is_refused(write, cli, command, method):
    status, _, err = cli(command, write(coupled(6, 100) + f"abstraction {method}"))
    assert (status, "1e13 pairs" in err, "fewer cells on each axis" in err) == (3, True, True)


@pytest.mark.parametrize("name", ["vessel", "vehicle", "slippery", "rooms-noisy"])
def test_the_estimate_foresees_the_plant_calls(cli, name):
    spec = ROOT / f"specs/{name}.spec"
    cost, report = cli("estimate", spec, "--json")[1], bddabs.synthesize(spec).report
    assert cost["pairs"] == report["cells"] * report["inputs"]
    assert cost["plant_calls"] == pytest.approx(report["plant_calls"], rel=0.25)


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit")
@pytest.mark.parametrize(
    ("name", "status"), [("vehicle", 0), pytest.param("drone", 3, marks=pytest.mark.large)]
)
def test_under_a_cap_on_address_space(tmp_path, name, status):
    capped = ["bash", "-c", 'ulimit -v 1200000; exec "$@"', "-"]
    words = command("synth", ROOT / f"specs/{name}.spec", "--jobs", 1)
    one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    ended = subprocess.run([*capped, *words], cwd=tmp_path, env=one_thread, capture_output=True)
    assert ended.returncode == status, ended.stderr


def test_the_memory_limit_stops_a_job_cleanly(tmp_path, engine):
    words = command("synth", ROOT / "specs/drone.spec", "--memory", 0.05, "--engine", engine)
    ended = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, "limit is 0.05 GB" in ended.stderr) == (3, True), ended.stderr
    assert ("Traceback" in ended.stderr, list(tmp_path.iterdir())) == (False, [])


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_a_job(tmp_path, engine):
    words = command("synth", ROOT / "specs/drone.spec", "--engine", engine)
    job = subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    time.sleep(3)
    job.send_signal(signal.SIGINT)
    err = job.communicate()[1]
    assert job.returncode in (130, -signal.SIGINT)
    assert ("Traceback" in err, list(tmp_path.iterdir())) == (False, [])


def test_many_pairs_are_factored_without_being_asked(solve):
    result = solve("""
        state x in [0, 10] cells 2000
        state y in [0, 10] cells 2000
        input u in {-1, 0, 1}
        input v in {-1, 0, 1}
        plant ode period 0.5 { x' = u, y' = v }
        spec reach x > 9 and y > 9 avoid x in [4, 5] and y < 8
    """)
    assert (result.status, result.report["abstraction"]["rows"]) == ("certified", 6)
    assert list(result.controller.wins(np.array([[1, 1], [4.5, 1]]))) == [True, False]
