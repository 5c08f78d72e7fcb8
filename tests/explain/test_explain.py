"""Specs that are unrealizable for different reasons; the advice must solve those that can be."""

import pytest

import bddabs

PLANE = """
state x in [0, 4] cells 16
state y in [0, 4] cells 16
input u in [-1, 1] levels 3
input v in [-1, 1] levels 3
plant ode period 0.3 { x' = u, y' = v }
region goal = x >= 3.25
region home = x <= 0.75
start x in [0.3, 0.7] and y in [0.3, 0.7]
hold 1
"""
CASE_10 = """
state x in [-3, 3] cells 30
input u in [-1, 1] levels 5
disturbance d in [-2, 2]
plant map { next x = x + u + d }
spec stay x in [-1, 1]
"""
GRID, IMPOSSIBLE, UNDECIDED = "lost on this grid", "impossible", "undecided"
SPECS = {
    "cell too large": (PLANE.replace("0.3 {", "0.1 {") + "spec reach goal", GRID),
    "passage closed": (
        PLANE + "spec reach goal avoid x in [1.8, 2.2] and not y in [1.8, 2.2]",
        GRID,
    ),
    "deadline": (PLANE + "spec reach goal within 3", IMPOSSIBLE),
    "disturbance": (CASE_10, IMPOSSIBLE),
    "unsatisfiable": (PLANE + "spec ltlf G (F goal & F !goal)", IMPOSSIBLE),
    "walled off": (PLANE + "spec reach goal avoid x in [1.8, 1.9]", IMPOSSIBLE),
    "start": (PLANE + "spec reach goal avoid x <= 0.29", GRID),
    "thin region": (PLANE + "region gate = y in [2.02, 2.48]\nspec ltlf F (gate & F goal)", GRID),
    "edge of the domain": (
        "state x in [0, 4] cells 40\nstate v in [-2, 2] cells 20\ninput u in {-1, 0, 1}\n"
        "plant ode period 0.5 { x' = v, v' = u }\nstart x in [0, 0.1]"
        " and abs(v) < 0.1\nspec reach x > 3",
        UNDECIDED,
    ),
    "out of reach": (
        PLANE.replace("x' = u", "x' = u - 1.1").replace("[0.3, 0.7] and y", "[1, 1.2] and y")
        + "spec reach goal",
        IMPOSSIBLE,
    ),
    "sensor error": (
        "state x in [-3, 3] cells 60 error 0.4\ninput u in [-1, 1] levels 21\n"
        "plant map { next x = 2*x + u }\nspec stay abs(x) <= 1",
        UNDECIDED,
    ),
    "coarse grid": (
        "state x in [-2, 2] cells 6\ninput u in {-1, 1}\nplant map { next x = 1.7*x + u }\n"
        "spec stay abs(x) <= 1.3",
        GRID,
    ),
}
HOPELESS = {"unsatisfiable", "walled off"}


@pytest.mark.parametrize("cause", SPECS)
def test_the_cause_is_named_and_the_advice_works(solve, cause):
    spec, verdict = SPECS[cause]
    found = solve(spec).explain(4 if cause == "sensor error" else 60)
    assert (found.cause, found.verdict) == (cause, verdict)
    assert bool(found.fixes) == (cause not in HOPELESS)
    for fix in found.fixes:
        assert fix.solves
        assert all(line in fix.spec and line not in spec for line in fix.lines)
        assert solve(fix.spec).succeeded


def test_the_least_deadline_is_the_least(solve):
    found = solve(PLANE + "spec reach goal within 11").explain()
    assert (found.verdict, "the least is 12 steps" in found.why) == (GRID, True)
    assert found.fixes[0].lines == ["spec reach goal within 12"]


def test_case_10_synth_gives_the_cause_and_a_witness(write, cli):
    status, out, _ = cli("synth", write(CASE_10))
    assert (status, "disturbance is stronger" in out, "Witness The cell x in" in out) == (
        1,
        True,
        True,
    )
    status, report, _ = cli("explain", "problem.spec", "--json")
    witness = report["explanation"]["witness"]
    assert (status, abs(witness["centre"][0]) < 1) == (1, True)
    assert sum(map(len, witness["inputs"].values())) == 5


def test_the_witness_is_where_the_region_stalled(solve):
    found = solve(SPECS["cell too large"][0]).explain()
    assert "x in [3.25, 4] and y in [0, 4]" in found.stall
    assert found.witness.centre[0] == 3.125
    assert "(u = 1, v = 0)" in found.witness.inputs["may win, but may also stay in this cell"]


ONE_WAY = PLANE.replace("u in [-1, 1] levels 3", "u in {0, 1}")


@pytest.mark.parametrize(
    ("spec", "part"),
    [
        (ONE_WAY + "spec patrol home, goal", "reaching home from goal"),
        (ONE_WAY + "spec ltlf F goal & F (goal & F home)", "F (goal & F home): without it"),
        (PLANE + "region mid = x in [1, 3]\nspec ltlf G !mid & F goal & F home", "reaching goal"),
    ],
)
def test_the_failing_part_is_named(solve, spec, part):
    assert solve(spec).explain(5).part.startswith(part)


def test_a_solved_spec_has_nothing_to_explain(write, cli):
    assert cli("explain", write(PLANE + "spec reach goal"))[:2] == (
        0,
        "Nothing to explain: the spec is certified.",
    )
    assert bddabs.synthesize("problem.spec").explain() is None


def test_what_a_finer_grid_solves_is_not_impossible(solve):
    spec = """
        state x in [-1, 1] cells 20
        input u in [-1, 1] levels 3
        plant ode period 0.05 { x' = 7*x + u }
        spec reach abs(x) <= 0.11
    """
    found = solve(spec).explain()
    assert (found.verdict, solve(found.fixes[0].spec).succeeded) == (GRID, True)
