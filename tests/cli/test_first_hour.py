"""What a newcomer meets: templates, help, odd folders, and damaged files."""

import json
import os
import random
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, command
from models import COFFEE, GAMBLE, GENERALISED, MACHINE, drn

import bddabs
from bddabs.cli import _COMMANDS
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source

TRIES = int(os.environ.get("FUZZ", 150))
SMALL = "state x in [0, 1] cells 10\ninput u in {-1, 1}\nplant map { next x = x + 0.13*u }\n"
SMALL += "certify { risk = 0.1 }\nregion a = x > 0.7\nregion b = x < 0.3\nspec ltlf F (b & F a)"


@pytest.mark.parametrize("kind", ["ode", "map", "python", "gym", "fmu", "log"])
def test_each_template_solves_as_it_stands(cli, kind):
    assert cli("init", "my-plant", "--plant", kind)[0] == 0
    assert cli("synth", "my-plant.spec")[0] == 0
    status, _, err = cli("init", "my-plant.spec", "--plant", kind)
    assert (status, "exists already" in err) == (2, True)


@pytest.mark.parametrize("name", [module.__name__.rpartition(".")[2] for module in _COMMANDS])
def test_help_has_an_example(cli, capfd, name):
    with pytest.raises(SystemExit):
        cli(name, "--help")
    assert f"Example: bddabs {name} " in " ".join(capfd.readouterr().out.split())


@pytest.mark.parametrize("words", ["--help", "info {}", "lookup {} 4.5,6,0"])
def test_light_commands_import_nothing_heavy(words):
    words = [word.format(ROOT / "tests/data/controller-v1.ctl") for word in words.split()]
    ended = subprocess.run(
        [sys.executable, "-X", "importtime", *command(*words)[1:]], capture_output=True, text=True
    )
    imported = set(re.findall(r"\| +(\w+)$", ended.stderr, re.M))
    heavy = {"numba", "llvmlite", "dd", "oxidd", "scipy", "pandas", "matplotlib", "lark"}
    assert (ended.returncode, "argparse" in imported, imported & heavy) == (0, True, set())
    assert ("numpy" in imported) == (words != ["--help"])


def test_two_runs_at_once_with_a_cache_that_cannot_be_written(write):
    spec, blocked = write(SMALL), write("a file, so no folder can be made here", "home")
    environment = {**os.environ, "BDDABS_CACHE": str(blocked / "cache")}
    jobs = [subprocess.Popen(command("synth", spec), env=environment) for _ in range(2)]
    assert [job.wait() for job in jobs] == [0, 0]
    assert bddabs.load_controller("problem.ctl").wins([[0.5]])[0]
    assert bddabs.synthesize(spec, store="bddabs-samples").report["plant_calls"] == 0


ODD = [
    "",
    "0",
    "-1",
    "1e400",
    "1e-400",
    "99999999999999999999",
    "nan",
    "(",
    ")",
    "{",
    '"',
    "\n",
    "\0",
    "é",
    "0.5",
    "1/0",
]


def mutations(text, seed=0):
    """With a few of its words dropped, moved or replaced."""
    rng, words = random.Random(seed), re.findall(r"[\w.]+|\s+|.", re.sub("#.*", "", text))
    for _ in range(TRIES):
        changed = list(words)
        for _ in range(rng.choice([1, 1, 2, 4])):
            changed[rng.randrange(len(words))] = rng.choice(rng.choice([ODD, words]))
        yield "".join(changed[: rng.choice([None] * 9 + [rng.randrange(len(words))])])


def survives(work, texts):
    """Each is read, or refused with an error of ours. Both must happen."""
    refused = []
    for text in texts:
        try:
            work(text)
            refused.append(False)
        except bddabs.BddabsError:
            refused.append(True)
        except Exception as error:
            raise AssertionError(text) from error
    assert set(refused) == {False, True}


@pytest.mark.parametrize(
    "name", ["aircraft", "slippery", "office-both", "vessel-patrol", "gym-pendulum"]
)
def test_damaged_specs(write, name):
    text = (ROOT / f"specs/{name}.spec").read_text()
    survives(lambda text: read_problem(read_source(write(text))), mutations(text))


def test_damaged_formulas():
    survives(bddabs.ltlf, mutations("G (a -> F[0, 3] b) & (WX c U !b) <-> true R a"))


def test_damaged_models_automata_and_machines(write):
    model, spec = drn(GAMBLE), write(f'{COFFEE}spec machine "task.txt"')
    survives(
        lambda text: bddabs.check(write(text, "a.drn"), ltl="GF a"),
        mutations(Path(model).read_text()),
    )
    survives(lambda text: bddabs.check(model, hoa=write(text, "a.hoa")), mutations(GENERALISED))
    survives(
        lambda text: write(text, "task.txt") and read_problem(read_source(spec)), mutations(MACHINE)
    )


def damaged_archives(path):
    """With one value of the header replaced, or some bytes of a member. The checksums are right."""
    with zipfile.ZipFile(path) as archive:
        whole = {name: archive.read(name) for name in archive.namelist()}
    rng = random.Random(0)
    for _ in range(TRIES):
        members, header = dict(whole), json.loads(whole["header.json"])
        if rng.random() < 0.7:
            parent, key = header, rng.choice([*header])
            while isinstance(child := parent[key], dict | list) and child and rng.random() < 0.8:
                parent, key = (
                    child,
                    rng.choice([*child] if isinstance(child, dict) else range(len(child))),
                )
            parent[key] = rng.choice(
                [None, -1, 0, 3, 1.5, 10**30, float("nan"), float("inf"), "x", [], {}, True]
            )
        else:
            name = rng.choice([*members][1:])
            at = rng.randrange(len(members[name]))
            members[name] = (
                members[name][:at]
                + rng.randbytes(1)
                + members[name][at + rng.choice([1, 1, 1, 3]) :]
            )
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in {**members, "header.json": json.dumps(header)}.items():
                archive.writestr(name, content)
        yield json.dumps(header)


def test_damaged_controllers(write, cli):
    cli("synth", write(SMALL))
    commands = [
        "info {}",
        "lookup {} 0.5",
        "simulate {} --from 0.5",
        "export {} --to c",
        "export {} --to csv",
    ]

    def use(_):
        statuses = [cli(*words.format("problem.ctl").split())[0] for words in commands]
        if any(statuses):
            raise bddabs.FileError(statuses)

    survives(use, damaged_archives("problem.ctl"))


def test_damaged_samples(write):
    spec = write(SMALL)
    bddabs.synthesize(spec, store="kept")
    (path,) = Path("kept").glob("*/*")
    reused = []
    for _ in damaged_archives(path):
        reused.append(bddabs.synthesize(spec, store="kept").report["plant_calls"] == 0)
        for other in set(Path("kept").glob("*/*")) - {path}:
            other.unlink()
    assert set(reused) == {False, True}
