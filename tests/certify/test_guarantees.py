"""The two statistical promises, on plants whose true miss probability is known."""

import dataclasses
import math

import numpy as np
import pytest
from helpers import problem_of
from scipy.stats import binom

import bddabs
from bddabs.abstraction.sampled.records import Records
from bddabs.abstraction.sampled.sampler import Sampler
from bddabs.abstraction.sampled.stopping import stopping_rule
from bddabs.certify.certificate import failure_bound
from bddabs.certify.runs import run_trial
from bddabs.language.problem import Sampled
from bddabs.plants import open_plant

# In both cells, a share just above mu goes to the upper cell.
RARE_SUCCESSOR = """
state x in [0, 2] cells 2
plant map { next x = if x - floor(x) < 0.101 then 1.5 else 0.5 }
spec stay true
"""

# A share just above the risk leaves the domain.
RARE_FAILURE = """
state x in [0, 2] cells 2
plant map { next x = if x < 0.101 then 9 else 1.5 }
certify { risk = 0.1, delta = 0.1 }
spec reach x >= 1
"""


def plausible(broken, trials, delta):
    """Whether a promise that breaks with probability `delta` could break this often."""
    return binom.sf(broken - 1, trials, delta) > 1e-3


@pytest.mark.parametrize("bound", ["sequential", "paper"])
@pytest.mark.parametrize(("divisor", "holds"), [(1, True), (4, False)])
def test_the_one_step_bound_holds_and_needs_its_samples(bound, divisor, holds):
    problem, trials, delta = problem_of(RARE_SUCCESSOR), 600, 0.1
    plant = open_plant(problem)
    rule = stopping_rule(Sampled(0.1, delta, bound), cells=2, pairs=2)
    rule = dataclasses.replace(rule, least=-(-rule.least // divisor), quiet=rule.quiet // divisor)
    broken = 0
    for seed in range(trials):
        sampler = Sampler(plant, rule, np.random.SeedSequence(seed))
        broken += len(sampler.sample(Records.blank(np.arange(2))).outcomes) < 4
    assert broken > 0
    assert plausible(broken, trials, delta) == holds


@pytest.mark.parametrize(("divisor", "holds"), [(1, True), (4, False)])
def test_the_certificate_holds_and_needs_its_runs(write, monkeypatch, divisor, holds):
    def fewer(loop, starts, runs, *rest):
        return run_trial(loop, starts, runs // divisor, *rest)

    def blind(rng, low, high):
        return rng.uniform(low + 0.2, high)

    monkeypatch.setattr("bddabs.certify.certifier.run_trial", fewer)
    spec, trials = write(RARE_FAILURE), 120
    results = [bddabs.synthesize(spec, seed=seed, sampler=blind) for seed in range(trials)]
    broken = sum(result.status == "certified" for result in results)
    assert plausible(broken, trials, 0.1) == holds


@pytest.mark.parametrize(("failures", "runs"), [(0, 32222), (3, 32222), (17, 100), (99, 100)])
def test_the_bound_is_the_exact_binomial_one(failures, runs):
    p = failure_bound(failures, runs, 1e-7)
    tail = sum(math.comb(runs, k) * p**k * (1 - p) ** (runs - k) for k in range(failures + 1))
    assert tail == pytest.approx(1e-7, rel=1e-5)


def test_the_papers_count_for_the_vessel():
    assert stopping_rule(Sampled(bound="paper"), 15**3, 15**3 * 64).least == 23_655


def test_the_sequential_rule_counts_points_in_a_row(write):
    """Replay the points that a Python plant saw through the rule as the manual states it."""
    write(
        """
        def step(x, u):
            with open("seen.txt", "a") as log:
                print(x[0], file=log)
            return [40 * x[0] ** 6]
        """,
        "plant.py",
    )
    problem = problem_of(
        'state x in [0, 40] cells 40\nplant python "plant.py:step"\nspec stay true'
    )
    rule = stopping_rule(Sampled(0.05, 0.01), 40, 40)
    sampler = Sampler(open_plant(problem), rule, np.random.SeedSequence(0))
    write("", "seen.txt")  # forget the probe
    samples = sampler.sample(Records.blank(np.zeros(1, np.int64)))
    points = np.loadtxt("seen.txt")
    seen, in_a_row = set(), 0
    for count, cell in enumerate((40 * points**6).astype(int), start=1):
        in_a_row = in_a_row + 1 if cell in seen else 0
        seen.add(cell)
        j = len(seen)
        needed = math.ceil(math.log(40 * j * (j + 1) / 0.01) / -math.log(0.95))
        assert (in_a_row == needed) == (count == len(points))
    assert len(set(points)) == len(points) == samples.calls[0]
    assert set(samples.outcomes) == seen
    assert len(seen) > 16  # more than a tally's first room


def test_case_1_a_rare_miss_that_every_run_meets(solve):
    result = solve("""
        state x in [0, 1] cells 10
        plant map { next x = if abs(x - 0.55) <= 1e-6 then 2 else 0.55 }
        spec stay x in [0, 1]
    """)
    assert result.status == "unrealizable"
    assert "closed-loop runs" in result.report["reason"]


def test_repair_finds_the_other_input(solve):
    result = solve("""
        state x in [0, 1] cells 10
        input u in {0, 1}
        plant map { next x = if u == 0 and abs(x - 0.55) <= 1e-6 then 2 else 0.55 }
        spec stay true
    """)
    assert (result.status, result.certificate.attempts) == ("certified", 2)
    assert [result.controller.allowed([x]).tolist() for x in (0.2, 0.55)] == [[[0], [1]], [[1]]]
    assert result.controller.start().step([0.55]) == [1]


def test_it_ends_uncertified_when_the_attempts_run_out(solve):
    result = solve("""
        state x in [0, 1] cells 10
        input u in [0, 1] levels 30
        plant map { next x = if abs(x - 0.55) <= 1e-7 then 2 else 0.55 }
        certify { risk = 0.1 }
        spec stay true
    """)
    assert (result.status, result.certificate.attempts) == ("uncertified", 10)
    assert result.certificate.risk == 1


def test_the_certificate_catches_a_coarse_integrator(solve):
    """One step of the method takes x to 0.33 x; the flow takes it to 0.135 x, below the goal."""
    spec = """
        state x in [0, 1] cells 20
        plant ode period 1 steps 1 { x' = -2*x }
        start x >= 0.9
        spec reach x in [0.25, 0.4] within 1
    """
    result = solve(spec)
    assert result.status == "unrealizable"
    assert "closed-loop runs" in result.report["reason"]
