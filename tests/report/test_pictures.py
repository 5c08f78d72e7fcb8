"""Plots and the report."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import centres

import bddabs
from bddabs.report.views import LOSES, Views

LADDER = "state k in 0..{0}\nplant map {{ next k = k + 1 }}\nspec reach k == {0} avoid k == 2"


@pytest.mark.parametrize("top", [9, 200])
def test_bands_bound_the_steps_to_the_goal(solve, top):
    controller = solve(LADDER.format(top) + "\ncertify { risk = 0.5 }").controller
    bands = Views(controller, [0], None).bands({})
    excess = np.array(controller.bands)[bands[3:]] - np.arange(top - 2)[::-1]
    assert (bands[:3] == LOSES).all()
    assert (excess.min(), excess.max()) == (0, 0 if top == 9 else 7)


def test_a_projection_is_the_best_of_the_slices(vessel):
    controller = vessel.controller
    views, points = Views(controller, [1, 0], None), centres(controller.grid)
    slices = np.array([views.bands({2: heading}) for heading in points[:15, 2]])
    assert ((slices != LOSES).T.ravel() == controller.wins(points)).all()
    best = np.ma.masked_equal(slices, LOSES).min(axis=0).filled(LOSES)
    assert (views.bands({}) == best).all()


@pytest.mark.parametrize(
    ("words", "file", "magic"),
    [
        ("plot a.ctl --from 4.5,6,0 --from 0.1,0.1,-1 -o", "a.png", b"\x89PNG"),
        ("plot a.ctl --axes heading --at x=4,y=pi -o", "a.svg", b"<?xml"),
        ("simulate a.ctl --from 4.5,6,0 --plot", "a.PDF", b"%PDF"),
    ],
)
def test_each_kind_of_picture(vessel, cli, words, file, magic):
    vessel.controller.save("a.ctl")
    assert cli(*words.split(), file)[0] == 0
    assert Path(file).read_bytes().startswith(magic)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o a.gif", "ends in .png"),
        ("--axes x,headng", "did you mean 'heading'"),
        ("--axes x,x", "two different states"),
        ("--at y=99", "outside the domain"),
        ("--at 3", "NAME=VALUE"),
    ],
)
def test_a_bad_request(vessel, cli, words, message):
    vessel.controller.save("a.ctl")
    status, _, err = cli("plot", "a.ctl", *words.split())
    assert (status, message in err) == (2, True)


def test_synth_draws_where_it_stalled(write, cli):
    assert cli("synth", write(LADDER.format(9) + "\nstart k == 0"), "--plot", "a.svg")[0] == 1
    assert "witness" in Path("a.svg").read_text()
    assert not Path("problem.ctl").exists()


CUBE = """
# </script><script>document.title = "taken"</script> $name
state x in [0, 1] cells 5
state __y in 0..2
state θ in [0, 1] cells 4
input u in {0, 1}
plant map { next x = x + 0.3*u*θ, next __y = __y, next θ = θ }
spec reach x >= 0.6
"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_report_in_a_browser(write, cli):
    from playwright.sync_api import sync_playwright

    cli("synth", write(CUBE))
    assert cli("report", "problem.ctl")[0] == 0
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, asked = browser.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address := Path("problem.html").resolve().as_uri())
        shown = page.locator(".slices img:visible")
        before = shown.get_attribute("src")
        assert page.inner_text("output") == shown.get_attribute("alt") == "θ = 0.625"
        page.locator("input").press("ArrowRight")
        assert page.inner_text("output") == shown.get_attribute("alt") == "θ = 0.875"
        assert shown.get_attribute("src") != before
        assert page.text_content("pre") == CUBE.lstrip("\n")
        assert hashlib.sha256(Path("problem.ctl").read_bytes()).hexdigest() in page.inner_text(
            "body"
        )
        assert "not a worst case" in page.inner_text("body")
        assert (page.title(), asked) == ("problem.spec: controller report", [address])


def test_a_report_without_its_plant(write, cli):
    write("def step(x, u):\n    return x + 1", "sim.py")
    cli("synth", write(LADDER.format(9).replace("map { next k = k + 1 }", 'python "sim.py:step"')))
    Path("sim.py").unlink()
    bddabs.write_report("problem.ctl", "a.html")
    assert "No runs" in Path("a.html").read_text()
