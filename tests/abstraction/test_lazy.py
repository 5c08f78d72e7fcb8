"""Lazy sampling, the store, and workers: none of them may change what is won."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, centres, command

import bddabs

PLANT = """
import numpy as np
from parts import GAIN

def step(x, u):
    return x + GAIN * u + 0.05 * np.sin(3 * x[..., ::-1])
"""
PLANE = """
state x in [0, 3] cells 15
state y in [0, 3] cells 15
input u in {-1, 0, 1}
input v in {-1, 0, 1}
plant python "sim.py:step" batched
region east = x >= 2.2
region west = x <= 0.8
region pit = x in [1.3, 1.7] and y < 1.5
certify { risk = 0.02, horizon = 30 }
"""
REACH = PLANE + "spec reach east avoid pit\n"


@pytest.fixture(autouse=True)
def plant(write):
    write("GAIN = 0.33", "parts.py")
    write(PLANT, "sim.py")


def stored(result):
    result.controller.save("result.ctl")
    return Path("result.ctl").read_bytes()


@pytest.mark.parametrize(
    "task",
    [
        "reach east within 4",
        "stay not east",
        "settle west",
        "patrol east, west",
        "ltlf F (west & F east)",
        "reach east\ncost abs(u - last.u) + v^2",
    ],
)
def test_lazy_wins_what_eager_does_with_finished_pairs_only(solve, task):
    spec = f"{PLANE}spec {task}\n"
    lazy = solve(spec, scheduler="inline")
    eager = solve(spec + "abstraction sampled { lazy = false }", scheduler="inline")
    points = centres(lazy.controller.grid)
    assert (lazy.status, lazy.certificate.attempts, eager.certificate.attempts) == (
        "certified",
        1,
        1,
    )
    assert lazy.controller.wins(points).tolist() == eager.controller.wins(points).tolist()
    assert lazy.report["plant_calls"] < eager.report["plant_calls"]
    if "stay" in task:  # where every input that keeps the run in is allowed
        for x in points:
            mine, all_of_them = (r.controller.allowed(x).tolist() for r in (lazy, eager))
            assert all(u in all_of_them for u in mine)


def test_no_point_is_used_twice_and_allowed_pairs_had_enough(write, solve):
    write(
        "seen = []\ndef step(x, u):\n    seen.append((*x, *u))\n    return x + 0.13 * u", "sim.py"
    )
    result = solve(
        "state x in [0, 1] cells 10\ninput u in {-1, 1, 2}\nplant python 'sim.py:step'\n"
        "certify { risk = 0.9 }\nspec reach x >= 0.8",
        scheduler="inline",
    )
    seen = sys.modules["bddabs_plant_sim"].seen[24:]  # after the probe
    assert len(set(seen)) == len(seen) >= result.report["plant_calls"]
    least = np.log(30 * 2 / 1e-6) / -np.log(0.9)
    for cell in range(8):
        for (u,) in result.controller.allowed([cell / 10 + 0.05]):
            assert sum(int(10 * x) == cell and used == u for x, used in seen) > least


@pytest.mark.large
def test_the_vessel_as_a_plain_function(solve):
    lazy = bddabs.synthesize(ROOT / "examples/vessel.spec")
    eager = solve((ROOT / "specs/vessel.spec").read_text() + "check at samples")
    assert (lazy.status, lazy.report["plant_calls"] <= 5e6) == ("certified", True)
    assert abs(lazy.report["winning_cells"] - eager.report["winning_cells"]) <= 0.01 * 15**3


def test_a_second_task_reuses_the_samples(solve):
    first, again = solve(REACH, store="kept"), solve(REACH, store="kept")
    assert (again.report["plant_calls"], stored(again)) == (0, stored(first))
    other = REACH.replace("reach east", "reach x >= 2.4")
    fresh, reusing = solve(other), solve(other, store="kept")
    assert stored(fresh) == stored(reusing)
    assert 0 < reusing.report["plant_calls"] < 0.6 * fresh.report["plant_calls"]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("sim.py", "    return", "    x = np.where(x < 1e-3, 9, x)\n    return"),
        ("parts.py", "data.txt').read())", "data.txt').read())  # changed"),
        ("data.txt", "0.33", "0.330000001"),
        ("problem.spec", "[0, 3] cells 15\nstate y", "[0, 3.0001] cells 15\nstate y"),
        ("problem.spec", "{-1, 0, 1}\nplant", "{-1, 0, 1.01}\nplant"),
        ("problem.spec", "certify", "abstraction sampled { mu = 0.09 }\ncertify"),
    ],
)
def test_stale_samples_are_never_used(write, file, old, new):
    write("GAIN = float(open('data.txt').read())", "parts.py")
    write("0.33", "data.txt")
    bddabs.synthesize(write(REACH), store="kept")
    write(Path(file).read_text().replace(old, new), file)
    report = bddabs.synthesize("problem.spec", store="kept").report
    assert report["plant_calls"] == report["abstraction"]["samples"] > 0


def test_equations_are_stored_with_the_regions_checked_between_samples(solve):
    spec = "state x in [0, 3] cells 30\ninput u in {-1, 1}\nplant ode period 0.25 { x' = u }\nspec "

    def calls(task):
        return solve(spec + task, store="kept").report["plant_calls"]

    assert calls("reach x > 2 avoid x < 1") > 0 == calls("reach x > 1.5 avoid x < 1")
    assert calls("reach x > 2 avoid x < 1.01") > 0


def test_a_damaged_store_is_sampled_again_and_many_files_are_merged(solve, monkeypatch):
    first = stored(solve(REACH, store="kept"))
    files = sorted(Path("kept").glob("*/*"), key=os.path.getsize)
    files[-1].write_bytes(files[-1].read_bytes()[:-30])
    monkeypatch.setattr("bddabs.abstraction.sampled.store._FILES_BEFORE_MERGING", 2)
    again = solve(REACH, store="kept")
    assert (again.report["plant_calls"] > 0, stored(again)) == (True, first)
    assert not any(path.exists() for path in files[:-1])
    assert solve(REACH, store="kept").report["plant_calls"] == 0


def test_version_1_of_the_store_is_read(solve):
    spec = "state x in [0, 1] cells 10\ninput u in {-1, 1}\nplant map { next x = x + 0.13*u }\n"
    report = solve(spec + "spec reach x >= 0.8", store=ROOT / "tests/data/samples-v1").report
    assert (report["plant_calls"], report["transitions"]) == (0, 28)


def test_a_full_disk_keeps_the_work_so_far(solve, monkeypatch):
    def fills_up(descriptor, room=iter(range(3))):  # noqa: B008
        if next(room, None) is None:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(bddabs.FileError, match="No space left"):
        patch.setattr(os, "fsync", fills_up)
        solve(REACH, store="kept")
    resumed, fresh = solve(REACH, store="kept"), solve(REACH)
    assert stored(resumed) == stored(fresh)
    assert resumed.report["plant_calls"] < fresh.report["plant_calls"]


def troubled(write, trouble):
    """The plant, with a line that runs on each call."""
    head = "import os, time\nfrom pathlib import Path\n"
    write(head + PLANT.replace("    return", f"    {trouble}\n    return"), "sim.py")


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("blow", ["SIGKILL", "SIGINT"])
def test_kill_and_resume(write, cli, blow):
    troubled(write, "time.sleep(len(x) * float(os.environ.get('SLOW', 0)))")
    slow = {**os.environ, "SLOW": "2e-4"}
    job = subprocess.Popen(command("synth", write(REACH)), env=slow, stderr=subprocess.PIPE)
    while not list(Path().glob("bddabs-samples/*/*.samples")):
        assert job.poll() is None
        time.sleep(0.05)
    job.send_signal(getattr(signal, blow))
    assert b"Traceback" not in job.communicate()[1]  # which also waits for the workers to end
    resumed = cli("synth", "problem.spec", "--json")[1]
    fresh = cli("synth", "problem.spec", "-o", "fresh.ctl", "--no-store", "--json")[1]
    assert 0 < resumed["plant_calls"] < fresh["plant_calls"]
    assert Path("problem.ctl").read_bytes() == Path("fresh.ctl").read_bytes()


@pytest.mark.parametrize("random", ["", "random"])
def test_jobs_and_a_cluster_agree_although_a_worker_dies(write, solve, cluster, tmp_path, random):
    flag = tmp_path / "die"
    noise = "; x = x + np.random.uniform(-0.02, 0.02, x.shape)" * bool(random)
    troubled(
        write,
        f"len(x) > 500 and (f := Path({str(flag)!r})).exists() and (f.unlink(True), os._exit(9))"
        + noise,
    )
    spec = REACH.replace("batched", f"batched {random}")
    expected = stored(solve(spec, jobs=1))
    for options in ({"jobs": 2}, {"scheduler": cluster}):
        flag.touch()
        assert (stored(solve(spec, **options)), flag.exists()) == (expected, False)


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("os._exit(3)", r"crashed its process \(status 3\) at the state \(x = 1.00"),
        ("time.sleep(99)", "hangs"),
    ],
)
def test_a_plant_that_crashes_or_hangs(write, solve, trouble, message):
    troubled(write, f"(abs(x[:, 0] - 1.001) < 1e-3).any() and {trouble}")
    with pytest.raises(bddabs.PlantError, match=message):
        solve(REACH, patience=3 if "sleep" in trouble else 30)


def test_the_estimate_times_the_real_plant(write, solve):
    troubled(write, "time.sleep(len(x) * 1e-5)")
    cost = bddabs.estimate(write(REACH))
    assert cost.seconds_per_call >= 1e-5
    assert 0.4 < cost.plant_calls / solve(REACH).report["plant_calls"] < 2.5


def test_a_scheduler_that_is_not_there(solve, monkeypatch):
    monkeypatch.setattr("bddabs.plants.black_box.cluster._CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"tcp://127.0.0.1:{taken.getsockname()[1]}"
    with pytest.raises(bddabs.UsageError, match="no Dask scheduler answers"):
        solve(REACH, scheduler=address)


@pytest.mark.parametrize("random", ["", "random"])
def test_a_change_that_the_probe_misses_is_found_in_the_store(write, solve, monkeypatch, random):
    troubled(write, "x = x + float(os.environ['KICK']) * (abs(x[:, :1] - 1.05) < 0.04)")
    spec = REACH.replace("batched", f"batched {random}")

    def calls(kick):
        monkeypatch.setenv("KICK", kick)
        return solve(spec, store="kept", scheduler="inline").report["plant_calls"]

    assert [calls(kick) > 0 for kick in ("0", "0", "-0.2", "-0.2")] == [True, False, True, False]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_rebuilt_library_is_another_plant(write, solve):
    troubled(write, "import ctypes; ctypes.CDLL('./libgain.so')")
    for rare in (1, 2):
        subprocess.run(["cc", "-shared", write(f"int a = {rare};", "a.c"), "-o", "libgain.so"])
        assert solve(REACH, store="kept", jobs=1).report["plant_calls"] > 0


def test_dask_threads_keep_their_seeds_and_the_queue_is_not_the_plants(write, solve):
    from distributed import Client, LocalCluster

    troubled(write, "time.sleep(0.002); x = x + np.random.uniform(-0.02, 0.02, x.shape)")
    spec = REACH.replace("batched", "batched random")
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, scheduler_kwargs=scheduler, **loopback
        ) as c,
        Client(c, set_as_default=False) as other,
    ):
        busy = other.map(time.sleep, [4, 4], pure=False)
        shared = solve(spec, scheduler=c.scheduler_address, patience=2)
        other.gather(busy)
    assert stored(shared) == stored(solve(spec, jobs=1))


def test_a_pair_past_the_successor_limit_is_refused(solve):
    with pytest.raises(bddabs.LimitError, match="successors or more"):
        solve("""
            state x in [0, 1] cells 300
            state y in [0, 1] cells 300
            plant map { next x = 0.5 + 0.49*sin(3000*x), next y = 0.5 + 0.49*sin(3100*y) }
            spec stay x >= 0.001
        """)
