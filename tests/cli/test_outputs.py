"""No command destroys a file that is an input, or that the user did not name."""

import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import bddabs

SPEC = """
state k in 0..5
input u in {-1, 0, 1}
plant python "sim.py:step" batched  # and not "out.ctl"
certify { risk = 0.1 }
spec reach k == 5
"""
TARGETS = {"c": "h", "python": "py", "csv": "csv", "scots": "scs", "dddmp": "dddmp", "dot": "dot"}
DEFAULTS = {
    "synth problem.spec --scheduler inline": "problem.ctl",
    "plot a.ctl": "a.png",
    "report a.ctl --no-runs": "a.html",
    "export a.ctl --to c -o x.h --self-test": "x_test.c",
    "export a.ctl --to dtcontrol -o x.csv": "x.csv.json",
    **{f"export a.ctl --to {to}": f"a_controller.{end}" for to, end in TARGETS.items()},
}


@pytest.fixture(autouse=True)
def controller(write):
    write("LAST = 5", "edges.py")
    write("from edges import LAST\ndef step(x, u):\n    return (x + u).clip(0, LAST)", "sim.py")
    found = bddabs.synthesize(write(SPEC), scheduler="inline").controller
    found.save("a.ctl")
    return found


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("victim", ["problem.spec", "sim.py", "edges.py", "link"])
def test_no_input_is_written_over(cli, controller, victim):
    Path("link").symlink_to("sim.py")
    before = contents()
    for command in (
        "synth problem.spec -o",
        "learn problem.spec -o",
        "check problem.spec -o",
        "check problem.spec --write-drn",
        "check problem.spec --ltl true --write-hoa",
        "export a.ctl --to python -o",
        "report a.ctl -o",
    ):
        status, _, err = cli(*command.split(), victim)
        assert (status, "the input itself" in err) == (2, True), command
    with pytest.raises(bddabs.BddabsError, match="the input itself"):
        controller.save(victim)
    assert contents() == before


@pytest.mark.parametrize("command", DEFAULTS)
def test_a_default_name_replaces_only_our_own_file(write, cli, command):
    theirs = write("/* My own tests of the bddabs controller. */", DEFAULTS[command])
    before = contents()
    status, _, err = cli(*command.split())
    assert (status, "bddabs did not write it" in err, contents()) == (2, True, before)
    theirs.unlink()
    assert [cli(*command.split())[0] for _ in range(2)] == [0, 0]


def test_a_named_file_is_replaced_through_its_link_and_keeps_its_mode(write, cli):
    write("old", "out.ctl").chmod(0o640)
    Path("link.ctl").symlink_to("out.ctl")
    assert cli("synth", "problem.spec", "--scheduler", "inline", "-o", "link.ctl")[0] == 0
    assert Path("link.ctl").is_symlink()
    assert stat.S_IMODE(os.stat("out.ctl").st_mode) == 0o640
    assert bddabs.load_controller("out.ctl").wins([[0]]).all()


def test_a_read_only_file_is_kept(write, cli):
    write("old", "x.h").chmod(0o444)
    status, _, err = cli("export", "a.ctl", "--to", "c", "-o", "x.h")
    assert (status, "read-only" in err, Path("x.h").read_text()) == (2, True, "old")


def test_a_link_to_a_pipe_is_written_to(cli):
    os.mkfifo("pipe")
    Path("x.csv").symlink_to("pipe")
    read = []
    reader = threading.Thread(target=lambda: read.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    assert cli("export", "a.ctl", "--to", "csv", "-o", "x.csv")[0] == 0
    reader.join()
    assert (read[0].splitlines()[0], Path("x.csv").is_fifo()) == ("k,u", True)


@pytest.mark.parametrize("command", ["export a.ctl --to c", "export a.ctl --to csv", "plot a.ctl"])
def test_a_dash_is_standard_output(cli, command):
    name = "controller.png" if "plot" in command else "controller"
    cli(*command.split(), "-o", name)
    before = contents()
    words = [sys.executable, "-m", "bddabs", *command.split(), "-o", "-"]
    assert subprocess.run(words, capture_output=True, check=True).stdout == before[Path(name)]
    assert contents() == before


def test_a_file_that_the_plant_reads_is_an_input(write, cli):
    write("5", "last.txt")
    write("LAST = int(open('last.txt').read())", "edges.py")
    status, _, err = cli("synth", "problem.spec", "-o", "last.txt")
    assert (status, "the input itself" in err, Path("last.txt").read_text()) == (2, True, "5")


def test_a_legend_vouches_only_for_a_format_that_has_one(write, cli):
    write("mine", "a_controller.h")
    write('{"generator": "bddabs"}', "a_controller.h.json")
    assert (cli("export", "a.ctl", "--to", "c")[0], Path("a_controller.h").read_text()) == (
        2,
        "mine",
    )
