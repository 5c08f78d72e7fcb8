"""Every export, run or read by something other than the code that wrote it."""

import csv
import io
import json
import math
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import COUPLED, ROOT, centres, command

import bddabs
from bddabs.core.errors import UsageError
from bddabs.formats.exports import c

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SANITIZED = [
    *STRICT,
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
]
# Reads rows of "go on with the run?" and x. Writes rows of status and u.
DRIVER = """
#include <stdio.h>
#include "ctl.h"
int main(void) {
    double row[1 + ctl_STATES];
    ctl_state state;
    ctl_reset(&state);
    while (fread(row, sizeof row, 1, stdin) == 1) {
        double answer[2 + ctl_INPUTS] = {0};
        if (row[0] == 0) ctl_reset(&state);
        answer[0] = ctl_step(&state, row + 1, answer + 1);
        fwrite(answer, sizeof(double), 1 + ctl_INPUTS, stdout);
    }
    return 0;
}
"""
SLOW = {
    "vessel-patrol",
    "gym-mountain-car",
    "gym-pendulum",
    "vessel-fine",
}
LARGE = {"aircraft", "drone", *COUPLED}
MODERATE = [
    pytest.param(name, marks=[pytest.mark.large] * (name in SLOW))
    for name in sorted({path.stem for path in ROOT.glob("specs/*.spec")} - LARGE)
]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def in_python(source, rows, width):
    """`source` is the library or an exported module."""
    answers, run = np.zeros((len(rows), 1 + width)), None
    for answer, (going, *x) in zip(answers, rows.tolist()):
        run = run if going else source["start"]()
        try:
            u = run.step(x)
            answer[:] = [1, *[0] * width] if u is None else [0, *u]
        except source["OutsideDomain"]:
            answer[0] = -1
    return answers


def agreed(controller, rows, flags=SANITIZED):
    """The answers, which must be the same in C, in exported Python and in the library."""
    rows, width = np.array(rows, float), len(controller.inputs.axes)
    bddabs.export_controller(controller, "c", "ctl.h")
    bddabs.export_controller(controller, "python", "ctl.py")
    Path("driver.c").write_text(DRIVER)
    subprocess.run(["gcc", *flags, "driver.c", "-o", "driver"], check=True)
    output = subprocess.run(["./driver"], input=rows.tobytes(), capture_output=True, check=True)
    answers = np.frombuffer(output.stdout).reshape(len(rows), -1)
    library = {"start": controller.start, "OutsideDomain": bddabs.OutsideDomain}
    for source in (runpy.run_path("ctl.py"), library):
        np.testing.assert_array_equal(in_python(source, rows, width), answers)
    first = rows[:, 0] == 0
    inputs, status, _ = controller.lookup(rows[first, 1:])
    np.testing.assert_array_equal(np.column_stack([status, np.nan_to_num(inputs)]), answers[first])
    return answers


def awkward_rows(controller):
    """Random points, every edge with its float neighbours, and the readings of whole runs."""
    grid, rng = controller.grid, np.random.default_rng(0)
    low, high = np.array([(a.low, a.high) for a in grid.axes]).T
    points = [rng.uniform(low - (high - low) / 9, high + (high - low) / 9, (1500, len(low)))]
    winners = centres(grid)[controller.wins(centres(grid))]
    for k, axis in enumerate(grid.axes):
        edges = axis.edge(np.arange(axis.cells + 1))
        near = [edges + sign * axis.tolerance for sign in (-1, 0, 1)] + [edges + axis.span]
        values = [np.nextafter(x, x + d) for x in near for d in (-1, 0, 1)]
        values = np.hstack([*values, np.nan, np.inf, -np.inf, 1e300, -1e-17])
        points.append(rng.choice(winners, len(values)))
        points[-1][:, k] = values
    rows = [[0, *x] for x in np.vstack(points)]
    for start in rng.choice(winners, 3):
        states = bddabs.simulate(controller, start, steps=120).states
        rows += [[step > 0, *x] for step, x in enumerate([*states, start])]
    return rows


@needs("gcc")
@pytest.mark.parametrize("name", MODERATE)
def test_c_python_and_the_library_agree(solved, write, name):
    controller = solved(name).controller
    assert solved(name).succeeded
    assert {-1, 0} <= set(agreed(controller, awkward_rows(controller))[:, 0])


@needs("gcc")
@pytest.mark.parametrize("task", ["ltlf F (a & F b)", "stay true"])
def test_they_agree_on_holds(solve, task, monkeypatch):
    regions = "region a = x <= 0.5\nregion b = x >= 3.25\n"
    controller = solve(
        "state x in [0, 4] cells 16\ninput u in {-1, 1}\ninput v in {-0.2, 0, 0.1}\n"
        "plant ode period 0.1 { x' = u + v }\nabstraction sound\nhold 1, 3, 8\n"
        f"cost abs(v - last.v)\n{regions}spec {task}"
    ).controller
    rows = awkward_rows(controller)
    answers = agreed(controller, rows)
    test = c.write_self_test(controller, Path("ctl.h"))
    subprocess.run(["gcc", *SANITIZED, test, "-o", "test"], check=True)
    subprocess.run(["./test"], check=True, capture_output=True)

    monkeypatch.setattr("bddabs.control.policy._QUICK_TO_MERGE", 0)
    controller.save("a.ctl")
    large = {"start": bddabs.load_controller("a.ctl").start, "OutsideDomain": bddabs.OutsideDomain}
    last_run = np.flatnonzero(np.array(rows)[:, 0] == 0)[-1]
    looked_up = in_python(large, np.array(rows[last_run:], float), 2)
    np.testing.assert_array_equal(looked_up, answers[last_run:])


ECHO = """
state x in [0, 1] cells 10
input u in [0, 9] levels 10
plant map { next x = if abs(u - floor(min(10*x, 9.5))) < 0.5 then 0.05 else 9 }
abstraction sampled { mu = 0.5 }
certify { risk = 0.1 }
spec stay true
"""


@needs("gcc")
@pytest.mark.parametrize("flags", [SANITIZED, ["-O3", "-march=native", "-ffp-contract=fast"]])
def test_cases_3_and_16_edges_and_numbers_that_are_none(solve, flags):
    """The only safe input is the cell's number."""
    controller, single = solve(ECHO).controller, np.float32(0.7)
    xs = [0, 0.3, 1.0, 1.0001, single, np.nextafter(single, np.float32(1)), 0.7, math.nan, math.inf]
    answers = agreed(controller, [[0, x] for x in xs], flags)
    assert [u if status == 0 else None for status, u in answers] == [
        0,
        3,
        9,
        None,
        6,
        7,
        7,
        None,
        None,
    ]
    agreed(controller, awkward_rows(controller), flags)


NAMES = """
# */ </script> ??/ \\ \"\"\"
state int in 0..4
state __x in [-1, 1] cells 4 periodic
input θ in {-1, 1}
plant map { next int = int + θ, next __x = __x }
region done = int == 4
spec reach done # */ </script>
"""


@needs("gcc")
def test_awkward_names_break_no_export(write, cli):
    cli("synth", write(NAMES, 'a*"b\\.spec'), "-o", "a.ctl")
    controller = bddabs.load_controller("a.ctl")
    assert {-1, 0, 1} == set(agreed(controller, awkward_rows(controller))[:, 0])
    assert cli("export", "a.ctl", "--to", "c", "-o", "2nd-try.h", "--self-test")[0] == 0
    subprocess.run(["gcc", *SANITIZED, "2nd-try_test.c", "-o", "check"], check=True)
    assert subprocess.run(["./check"]).returncode == 0
    header = Path("2nd-try.h").read_text()
    Path("2nd-try.h").write_text(header.replace(" 1.0,\n}", " 2.0,\n}"))
    subprocess.run(["gcc", "2nd-try_test.c", "-o", "check"], check=True)
    assert subprocess.run(["./check"]).returncode == 1
    for target in ("csv", "dtcontrol", "dddmp", "dot"):
        assert cli("export", "a.ctl", "--to", target, "-o", f"a.{target}")[0] == 0
    assert Path("a.csv").read_text(encoding="utf-8").startswith("int,__x,θ\n0,-0.75,1.0\n")


@needs("gcc")
def test_a_controller_with_no_inputs_and_no_nodes(solve):
    controller = solve("state k in 0..0\nplant map { next k = k }\nspec stay true").controller
    assert agreed(controller, [[0, 0], [0, 1]]).tolist() == [[0], [-1]]
    assert bddabs.export_controller(controller, "csv", "a.csv")["rows"] == 1
    assert bddabs.export_controller(controller, "dddmp", "a.dddmp")["nodes"] == 1


@pytest.mark.parametrize(("name", "budget"), [("vehicle", 411_737 / 10), ("dcdc", 6_457_463 / 100)])
def test_the_tables_are_small_and_build_for_a_cortex_m(solved, write, name, budget):
    size = bddabs.export_controller(solved(name).controller, "c", "ctl.h")["table_bytes"]
    assert size <= budget
    if not shutil.which("arm-none-eabi-gcc"):
        pytest.skip("needs arm-none-eabi-gcc")
    write('#include "ctl.h"\nint f(ctl_state *s, double *x) { return ctl_step(s, x, x); }\n', "f.c")
    target = ["-mcpu=cortex-m4", "-mthumb", "-Os", "-ffreestanding"]
    subprocess.run(["arm-none-eabi-gcc", *STRICT, *target, "-c", "f.c"], check=True)
    sections = subprocess.check_output(["arm-none-eabi-size", "-A", "f.o"], text=True).split()
    assert size <= int(sections[sections.index(".rodata") + 1]) <= size + 64


@pytest.mark.parametrize("name", ["vessel", "vessel-patrol"])
def test_csv_has_a_row_for_each_input(solved, write, name):
    controller = solved(name).controller
    bddabs.export_controller(controller, "csv", "a.csv")
    header, *rows = csv.reader(Path("a.csv").read_text().splitlines())
    rows, memories = np.array(rows, float), range(controller.layout.memory.size)
    assert header[:6] == ["x", "y", "heading", "surge", "sway", "yaw"]
    inputs, _, later = controller.lookup(rows[:, :3], rows[:, 6].astype(int) if memories[1:] else 0)
    assert (inputs == rows[:, 3:6]).all()
    assert not memories[1:] or (later == rows[:, 7]).all()
    every_cell = centres(controller.grid)
    assert len(rows) == sum((controller.lookup(every_cell, m).status == 0).sum() for m in memories)


def test_scots_and_dtcontrol(solved, write):
    controller = solved("vehicle").controller
    bddabs.export_controller(controller, "scots", "a.scs")
    lines = Path("a.scs").read_text().splitlines()
    numbers = [float(line) for line in lines[:47] if line[0] != "#"]
    expected = [3, 0.2, 0.2, 0.2, 0, 0, -3.4, 10, 10, 3.4, 2, 0.3, 0.3, -0.9, -0.9, 0.9, 0.9]
    assert numbers == pytest.approx(expected)
    assert (lines[46], lines[-1], len(lines)) == ("#BEGIN:91035 1", "#END", 47 + 48_018 + 1)
    cell, u = np.loadtxt(lines[47:-1], int).T
    states = np.column_stack([cell % 51, cell // 51 % 51, cell // 51**2 - 17]) * 0.2
    inputs = np.column_stack([u % 7 - 3, u // 7 - 3]) * 0.3
    np.testing.assert_allclose(controller.lookup(states).inputs, inputs, atol=1e-12)
    assert (np.diff(cell) > 0).all()

    bddabs.export_controller(controller, "dtcontrol", "a.csv")
    assert Path("a.csv").read_text().startswith("#NON-PERMISSIVE\n#BEGIN 3 2\n")
    rows = np.loadtxt("a.csv", delimiter=",")
    assert (len(rows), (controller.lookup(rows[:, :3]).inputs == rows[:, 3:]).all()) == (
        48_018,
        True,
    )


@pytest.mark.parametrize(
    ("name", "target", "message"),
    [
        ("vessel", "scots", "x has the step 0.666667"),
        ("vessel-mission", "scots", "with memory"),
        ("vessel-mission", "dtcontrol", "with memory"),
        ("vessel", "pyton", "did you mean 'python'"),
    ],
)
def test_a_format_that_cannot_hold_it_says_why(solved, write, name, target, message):
    with pytest.raises(UsageError, match=message):
        bddabs.export_controller(solved(name).controller, target, "out")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["vessel", "vessel-mission"])
def test_dd_loads_the_dddmp_to_the_same_function(solved, write, name):
    cudd = pytest.importorskip("dd.cudd")
    controller, bdd = solved(name).controller, cudd.BDD()
    bddabs.export_controller(controller, "dddmp", "a.dddmp")
    variables = json.loads(Path("a.dddmp.json").read_text())["variables"]
    bdd.declare(*sorted(variable["name"] for variable in variables))
    (loaded,) = bdd.load("a.dddmp")
    later = [variable["name"] for variable in variables if variable["role"] == "next memory"]
    assert bdd.exist(later, loaded) == controller.to_dd("chosen", bdd)


@needs("dot")
def test_graphviz_reads_the_drawing(solve):
    spec = NAMES.replace("reach done", "ltlf F (low & F done)") + "\nregion low = int == 0"
    nodes = bddabs.export_controller(solve(spec).controller, "dot", "a.dot")["nodes"]
    drawing = subprocess.check_output(["dot", "-Tplain", "a.dot"], encoding="utf-8")
    assert drawing.count("\nnode n") == nodes
    assert (
        "θ = 1" in drawing,
        "not in done & in low" in drawing or "in low & not in done" in drawing,
    ) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "0.35\n2\n0.95\n",
        "\ufeffTitle\r\ntime;X\r\n\r\n0;0,35\r\n1;2\r\n2;0,95",
        '"x",note\n0.35,a\n,\nnan,b\n0.95,c\n',
    ],
)
def test_lookup_answers_a_stream(write, cli, monkeypatch, text):
    cli("synth", write(ECHO))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert cli("lookup", "problem.ctl")[:2] == (0, "u,status 3.0,input ,no input 9.0,input")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"0.1\n0.2,0.3\n")))
    assert "line 2 is not" in cli("lookup", "problem.ctl")[2]


def test_a_stream_is_answered_line_by_line_and_keeps_its_memory(solved, write):
    controller = solved("vessel-mission").controller
    controller.save("a.ctl")
    run = bddabs.simulate(controller, [4.5, 6, 0])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command("lookup", "a.ctl"), text=True, **pipes) as lookup:
        assert lookup.stdout.readline() == "surge,sway,yaw,status,memory\n"
        for x, u in zip(run.states.tolist(), run.inputs.tolist()):
            print(*x, sep=",", file=lookup.stdin, flush=True)
            assert [float(value) for value in lookup.stdout.readline().split(",")[:3]] == u
