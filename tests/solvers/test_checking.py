"""Probabilities, against Storm, recorded values and closed forms."""

import csv
import math
import os
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT
from models import GAMBLE, GENERALISED, drn
from scipy.stats import norm

import bddabs

PAIRS = int(os.environ.get("STORM_PAIRS", 150))


def random_model(rng):
    """Mostly onward, with few actions, so that chance matters. Each label occurs."""
    size, states = int(rng.integers(6, 14)), []
    for state in range(size):
        low = max(0, state - rng.choice([0, 0, 0, 1, 2]))
        actions = []
        for _ in range(rng.choice([1, 1, 2])):
            targets = np.unique(rng.integers(low, size, rng.integers(2, 4)))
            targets = [state] if state > 2 and rng.random() < 0.25 else targets.tolist()
            actions.append(dict(zip(targets, rng.dirichlet(np.full(len(targets), 3)).tolist())))
        labels = [a for k, a in enumerate("abc") if rng.random() < 0.5 or state == k + 1]
        states.append((["init"] * (state == 0) + labels, actions))
    return states


def random_formula(rng, depth):
    """Our text, and Storm's."""
    if depth == 0:
        atom = rng.choice(["a", "b", "c"])
        return atom, f'"{atom}"'
    forms = ["!{0}", "X {0}", "F {0}", "G {0}", "G (F {0})", "F (G {0})", "{0} U {1}"]
    form = rng.choice([*forms, "{0} & {1}", "{0} | {1}", "{0} R {1}"])
    parts = zip(random_formula(rng, depth - 1), random_formula(rng, rng.integers(depth)))
    theirs = "!((!{0}) U (!{1}))" if " R " in form else form
    return tuple(f"({text.format(*part)})" for text, part in zip((form, theirs), parts))


def storm(path, formula):
    stormpy = pytest.importorskip("stormpy")
    model, settings = stormpy.build_model_from_drn(str(path)), stormpy.environments.sound()
    settings.solver().min_max().precision = stormpy.environments.Rational(1e-9)
    (task,) = stormpy.parse_properties(f"Pmax=? [{formula}]")
    return stormpy.model_checking(model, task, environment=settings).get_value(
        model.initial_states[0]
    )


def test_random_formulas_and_models_against_storm(write):
    fractional = unanswered = 0
    for seed in range(PAIRS):
        rng = np.random.default_rng(seed)
        path, (ours, theirs) = drn(random_model(rng)), random_formula(rng, rng.integers(2, 5))
        try:
            expected, found = storm(path, theirs), bddabs.check(path, ltl=ours)
        except RuntimeError as error:  # Storm itself fails on a few
            assert "IllegalArgumentException" in str(error)
            unanswered += 1
            continue
        assert found.lower - 1e-8 <= expected <= found.upper + 1e-8 <= found.lower + 1e-6, (
            seed,
            ours,
        )
        fractional += 1e-6 < expected < 1 - 1e-6
        if seed % 5 == 0:
            bddabs.write_hoa(ours, "a.hoa")
            assert bddabs.check(path, hoa="a.hoa").probability == pytest.approx(expected, abs=1e-6)
    print(f"{fractional} of {PAIRS - unanswered} are fractional")
    assert (fractional > PAIRS / 4, unanswered < PAIRS / 20) == (True, True)


def lcrl_grid(rows, columns, slip, start, regions, task):
    """The slippery grids of LCRL: a slip is a uniform draw from all five actions."""
    slips = ", ".join(f"{k}: {slip / 5}" for k in range(5))
    boxes = {
        name: " or ".join(f"(r in [{a}, {b}] and c in [{c}, {d}])" for a, b, c, d in parts)
        for name, parts in regions.items()
    }
    return f"""
        state r in 0..{rows - 1}
        state c in 0..{columns - 1}
        input a in {{0, 1, 2, 3, 4}}
        noise w ~ choice(-1: {1 - slip}, {slips})
        plant map {{
          let m = if w < 0 then a else w
          next r = clip(r + (if m == 3 then 1 else if m == 1 then -1 else 0), 0, {rows - 1})
          next c = clip(c + (if m == 0 then 1 else if m == 2 then -1 else 0), 0, {columns - 1})
        }}
        start r == {start[0]} and c == {start[1]}
        spec {task}
    """ + "".join(f"region {name} = {box}\n" for name, box in boxes.items())


SMALL = (
    12,
    10,
    0.05,
    (2, 0),
    {"g1": [(5, 6, 8, 9)], "g2": [(8, 9, 8, 9)], "g3": [(7, 8, 4, 5)], "g4": [(8, 9, 0, 1)]},
)
FIRST = (
    40,
    40,
    0.15,
    (0, 0),
    {"bad": [(25, 32, 7, 14), (7, 14, 25, 32)], "g1": [(15, 24, 15, 24)], "g2": [(33, 39, 0, 6)]},
)
SECOND = (
    40,
    40,
    0.15,
    (0, 39),
    {"bad": [(25, 32, 0, 11), (25, 32, 28, 39)], "g1": [(0, 7, 0, 7)], "g2": [(33, 39, 0, 39)]},
)


@pytest.mark.parametrize(
    ("world", "task", "value"),
    [
        (SMALL, "ltl F g1", 1),
        (SMALL, "ltl F (g1 & XF (g2 & XF (g3 & XF g4)))", 1),
        (SMALL, "reach g1 within 12", 0.8136237671),
        (SMALL, "ltlf F[0, 12] g1", 0.8136237671),
        *((world, "ltl !bad U g2", 1) for world in (FIRST, SECOND)),
        *((world, "ltl F (g1 & XF g2) & G !bad", 0) for world in (FIRST, SECOND)),
        *((world, "ltl (FG g1 | FG g2) & G !bad", 0) for world in (FIRST, SECOND)),
    ],
)
def test_the_reference_values(write, world, task, value):
    found = bddabs.check(write(lcrl_grid(*world, task)))
    assert (found.lower, found.upper) == pytest.approx((value, value), abs=1e-6)


@pytest.mark.parametrize("size", [5, 3000])
def test_a_fair_walk_has_sound_bounds_however_slowly_it_mixes(write, size):
    steps = [([], [{k - 1: 0.5, k + 1: 0.5}, {k: 1}]) for k in range(1, size)]
    steps[1][0].append("init")
    found = bddabs.check(drn([([], [{0: 1}]), *steps, (["a"], [{size: 1}])]), ltl="F a")
    assert found.lower - 1e-9 <= 2 / size <= found.upper <= found.lower + 1e-6


@pytest.mark.parametrize("name", ["slippery", "slippery-ordered"])
def test_the_policy_attains_the_optimum_and_storm_reads_the_model(write, cli, name):
    spec = ROOT / f"specs/{name}.spec"
    status, report, _ = cli("check", spec, "-o", "a.ctl", "--write-drn", "a.drn", "--json")
    value, certificate = report["probability"], report["certificate"]
    assert (status, 0.5 < value < 1) == (0, True)
    assert bddabs.verify(spec, "a.ctl").report["probability"] == pytest.approx(value, abs=1e-6)
    task = '(F "t") & (G (!"t" | G "t")) & (G (!"u" | G "u"))' + ' & (!"t" U "p")' * ("-" in name)
    assert bddabs.check("a.drn", ltl=task.replace('"', "")).probability == pytest.approx(value)
    assert certificate["failures"] / certificate["runs"] == pytest.approx(1 - value, abs=0.01)
    assert storm("a.drn", task) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("task", "formula"),
    [
        ("stay not u", "G !u"),
        ("settle t", "FG t"),
        ("patrol t, t", "GF t"),
        ("reach p avoid u", "!u U p"),
    ],
)
def test_the_short_forms_mean_their_formulas(write, task, formula):
    world = (ROOT / "specs/slippery.spec").read_text().rpartition("spec ")[0]
    short = bddabs.check(write(f"{world}spec {task}")).probability
    assert short == pytest.approx(
        bddabs.check(write(f"{world}spec ltl {formula}")).probability, abs=1e-6
    )
    assert short > 0.5


@pytest.mark.parametrize("body", ["a -> F[0, {}] b", "c -> G[0, {}] (a | b)", "F[1, {}] (b U c)"])
def test_bounded_operators_mean_their_expansions(write, body):
    for seed in range(10):
        path = drn(random_model(np.random.default_rng(seed)))
        head, op, first, tail = re.match(r"(.*)([FG])\[(\d), \{\}\] (.*)", body).groups()
        terms = (" | " if op == "F" else " & ").join("X " * k + tail for k in range(int(first), 4))
        short, long = (
            bddabs.check(path, ltl=f"G ({text})") for text in (body.format(3), f"{head}({terms})")
        )
        assert short.probability == pytest.approx(long.probability, abs=1e-6)
    assert bddabs.check(path, ltl="G (a -> F[0, 60] b)").report["automaton_states"] < 300


def test_frozen_lake_is_read_from_its_table(write):
    spec = write(
        'state s in 0..15\ninput a in {0, 1, 2, 3}\nplant gym "FrozenLake-v1"\n'
        "start s == 0\ncertify { horizon = 1000 }\nspec reach s == 15"
    )
    assert bddabs.check(spec).probability == pytest.approx(14 / 17, abs=1e-6)
    write(spec.read_text().replace("horizon", "risk = 0.01, horizon"))
    certificate = bddabs.synthesize(spec).certificate
    assert certificate.failures / certificate.runs == pytest.approx(3 / 17, abs=0.02)


JUMP = """
state x in [0, 4] cells 4
input u in {0, 1}
noise w ~ normal(0, 0.5)
plant map { next x = 1.5 + u + w }
start x < 1
spec reach x in [2, 3] within 1
"""


def test_counts_bound_nothing_and_the_certificate_carries_the_claim(write, cli):
    truth, found = norm.cdf(1) - norm.cdf(-1), bddabs.check(write(JUMP))
    assert (found.status, truth - 0.03 < found.lower < truth, found.upper) == ("measured", True, 1)
    assert found.probability == pytest.approx(truth, abs=0.005)
    status, report, _ = cli("synth", "problem.spec", "--json")
    assert (status, report["status"]) == (0, "measured")
    assert 1 - truth < report["certificate"]["risk"] < 1 - truth + 0.03
    assert "points drawn uniformly from a cell" in cli("info", "problem.ctl")[1]
    assert cli("lookup", "problem.ctl", "0.5")[1].startswith("u = 1")
    assert (
        cli("synth", write(JUMP + "certify { risk = 0.1 }"), "--json")[1]["status"] == "uncertified"
    )


def test_where_staying_for_ever_is_hopeless_the_policy_still_tries(solve):
    result = solve(
        "state x in [-2, 2] cells 40\ninput u in [-1, 1] levels 11\nnoise w ~ normal(0, 0.25)\n"
        "plant map { next x = 1.5*x + u + w }\nstart abs(x) < 0.2\nspec stay abs(x) <= 1"
    )
    assert result.certificate.risk < 0.1


def test_ltl_without_noise_names_the_forms_that_synth_solves(solve):
    with pytest.raises(bddabs.UsageError, match="reach, stay, settle, patrol and ltlf"):
        solve("state k in 0..1\nplant map { next k = k }\nregion a = k == 0\nspec ltl G a")


def test_hoa_and_the_policy_for_a_file(write, cli):
    assert bddabs.check(drn(GAMBLE), hoa=write(GENERALISED, "a.hoa")).probability == 1
    status, report, _ = cli("check", "model.drn", "--ltl", "FG a", "-o", "a.csv", "--json")
    assert (status, report["probability"]) == (0, pytest.approx(0.7))
    assert list(csv.reader(Path("a.csv").read_text().splitlines()))[1][:3] == ["0", "0", "0"]
    with pytest.raises(bddabs.SpecError, match=r"a\.hoa:2:.* only Buchi"):
        bddabs.check("model.drn", hoa=write(GENERALISED.replace("Inf(1)", "Fin(1)"), "a.hoa"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.7", "7/10", None),
        ("state 1 a b", 'state 1 [2.5] "a" b // a note', None),
        ("\n", "\r\n", None),
        ("0.7", "0.6", "state 0 has an action whose probabilities"),
        ("0.7", "[0.6, 0.8]", "line 13"),
        ("4 : 1", "9 : 1", "state 3 leads to a state that does not"),
        ("MDP", "CTMC", "only an MDP or a DTMC"),
        ("@nr_states\n5", "@nr_states\n6", "truncated"),
        (" init", "", "no state with the label 'init'"),
        (" a\n", " aa\n", None),
    ],
)
def test_drn_as_it_is_written(write, old, new, message):
    Path("a.drn").write_bytes(Path(drn(GAMBLE)).read_text().replace(old, new).encode())
    if message is None:
        assert math.isclose(bddabs.check("a.drn", ltl="FG a").probability, 0.7)
    else:
        with pytest.raises(bddabs.FileError, match=message):
            bddabs.check("a.drn", ltl="FG a")


def test_a_long_deadline_costs_only_the_steps_that_help(solve):
    result = solve("""
        state x in [0, 2] cells 20
        input u in {-0.1, 0.1}
        noise w ~ uniform(-0.1, 0.1)
        plant map { next x = x + u + w }
        abstraction sampled { samples = 200 }
        spec reach x >= 1.5 within 5000
    """)
    assert (result.status, result.report["automaton_states"] < 100) == ("certified", True)
