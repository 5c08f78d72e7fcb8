import math

import numpy as np
import pytest
from helpers import ROOT

import bddabs

WALL = """
state x in [0, 1.5] cells 15
input u in {{1}}
plant ode period 1 {{ x' = u }}
start x in [0, 0.1]
spec reach x in [0.9, 1.3] avoid x in {wall}
"""


@pytest.mark.parametrize("wall", ["[0.4, 0.6]", "[0.5, 0.500001]"])
def test_case_2_a_wall_between_samples(solve, wall):
    assert solve(WALL.format(wall=wall)).status == "unrealizable"
    assert solve(WALL.format(wall=wall) + "check at samples").status == "certified"


@pytest.mark.parametrize(("ceiling", "status"), [(0.9, "unrealizable"), (1.3, "certified")])
@pytest.mark.parametrize("limit", ["avoid h > {}\nstate h in [0, 2]", "\nstate h in [0, {}]"])
def test_an_arc_inside_one_exact_step_is_checked(solve, limit, ceiling, status):
    """A thrown ball is low at both samples, and rises by 1 between them."""
    result = solve(
        "state v in [-3, 3] cells 300\n"
        "plant ode period 2 { h' = v, v' = -2 }\n"
        "start h in [0.1, 0.11] and v in [2, 2.01]\n"
        f"spec reach v < -1 {limit.format(ceiling)} cells 20"
    )
    assert (result.status, result.report["integrator"]["steps"]) == (status, 1)


def test_a_long_step_may_follow_a_slanted_corridor(solve):
    result = solve("""
        state x in [0, 4] cells 40
        state y in [0, 4] cells 40
        plant ode period 2 { x' = 1, y' = 1 }
        start x in [0.5, 0.55] and y in [0.5, 0.55]
        spec reach x > 2 avoid abs(x - y) > 0.4
    """)
    assert result.status == "certified"


@pytest.mark.parametrize(
    ("obstacle", "status"), [("[-3.1, -3.09]", "unrealizable"), ("[0, 1]", "certified")]
)
def test_a_path_across_the_seam(solve, obstacle, status):
    result = solve(f"""
        state a in [-pi, pi] cells 32 periodic
        plant ode period 1 {{ a' = 1.5 }}
        start a in [2.4, 2.5]
        spec reach a in [3.5, 4.5] avoid a in {obstacle}
    """)
    assert result.status == status


def test_case_5_unused_codes(solve, engine):
    result = solve(
        """
        state k in 0..2
        input u in {0, 1, 2}
        plant map { next k = u }
        spec stay true
        """,
        engine=engine,
    )
    counts = [result.report[key] for key in ("cells", "inputs", "transitions", "winning_cells")]
    assert counts == [3, 3, 9, 3]
    for which, count in (("allowed", 9), ("chosen", 3)):
        function = result.controller.to_dd(which)
        assert function.count(nvars=4) == count
        assert function & function.bdd.cube({"u.0": True, "u.1": True}) == function.bdd.false


STEPPER = "state x in [0, 1] cells 10\ninput u in {-1, 1}\nplant map { next x = x + 0.13*u }\n"


@pytest.mark.parametrize("start", ["x < 0 and x > 1", "x < 0.52 and x > 0.58", "x > 7", "false"])
def test_case_7_an_empty_start(solve, start):
    with pytest.raises(bddabs.SpecError, match=r"problem.spec:4:7: the start set is empty"):
        solve(STEPPER + f"start {start}\nspec reach x > 0.5")


def test_case_8_a_thin_goal_says_how_many_cells_would_do(solve):
    task = "spec reach x in [0.52, 0.58]"
    least = next(n for n in range(10, 99) if math.ceil(0.52 * n) + 1 <= 0.58 * n)
    with pytest.raises(bddabs.SpecError, match=f"no whole cell: x needs at least {least} cells"):
        solve(STEPPER + task)
    assert solve(STEPPER.replace("10", str(least)) + task).report["winning_cells"] >= 1
    with pytest.raises(bddabs.SpecError, match="has no width"):
        solve(STEPPER + "spec reach x == 0.55")


def test_case_9_a_start_inside_the_goal(write, cli):
    assert cli("synth", write(STEPPER + "start x > 0.85\nspec reach x >= 0.8"))[0] == 0
    status, out, _ = cli("simulate", "problem.ctl", "--from", "0.9")
    assert (status, out.endswith("Done in 0 steps.")) == (0, True)


def test_a_deadline_counts_steps(solve):
    grid = "state k in 0..9\nplant map { next k = k + 1 }\n"
    assert solve(grid + "spec reach k == 9 within 3").report["winning_cells"] == 4
    assert solve(grid + "spec reach k == 9 within 3\nstart k == 5").status == "unrealizable"


def test_the_users_distribution_is_used_and_checked(solve):
    spec = STEPPER + "spec reach x >= 0.8\ncertify { risk = 0.9 }"
    result = solve(spec, sampler=lambda rng, low, high: (low + high) / 2)
    assert result.report["transitions"] == 15  # one for each pair that stays in the domain
    with pytest.raises(bddabs.UsageError, match="outside the cell"):
        solve(spec, sampler=lambda rng, low, high: high + 1)
    with pytest.raises(bddabs.UsageError, match="shape"):
        solve(spec, sampler=lambda rng, low, high: low[:, 0])


def test_the_papers_rule_skips_nothing(solve):
    report = solve(
        STEPPER + "spec reach x >= 0.8\nabstraction sampled { bound = paper, mu = 1e-3 }"
    ).report
    points = math.ceil((10 * math.log(2) + math.log(20 / 1e-6)) / 1e-3)
    assert (report["abstraction"]["samples_per_pair"], report["plant_calls"]) == (
        points,
        20 * points,
    )


def test_the_vessel(vessel):
    assert vessel.status == "certified"
    assert (vessel.certificate.risk <= 1e-3, vessel.certificate.delta) == (True, 1e-6)
    assert 0.82 <= vessel.report["winning_cells"] / 15**3 <= 0.85
    assert bddabs.simulate(vessel.controller, [4.5, 6, 0]).succeeded
    assert "does not win" in bddabs.simulate(vessel.controller, [0.1, 0.1, -math.pi / 3]).reason


def test_the_vessel_against_its_exact_flow(vessel):
    """Nothing of the package but the controller: the flow is in closed form."""
    starts = np.random.default_rng(5).uniform([0, 0, -math.pi], [10, 6.5, math.pi], (1500, 3))
    t = np.linspace(0, 5, 100)

    def docks(x, y, heading):
        run = vessel.controller.start()
        for _ in range(25):
            if (u := run.step([x, y, heading])) is None:
                return x >= 7 and math.pi / 3 <= heading % math.tau <= 2 * math.pi / 3
            turned = np.exp(1j * heading) * (np.exp(1j * u[2] * t) - 1) / (1j * u[2])
            path = complex(x, y) + complex(u[0], u[1]) * turned
            xs, ys = path.real, path.imag
            pier = ((abs(xs - 2.25) <= 0.25) & (ys <= 3)) | ((abs(xs - 5.25) <= 0.25) & (ys >= 3.5))
            if (pier | (abs(xs - 5) > 5) | (abs(ys - 3.25) > 3.25)).any():
                return False
            x, y, heading = xs[-1], ys[-1], heading + 5 * u[2]
        return False

    assert sum(not docks(*start) for start in starts[vessel.controller.wins(starts)]) <= 2


@pytest.mark.large
def test_the_fine_vessel(solved):
    result = solved("vessel-fine")
    assert result.status == "certified"
    assert result.report["winning_cells"] / 30**3 > 0.92
    for start in ([0.1, 0.1, -math.pi / 3], [4.5, 6, 0]):
        assert bddabs.simulate(result.controller, start).reason.startswith("Done")


@pytest.mark.parametrize("options", [{"jobs": 1}, {"jobs": 5}, {"engine": "dd"}], ids=str)
def test_the_same_seed_gives_the_same_controller(vessel, tmp_path, options):
    again = bddabs.synthesize(ROOT / "specs/vessel.spec", **options)
    vessel.controller.save(tmp_path / "a.ctl")
    again.controller.save(tmp_path / "b.ctl")
    assert (tmp_path / "a.ctl").read_bytes() == (tmp_path / "b.ctl").read_bytes()


@pytest.mark.parametrize(("name", "start"), [("pendulum", [0, 0]), ("rooms", [21, 19])])
def test_the_other_specs(solved, name, start):
    result = solved(name)
    assert result.status == "certified"
    assert bddabs.simulate(result.controller, start).succeeded
