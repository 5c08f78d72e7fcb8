"""Every example in the README and the manual is run."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page(page, tmp_path, cli, solve):
    for folder in ("specs", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    text = page.read_text(encoding="utf-8")
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if kind == "spec":
            assert solve(block).succeeded, block
        elif kind == "python":
            exec(block, {})
        elif kind == "console":
            for command, *shown in (part.splitlines() for part in block.split("$ bddabs ")[1:]):
                status, out, err = cli(*shlex.split(command))
                assert status == 0, f"{command}: {err}"
                assert all(" ".join(line.split()) in out for line in shown), out
    for target in re.findall(r"\]\(([\w/.-]+)[#)]", text):
        assert (page.parent / target).exists()


def test_the_office_curves(write, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", "1"])
    runpy.run_path(str(ROOT / "examples/office_curves.py"))
    assert Path("office.png").stat().st_size > 10_000


def test_the_control_loop(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(str(ROOT / "examples/control_loop.py"))
    assert "done at" in capsys.readouterr().out
