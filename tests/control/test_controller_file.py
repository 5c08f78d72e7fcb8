import itertools
import json
import subprocess
import sys
import zipfile

import dd
import dd.autoref
import numpy as np
import pytest
from helpers import ROOT, centres

import bddabs

FIXTURE = ROOT / "tests/data/controller-v1.ctl"


def rewritten(tmp_path, change):
    with zipfile.ZipFile(FIXTURE) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"])
    change(header, members)
    with zipfile.ZipFile(tmp_path / "changed.ctl", "w") as archive:
        for name, content in {**members, "header.json": json.dumps(header)}.items():
            archive.writestr(name, content)
    return tmp_path / "changed.ctl"


def test_version_1_opens_whole(cli):
    controller = bddabs.load_controller(FIXTURE)
    assert controller.wins(centres(controller.grid)).sum() == controller.report["winning_cells"]
    assert bddabs.simulate(controller, [4.5, 6, 0]).succeeded
    assert "certified: reach dock" in cli("info", FIXTURE)[1]


@pytest.mark.parametrize("manager", [dd.BDD, dd.autoref.BDD])
def test_case_12_the_same_function_in_another_order_and_engine(vessel, tmp_path, manager):
    vessel.controller.save(tmp_path / "vessel.ctl")
    loaded = bddabs.load_controller(tmp_path / "vessel.ctl")
    bdd = manager()
    bdd.declare(*sorted(loaded.to_dd().bdd.vars, reverse=True))
    allowed, chosen = loaded.to_dd(bdd=bdd), loaded.to_dd("chosen", bdd)
    table = loaded.inputs.table.T.tolist()

    def inputs_in(function, cell):
        index = dict(zip(("x", "y", "heading"), np.unravel_index(cell, (15, 15, 15))))
        bits = {f"{name}.{k}": bool(i >> k & 1) for name, i in index.items() for k in range(4)}
        names = [f"{name}.{k}" for name in ("surge", "sway", "yaw") for k in (1, 0)]
        here = bdd.let(bits, function)
        codes = itertools.product([False, True], repeat=6)
        return [u for u, c in zip(table, codes) if bdd.let(dict(zip(names, c)), here) == bdd.true]

    for cell, centre in list(enumerate(centres(loaded.grid)))[::37]:
        expected = vessel.controller.allowed(centre).tolist()
        assert inputs_in(allowed, cell) == expected
        used = [vessel.controller.start().step(centre).tolist()] if expected else []
        assert inputs_in(chosen, cell) == used


def test_lookup_loads_no_compiler_engine_or_parser():
    script = (
        f"import bddabs, sys; bddabs.load_controller({str(FIXTURE)!r}).start().step([4.5, 6, 0]);"
        "print({'numba', 'llvmlite', 'dd', 'oxidd', 'lark', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_truncated_and_corrupted_files_are_refused_or_unharmed(tmp_path):
    content, path = FIXTURE.read_bytes(), tmp_path / "bad.ctl"
    good = bddabs.load_controller(FIXTURE)
    for length in range(0, len(content), 997):
        path.write_bytes(content[:length])
        with pytest.raises(bddabs.FileError, match="truncated"):
            bddabs.load_controller(path)
    for at in [*range(0, len(content), 211), *range(len(content) - 250, len(content))]:
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x45]) + content[at + 1 :])
        try:
            loaded = bddabs.load_controller(path)
        except (bddabs.FileError, bddabs.LimitError):
            continue
        assert (loaded.diagram.high == good.diagram.high).all()
        assert loaded.report == good.report


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda h, m: h.update(version=99), "upgrade bddabs"),
        (lambda h, m: h.update(format="other"), "not a bddabs controller"),
        (lambda h, m: h.pop("states"), "damaged"),
        (lambda h, m: h["order"].pop(), "damaged"),
        (lambda h, m: h["roots"].pop(), "damaged"),
        (lambda h, m: h["states"][0].update(cells=10**12), "damaged"),
        (lambda h, m: m.update(low=m["low"][::-1]), "damaged"),
        (lambda h, m: m.update(high=m["high"][:-4]), "damaged"),
    ],
)
def test_foreign_content(tmp_path, change, words):
    with pytest.raises(bddabs.FileError, match=words):
        bddabs.load_controller(rewritten(tmp_path, change))


def test_a_run(vessel):
    run = vessel.controller.start()
    for state in ([11, 1, 0], [np.nan, 1, 0], [2.2, 1, 0]):
        with pytest.raises(bddabs.OutsideDomain):
            run.step(state)
    with pytest.raises(bddabs.UsageError, match="x, y, heading"):
        run.step([1, 2])
    assert run.step([4.5, 6, 0]).shape == (3,)
    assert run.step([9, 3, 1.5]) is None
    assert run.step([4.5, 6, 0]) is None
    assert vessel.controller.wins(np.empty((0, 3))).shape == (0,)
