"""Controllers that fail must not be called proved or certified. The plants are stepped here."""

import json
import math
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from helpers import problem_of

import bddabs
from bddabs.plants import open_plant

SEAM = """
state th in [-pi, pi] cells 60 periodic error 0.05
input u in [-0.2, 0.2] levels 3
{plant}
spec reach abs(th) <= 0.5 avoid th in [2.2, 2.8]
"""
SHRINKING = "plant map { next th = 0.8*th + u }\nabstraction "


@pytest.mark.parametrize(
    "plant",
    [
        SHRINKING + "sound",
        SHRINKING + "sampled",
        SHRINKING + "sampled { factored = true }",
        'plant python "sim.py:step" batched',
    ],
)
def test_a_true_state_across_the_seam_from_its_reading(write, solve, plant):
    write("def step(x, u):\n    return 0.8 * x + u", "sim.py")
    controller = solve(SEAM.format(plant=plant)).controller
    true = np.linspace(-math.pi, math.pi, 4000, endpoint=False)
    for error in (-0.05, 0.05):
        inputs, status, _ = controller.lookup(true[:, None] + error)
        after = (0.8 * true + inputs[:, 0])[status == 0]
        assert len(after) > 1000
        assert not ((after >= 2.2) & (after <= 2.8)).any()


def test_a_growth_bound_cannot_hold_across_the_seam(solve):
    with pytest.raises(bddabs.SpecError, match="this bound is too small"):
        solve(SEAM.format(plant=SHRINKING + "growth { next radius.th = 0.8*radius.th }"))


WANDER = """
state x in [-1, 1] cells 40
input u in [-0.2, 0.2] levels 5
noise w ~ normal(0, {spread})
plant map {{ next x = x + u + w }}
spec stay abs(x) <= 0.5
"""


def test_a_likely_failure_is_only_measured_and_everything_says_so(write, cli):
    spec = write(WANDER.format(spread=0.19) + "abstraction sampled { samples = 3000 }")
    status, report, _ = cli("synth", spec, "--json")
    assert (status, report["status"]) == (0, "measured")
    controller, rng = bddabs.load_controller("problem.ctl"), np.random.default_rng(0)
    x = rng.uniform(-0.5, 0.5, 20_000)
    for _ in range(200):
        x = x + controller.lookup(x[:, None]).inputs[:, 0] + rng.normal(0, 0.19, len(x))
        x = x[abs(x) <= 0.5]
    assert len(x) / 20_000 - 0.02 < report["success"] < len(x) / 20_000

    figure = f"succeeds with probability at least {report['success']:g} over 200 steps"
    assert cli("info", "problem.ctl")[1].startswith(f"measured: stay abs(x) <= 0.5; {figure}")
    files = {"c": "a.h", "python": "a.py", "dot": "a.dot"}
    for target in ("c", "python", "dot", "csv", "dtcontrol", "dddmp"):
        cli("export", "problem.ctl", "--to", target, "-o", files.get(target, f"a.{target}"))
        text = Path(files.get(target, f"a.{target}.json")).read_text()
        assert (figure in text, "measured" in text, "certified" in text) == (True, True, False)
    cli("report", "problem.ctl")
    assert figure in Path("problem.html").read_text()
    cli("plot", "problem.ctl", "-o", "a.svg")
    assert figure in Path("a.svg").read_text()


@pytest.mark.parametrize(
    ("spread", "more", "status"),
    [
        (0.03, "certify { risk = 0.2 }", "certified"),
        (0.1, "", "measured"),
        (0.19, "certify { risk = 0.1 }", "uncertified"),
        (0.6, "", "uncertified"),
    ],
)
def test_the_status_under_noise(solve, spread, more, status):
    spec = f"{WANDER.format(spread=spread)}abstraction sampled {{ samples = 3000 }}\n{more}"
    assert solve(spec).status == status


def test_the_model_caps_what_runs_cannot_judge(write, cli):
    """One run in four ends in a trap, where it breaks nothing and never comes back."""
    spec = write("""
        state k in 0..2
        noise w ~ choice(1: 0.75, 2: 0.25)
        plant map { next k = if k == 0 then w else k }
        region home = k == 1
        region trap = k == 2
        start k == 0
        spec ltl G F home
    """)
    assert 0.73 < bddabs.synthesize(spec).report["success"] <= 0.75
    found = bddabs.verify(spec, lambda x: np.zeros((len(x), 0)), batched=True)
    assert (found.status, 0.73 < found.report["success"] <= 0.75) == ("measured", True)


LINE = """
state x in [0, 10] cells 20
input u in {-1, 0, 1}
region goal = x >= 9
certify { horizon = 30 }
"""


@pytest.mark.parametrize(
    ("plant", "task"),
    [
        ("1.5*x - 2 + 0.1*u", "stay x in [3, 5]"),
        ("clip(x + u, 0, 5)", "ltl G F goal"),
        ("clip(x + u, 0, 5)", "ltl F goal"),
    ],
)
def test_learning_certifies_nothing_that_fails(write, plant, task):
    spec = write(f"{LINE}plant map {{ next x = {plant} }}\nstart x in [3, 5]\nspec {task}")
    assert bddabs.learn(spec, steps=50_000).status in ("uncertified", "unrealizable")


def test_learning_claims_only_the_cells_from_which_it_succeeds(write):
    plant = "plant map { next x = if x < 2 then x else clip(x + u, 2, 10) }"
    result = bddabs.learn(write(f"{LINE}{plant}\nspec reach goal"), steps=200_000)
    assert result.status == "certified"
    assert result.controller.wins([[1], [3]]).tolist() == [False, True]


BATTERY = """
state charge in [0, 100] cells 10
{plant}
spec stay charge >= 20
"""
GUSTS = """
state x in [-2, 2] cells 40
input u in [-0.4, 0.4] levels 5
{disturbances}
{plant}
spec stay abs(x) <= 1.5
"""


@pytest.mark.parametrize(
    "plant",
    [
        "plant ode period 0.01 { charge' = -0.05 }",
        "plant ode period 0.01 { charge' = -0.05 }\nabstraction sampled { factored = true }",
        'plant python "sim.py:step" batched',
    ],
)
def test_a_slow_drift(write, solve, plant):
    write("def step(x, u):\n    return x - 0.0005", "sim.py")
    assert solve(BATTERY.format(plant=plant)).status == "unrealizable"


@pytest.mark.parametrize("black_box", [False, True])
@pytest.mark.parametrize(("count", "bound", "solvable"), [(3, 0.14, 0), (9, 0.046, 0), (3, 0.1, 1)])
def test_disturbances_that_push_together(write, solve, black_box, count, bound, solvable):
    lines = "\n".join(f"disturbance d{k} in [-{bound}, {bound}]" for k in range(count))
    pushes = "".join(f" {'+-'[k % 2]} d{k}" for k in range(count))
    plant = f"plant map {{ next x = x + u{pushes} }}"
    if black_box:
        plant = 'plant python "sim.py:step" batched'
        write(
            "def step(x, u, d):\n    return (x + u)[:, 0] + d[:, ::2].sum(1) - d[:, 1::2].sum(1)",
            "sim.py",
        )
    result = solve(GUSTS.format(disturbances=lines, plant=plant) + "certify { risk = 0.02 }")
    assert result.status == ("certified" if solvable else "unrealizable")


def test_a_steady_disturbance_has_a_trial_of_its_own(write, cli):
    """The policy is lost only if the push is strong for several steps in a row."""
    spec = write("""
        state x in [-2, 2] cells 40
        input u in [-1, 1] levels 3
        disturbance d in [-0.1, 0.1]
        plant ode period 0.5 { x' = u + 2*d }
        start abs(x) <= 0.05
        spec stay abs(x) <= 0.95
    """)
    found = bddabs.verify(spec, lambda x: -0.19 * x, batched=True)
    assert [(t.kind, t.failures > 0) for t in found.certificate.trials] == [
        ("uniform", False),
        ("held", True),
    ]
    assert found.status == "refuted"
    first = cli("synth", spec)[1].partition(" Winning")[0]
    assert first.startswith("certified: stay abs(x) <= 0.95; fails with probability at most 0.000")
    assert first.endswith("over 200 steps (100 s)")


def test_extreme_points_are_extra(solve):
    spec = "state x in [0, 1] cells 10\ninput u in {-1, 1}\nplant map { next x = 0.5 + 0.1*u*x }\n"
    plain, cornered = (
        solve(f"{spec}spec {task}").report for task in ("reach x >= 0.9", "stay true")
    )
    assert (plain["abstraction"]["extreme_points"], cornered["abstraction"]["extreme_points"]) == (
        0,
        2,
    )
    least = math.log(20 * 2 / 1e-6) / -math.log(0.9)
    assert cornered["plant_calls"] >= 20 * (least + 2)


ROOM = """
state x in [0, 40] cells 40
state y in [0, 40] cells 40
input u in [-1, 1] levels 3
input v in [-1, 1] levels 3
region wall = x in [19, 21] and not y in [17, 23]
region ramp = x in [20, 20 + {width}] and y in [17, 23]
plant ode period 2 {{ x' = u - {push}, y' = v }}
start x in [4, 6] and y in [4, 6]
certify {{ risk = 0.1 }}
spec reach x >= 35 avoid wall
"""


@pytest.mark.parametrize(
    ("width", "push", "solvable"),
    [
        (0.02, "(if ramp then 1.2 else 0)", False),
        (1e-6, "(if ramp then 1.2 else 0)", False),
        pytest.param(0.02, "1.2*exp(-((x - 20)/0.005)^2)", False, marks=pytest.mark.large),
        (0.02, "(if ramp then 0.5 else 0)", True),
    ],
)
def test_a_thin_ramp_across_the_only_doorway(solve, width, push, solvable):
    assert solve(ROOM.format(width=width, push=push)).succeeded == solvable


def test_a_run_slides_round_a_circle():
    problem = problem_of("""
        state x in [-2, 2] cells 10
        state y in [-2, 2] cells 10
        plant ode period 2 steps 64 {
            x' = -y - 2*x*sign(x^2 + y^2 - 1), y' = x - 2*y*sign(x^2 + y^2 - 1)
        }
        spec stay true
    """)
    starts = np.random.default_rng(0).uniform(0.3, 1, (2, 30))
    x, y = open_plant(problem).finer().step(starts, np.zeros(30, int)).states
    turned = np.exp(1j * (np.arctan2(starts[1], starts[0]) + 2))
    assert x + 1j * y == pytest.approx(turned, abs=5e-3)


def test_a_run_slides_along_a_switch_and_comes_out_right():
    problem = problem_of("""
        state x in [0, 10] cells 10
        state v in [-2, 2] cells 10
        plant ode period 2 { x' = v, v' = -0.8*sign(v) }
        spec stay true
    """)
    speeds = np.linspace(-1.5, 1.5, 31)
    moved = open_plant(problem).finer().step(np.array([5 + 0 * speeds, speeds]), np.zeros(31, int))
    assert moved.states[0] == pytest.approx(5 + speeds * abs(speeds) / 1.6, abs=5e-3)
    assert moved.states[1] == pytest.approx(0, abs=5e-3)


SLIPPING = """
import numpy as np
def step(x, u):
    return np.where(np.random.random(x.shape) < 0.02, 9, np.minimum(x + 1, 8 + (x > 8)))
"""


@pytest.mark.parametrize("random", ["", "random"])
def test_a_few_calls_do_not_make_a_black_box_exact(write, cli, random):
    write("import numpy as np; np.random.seed(3)" + SLIPPING, "sim.py")
    spec = write(f"""
        state k in 0..9
        plant python "sim.py:step" batched {random}
        start k == 0
        spec reach k == 8
    """)
    status, report, _ = cli("check", spec, "--json", "--jobs", 1)
    assert (status, report["status"]) == ((0, "measured") if random else (1, "uncertified"))
    assert report["lower"] < 0.98**8 < report["upper"]
    assert report["probability"] == pytest.approx(0.98**8, abs=0.01)
    assert random or "end its line with 'random'" in report["reason"]


FICKLE = """
import gymnasium
from gymnasium.envs.toy_text.taxi import TaxiEnv
gymnasium.register("Fickle-v0", TaxiEnv, kwargs={"fickle_passenger": %s})
"""
TAXI = """
state s in 0..499
input a in {0, 1, 2, 3, 4, 5}
plant gym "fickle:Fickle-v0"
region delivered = floor(s/4) - 5*floor(s/20) == s - 4*floor(s/4)
start s == 241
certify { risk = 0.02 }
spec reach delivered within 14
"""


@pytest.mark.parametrize(("fickle", "status"), [(False, "certified"), (True, "uncertified")])
def test_hidden_state_that_is_drawn_at_reset(write, solve, fickle, status):
    write(FICKLE % fickle, "fickle.py")
    result = solve(TAXI)
    assert result.status == status
    assert not fickle or "contradicts its model" in result.report["reason"]
    assert bddabs.check("problem.spec").status == ("uncertified" if fickle else "checked")


def test_a_table_with_the_wrong_probabilities(write):
    write(
        """
        import gymnasium
        from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv

        class Icier(FrozenLakeEnv):
            def step(self, action):
                slips = self.s == 0 and self.np_random.random() < 0.3
                return super().step((action + slips) % 4)

        gymnasium.register("Icier-v0", Icier)
        """,
        "icier.py",
    )
    spec = """
        state s in 0..15
        input a in {0, 1, 2, 3}
        plant gym "icier:Icier-v0"
        start s == 0
        spec reach s == 15
    """
    found = bddabs.check(write(spec))
    assert (found.status, "contradicts" in found.report["reason"]) == ("uncertified", True)


def test_a_sampler_is_used_under_noise(solve):
    spec = (
        WANDER.format(spread=0.03) + "abstraction sampled { samples = 50 }\ncertify { risk = 0.5 }"
    )
    centred = solve(spec.replace("0.03", "1e-9"), sampler=lambda rng, low, high: (low + high) / 2)
    assert centred.report["transitions"] == 40 * 5
    with pytest.raises(bddabs.UsageError, match="outside the cell"):
        solve(spec, sampler=lambda rng, low, high: high + 1)


@contextmanager
def stored_by_the_first_release(path, copy):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"])
    report = header["report"]
    report["status"] = "certified"
    del report["success"], report["certificate"]["trials"], report["unchecked"], report["period"]
    yield header
    with zipfile.ZipFile(copy, "w") as archive:
        for name, content in {**members, "header.json": json.dumps(header)}.items():
            archive.writestr(name, content)


def test_a_file_that_called_a_likely_failure_certified(write, cli):
    spec = write(WANDER.format(spread=0.19) + "abstraction sampled { samples = 3000 }")
    success = cli("synth", spec, "--json")[1]["success"]
    with stored_by_the_first_release("problem.ctl", "old.ctl"):
        pass
    figure = f"succeeds with probability at least {success:g}"
    assert f"measured: stay abs(x) <= 0.5; {figure}" in cli("info", "old.ctl")[1]


def test_a_file_whose_formula_is_refused_today_opens_whole(write, cli):
    spec = "state x in 0..9\nplant map { next x = min(x + 1, 9) }\nregion dock = x == 6\nspec ltlf "
    cli("synth", write(f"{spec}F dock"))
    with stored_by_the_first_release("problem.ctl", "old.ctl") as header:
        header["spec"]["text"] = f"{spec}F G dock"
    bddabs.load_controller("old.ctl").save("again.ctl")
    for command in ("simulate --from 0", "export --to dot -o a.dot", "plot -o a.svg"):
        assert cli(*command.split(), "again.ctl")[0] == 0
