"""A task means the same however it is spelled: between samples, at its end, and on borders."""

import numpy as np
import pytest
from helpers import centres

import bddabs

CORRIDOR = """
state x in [0, 11] cells 25
input u in [-1, 1] levels 9
region wall = x in [4.8, 5.2]
region goal = x >= 8
region a = x <= 1.5
region b = x >= 6.5
start x in [0.5, 0.9]
certify { risk = 0.05 }
"""
PLAIN = CORRIDOR + "plant ode period 2 { x' = u }\n"
NOISY = (
    CORRIDOR
    + """
noise w ~ uniform(-0.01, 0.01)
plant ode period 2 { x' = u + w }
abstraction sampled { samples = 300 }
"""
)
REACH_AVOID = [
    "!wall U goal",
    "F goal & (goal R !wall)",
    "!(!goal U wall) & F goal",
    "F goal & G !wall",
    "F goal & G WX !wall",
    "F goal & G (wall -> G !goal)",
    "F[0, 9] goal & G[0, 9] !wall",
    "F (a & (!wall U b))",
    "F b & a & G (a -> (!wall U b))",
    "(!wall U goal) | (!wall U b)",
]


@pytest.mark.parametrize("method", ["sound", "sampled", "sampled { factored = true }"])
@pytest.mark.parametrize("formula", REACH_AVOID)
def test_no_spelling_goes_through_a_wall(solve, formula, method):
    spec = f"{PLAIN}abstraction {method}\nspec ltlf {formula}\n"
    assert solve(spec).status == "unrealizable"
    assert solve(spec.replace("x in [4.8, 5.2]", "x < 0.001 and x > 1")).succeeded


def test_at_samples_the_wall_can_be_jumped_and_the_summary_says_so(write, cli):
    status, out, _ = cli("synth", write(f"{PLAIN}check at samples\nspec ltlf !wall U goal"))
    assert (status, "At samples only" in out) == (0, True)


def test_what_is_read_at_samples_alone_is_named(write, cli):
    out = cli("synth", write(f"{PLAIN}spec ltlf (WX !wall) U goal"))[1]
    assert "between them except for what X asks of the next sample" in out


def test_explain_does_not_advise_a_jump(solve):
    spec = PLAIN.replace("period 2", "period 0.5") + "spec ltlf !wall U goal"
    assert solve(spec).explain(3).fixes == []


MACHINE = "machine { from go to lost when wall; from go to won when goal reward 1 }"


@pytest.mark.parametrize(
    "task",
    [
        "ltl F goal & G !wall",
        "ltl !wall U goal",
        "ltlf F (a & (!wall U b))",
        MACHINE,
        "reach goal avoid wall",
    ],
)
def test_nor_does_one_under_noise(write, task):
    spec = write(f"{NOISY}spec {task}")
    found = bddabs.check(spec)
    assert (found.probability, found.guarantee.succeeded) == (0, False)
    assert not bddabs.learn(spec, steps=20_000).succeeded
    assert not bddabs.verify(spec, lambda x: 1.0 * (x < 8), batched=True).guarantee.succeeded
    assert bddabs.check(write(f"{NOISY}check at samples\nspec {task}")).probability > 0.95


def test_nor_does_an_automaton(write):
    bddabs.write_hoa("!wall U goal", "task.hoa")
    assert bddabs.check(write(f"{NOISY}spec stay true"), hoa="task.hoa").probability == 0


FLOOR = """
state x in [0, 6] cells 24
state y in [0, 6] cells 24
input u in [-1, 1] levels 3
input v in [-1, 1] levels 3
plant ode period 0.6 {{ x' = u, y' = v }}
region wall = x in [3.1, 3.11] and y <= 4
region a = x >= 5 and y <= 1
region b = x <= 1 and y <= 1
abstraction {method}
certify {{ risk = 0.02 }}
"""


def crossings(controller, start):
    """For each step, whether it goes through the wall and whether `a` has been seen before it."""
    run, x, seen, steps = controller.start(), np.array(start, float), False, []
    while (u := run.step(x)) is not None:
        seen = seen or (x[0] >= 5 and x[1] <= 1)
        path = x + np.linspace(0, 0.6, 400)[:, None] * u
        steps.append((((abs(path[:, 0] - 3.105) <= 0.005) & (path[:, 1] <= 4)).any(), seen))
        x = path[-1]
    return steps


@pytest.mark.parametrize("method", ["sound", "sampled"])
def test_a_later_stage_has_its_own_wall(solve, method):
    result = solve(FLOOR.format(method=method) + "spec ltlf F (a & (!wall U b))")
    steps = crossings(result.controller, [0.6, 0.6])
    assert ((True, False) in steps, (True, True) in steps) == (True, False)


@pytest.mark.parametrize("method", ["sound", "sampled"])
def test_until_wins_what_reach_avoid_does(solve, method):
    short, long = (
        solve(FLOOR.format(method=method) + f"spec {task}").controller
        for task in ("reach a avoid wall", "ltlf !wall U a")
    )
    points = centres(short.grid)
    assert short.wins(points).tolist() == long.wins(points).tolist()
    assert not any(through for through, _ in crossings(long, [0.6, 0.6]))


@pytest.mark.parametrize("method", ["sound", "sampled"])
def test_a_path_may_pass_from_one_region_to_the_next(solve, method):
    regions = "region hall = x < 5\nregion room = x >= 5\n"
    assert solve(f"{PLAIN}{regions}abstraction {method}\nspec ltlf hall U room").succeeded
    assert solve(
        f"{PLAIN}{regions}abstraction {method}\nspec ltlf F goal & G (room -> G room)"
    ).succeeded


def test_a_request_that_is_passed_between_samples_is_owed(solve):
    result = solve(
        f"{PLAIN}abstraction sound\nspec ltlf F goal & G (wall -> F[0, 9] b) & G !a".replace(
            "0.5, 0.9", "2.5, 2.9"
        )
    )
    assert result.status == "proved"
    spec = f"{PLAIN}abstraction sound\nspec ltlf F goal & G (wall -> F a)"
    states = bddabs.simulate(solve(spec).controller, [0.7]).states[:, 0]
    assert (states.max() >= 8, states[-1] <= 1.5) == (True, True)


def test_to_settle_is_to_stay_between_samples_too(solve):
    """A full swing takes one period, so every sample sees the same state."""
    spec = """
        state phase in [0, 1] cells 4 periodic
        state x in [-2, 2] cells 20
        input u in {0}
        plant ode period 1 { phase' = 1, x' = -3*x + 6*cos(2*pi*phase) }
        start phase < 0.2 and abs(x) < 0.5
        spec settle x > -0.5 and phase < 0.25
    """
    assert solve(spec).status == "unrealizable"
    assert solve(spec + "check at samples").status == "certified"


FERRY = """
state x in [0, 10] cells 40
input u in [{slowest}, 1] levels 3
plant map {{ next x = x + 0.6*u }}
region dock = x in [6, 7]
region far = x >= 8
start x < 1
abstraction sound
"""


@pytest.mark.parametrize(
    "formula", ["F G[0, 10] dock", "F !F[0, 10] !dock", "!far U G[0, 10] dock"]
)
def test_a_wait_takes_its_steps(solve, formula):
    assert solve(FERRY.format(slowest=0.5) + f"spec ltlf {formula}").status == "unrealizable"
    result = solve(
        FERRY.format(slowest=0).replace("0.6*u", "0.6*u - 0.05*(x - 6.5)") + f"spec ltlf {formula}"
    )
    states = bddabs.simulate(result.controller, [0.5]).states[:, 0]
    assert (abs(states[-11:] - 6.5) <= 0.5).all()


def test_a_rule_asks_nothing_past_the_end(solve):
    result = solve(FERRY.format(slowest=0.5) + "spec ltlf F dock & G[0, 100] !far")
    assert result.controller.steps < 100
    assert bddabs.ltlf("F G[0, 10] dock").accepts([{"dock"}])
    assert bddabs.ltlf("F G dock").accepts([set(), {"dock"}])


@pytest.mark.parametrize(
    "formula", ["F G dock", "F (dock & G dock)", "!G F !dock", "!far U G dock", "F far & F G dock"]
)
def test_for_ever_points_to_settle(solve, formula):
    with pytest.raises(bddabs.SpecError, match="'spec settle'"):
        solve(FERRY.format(slowest=0.5) + f"spec ltlf {formula}")


BORDER = """
state x in [0, 10] cells 10
input u in {-1, 1}
plant map { next x = clip(x + 0.5*u, 0, 9.9) }
region a = x >= 6.3
region b = x <= 2.4
start x in [4, 4.9]
abstraction sampled { samples = 100 }
certify { risk = 0.05 }
"""
SLIPPY = BORDER.replace("0.5*u", "0.5*u + w") + "noise w ~ uniform(-0.1, 0.1)\n"


@pytest.mark.parametrize(
    "formula", ["F a", "F (a & F b)", "!b U a", "GF a & GF b", "FG a", "G (a -> F b) & F a", "G !b"]
)
def test_an_automaton_is_its_formula_on_a_border(write, formula):
    spec = write(f"{SLIPPY}spec stay x < 5")
    bddabs.write_hoa(formula, "task.hoa")
    by_formula, by_file = bddabs.check(spec, ltl=formula), bddabs.check(spec, hoa="task.hoa")
    assert (by_formula.status, by_formula.probability) == ("certified", 1)
    assert (by_file.status, by_file.probability) == ("certified", 1)


def test_a_machine_waits_on_a_border(write):
    write(
        "0\n[1]\n(0,0,'!a',ConstantRewardFunction(0))\n(0,1,'a',ConstantRewardFunction(1))", "m.txt"
    )
    spec = write(f'{BORDER}spec machine "m.txt"')
    assert bddabs.check(spec).probability == 1
    assert bddabs.learn(spec, steps=100_000).status == "certified"


def test_a_machine_may_lose_on_a_border(write):
    edges = "from go to lost when pit; from go to won when a reward 1"
    spec = write(f"{BORDER}region pit = x in [5.2, 5.8]\nspec machine {{ {edges} }}")
    assert bddabs.check(spec).probability == 0
