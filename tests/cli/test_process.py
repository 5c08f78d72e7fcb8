"""Whole processes in unusual surroundings: no traceback, no silence, and nothing left behind."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest
from helpers import command

import bddabs
from bddabs.cli.progress import shown_progress
from bddabs.core.memory import machine_memory

THETA = "state θ in 0..5\ninput u in {-1, 1}\nplant map { next θ = θ + u }\nspec reach θ == 5\n"
PYTHON = THETA.replace("map { next θ = θ + u }", 'python "sim.py:step"') + "certify { risk = 0.3 }"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run(*words, env=None, **options):
    options.setdefault("stdout", subprocess.PIPE)
    environment = os.environ | (env or {})
    done = subprocess.run(
        command(*words), stderr=subprocess.PIPE, env=environment, timeout=60, **options
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert b"Exception ignored" not in done.stderr, done.stderr.decode()
    return done


def test_a_narrow_encoding_and_the_dd_engine(write):
    done = run("synth", write(THETA), "--engine", "dd", env={"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0
    done = run("info", "problem.ctl", env={"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, rb"\u03b8" in done.stdout) == (0, True)


@linux
def test_a_closed_or_full_output(solve):
    import resource

    solve(THETA).controller.save("a.ctl")
    assert run("info", "a.ctl", preexec_fn=lambda: os.close(1)).returncode == 0
    for words in (["info", "a.ctl"], ["info", "a.ctl", "--json"]):
        with open("out", "wb") as stream:
            small = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))  # noqa: E731
            done = run(*words, stdout=stream, preexec_fn=small)
        assert (done.returncode, b"cannot write to standard output" in done.stderr) == (2, True)


def test_numbas_settings_for_debugging_on_a_cold_cache(write):
    settings = {"NUMBA_DISABLE_JIT": "1", "NUMBA_OPT": "0", "NUMBA_DEBUGINFO": "1"}
    write("def step(x, u):\n    return x + u", "sim.py")
    assert run("synth", write(PYTHON), env=settings | {"BDDABS_CACHE": "cold"}).returncode == 0


@linux
def test_a_plant_that_prints_from_c_and_leaves_a_thread(write, solve, cli):
    write("def step(x, u):\n    return x + u", "sim.py")
    solve(PYTHON, scheduler="inline").controller.save("a.ctl")
    assert "Executing the controller's plant" in cli("plot", "a.ctl", "--from", "1")[2]
    assert "sim.py" in cli("report", "a.ctl")[2]
    assert cli("report", "a.ctl", "--no-runs")[2] == ""
    write(
        "import ctypes, threading, time\nthreading.Thread(target=time.sleep, args=[99]).start()\n"
        "def step(x, u):\n    ctypes.CDLL(None).puts(b'from C')\n    return x + u",
        "sim.py",
    )
    done = run("simulate", "a.ctl", "--from", "1", "--json")
    assert (json.loads(done.stdout)["steps"], b"from C" in done.stderr) == (4, True)


@linux
def test_a_worker_stuck_in_c_ends_with_its_parent(write):
    write(
        "import ctypes, os\ndef step(x, u):\n    print(os.getpid(), flush=True)\n"
        "    ctypes.PyDLL(None).sleep(99)",
        "sim.py",
    )
    with subprocess.Popen(command("synth", write(PYTHON)), stderr=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stderr.readline()))
        parent.kill()
        began = time.monotonic()
        parent.stderr.read()  # which ends once the worker has closed its own end
    assert time.monotonic() - began < 20, worker


def test_a_stage_that_does_not_advance_still_speaks(capfd, monkeypatch):
    monkeypatch.setattr("bddabs.cli.progress._SECONDS_BETWEEN_LINES", 0.01)
    with shown_progress() as progress, progress.stage("compile"):
        threading.Event().wait(0.3)
    assert "compile: working" in capfd.readouterr().err


def test_the_memory_cap_holds_inside_a_stage_and_counts_workers(write):
    ball = "".join(f"state {x} in [-1, 1] cells 3000\n" for x in "xyz")
    ball += "plant map { next x = x, next y = y, next z = z }\nspec reach x^2 + y^2 + z^2 <= 0.8"
    done = run("synth", write(ball), "--memory", 0.2)
    assert (done.returncode, b"stage 'regions'" in done.stderr) == (3, True)
    write(
        "import time, numpy\nHEAP = numpy.ones(3 * 10**7)\n"
        "def step(x, u):\n    time.sleep(0.05)\n    return x + u",
        "sim.py",
    )
    with pytest.raises(bddabs.LimitError, match="out of memory"):
        bddabs.synthesize(write(PYTHON), memory=0.2, jobs=1)


def test_a_containers_limit(tmp_path):
    assert machine_memory(tmp_path) == psutil.virtual_memory().total
    for name, text in {
        "proc/self/cgroup": "0::/jobs/ours\n",
        "sys/fs/cgroup/jobs/memory.max": "123456\n",
        "sys/fs/cgroup/jobs/ours/memory.max": "max\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine_memory(tmp_path) == 123456


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
@pytest.mark.parametrize("flag", ["-fsingle-precision-constant", "-ffinite-math-only"])
def test_the_c_header_refuses_flags_that_change_answers(solve, flag):
    bddabs.export_controller(solve(THETA.replace("θ", "x")).controller, "c", "a.h")
    words = ["gcc", "-fsyntax-only", "a.h"]
    assert subprocess.run(words).returncode == 0
    assert subprocess.run([*words, flag], capture_output=True).returncode != 0
