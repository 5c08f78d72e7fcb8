"""MDPs whose runs take very long, against closed forms and exact fractions."""

import itertools
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import drn

import bddabs


def chain(n, gamble=None):
    """From the middle, a run gets to an end once in about 2**n tries, and to 0 with 0.7."""
    states = [(["a"], [{0: 1}])]
    states += [([], [{k - 1: 0.5, n: 0.5}]) for k in range(1, n)]
    states += [(["init"], [{n - 1: 0.7, n + 1: 0.3}])]
    states += [([], [{k + 1: 0.5, n: 0.5}]) for k in range(n + 1, 2 * n)]
    if gamble:
        states[n][1].insert(0, {0: gamble, 2 * n: 1 - gamble})
    return [*states, ([], [{2 * n: 1}])]


def assert_close(found, truth):
    assert found.status == "checked"
    assert found.lower <= truth * (1 + 1e-15)
    assert truth * (1 - 1e-15) <= found.upper <= found.lower * (1 + 1e-6)


@pytest.mark.parametrize("n", [5, 26, 50, 2000])
@pytest.mark.parametrize(
    ("gamble", "truth", "action"), [(None, 0.7, 0), (0.4, 0.7, 1), (0.8, 0.8, 0)]
)
def test_a_chain_that_seldom_ends(write, n, gamble, truth, action):
    assert_close(bddabs.check(drn(chain(n, gamble)), ltl="F a", policy="a.csv"), truth)
    assert f"\n0,{n},{action}," in Path("a.csv").read_text()


def test_what_cannot_be_solved_is_unknown(write, cli):
    """With a second choice everywhere, no state can be eliminated."""
    twice = [(labels, actions * 2) for labels, actions in chain(60)]
    status, report, _ = cli("check", drn(twice), "--ltl", "F a", "-o", "a.csv", "--json")
    assert (status, report["status"], report["probability"]) == (1, "unknown", None)
    assert 0 <= report["lower"] <= 0.7 <= report["upper"] <= 1
    out = cli("check", "model.drn", "--ltl", "F a")[1]
    assert ("Bounds" in out, "Probability" in out, Path("a.csv").exists()) == (True, False, False)


@pytest.mark.parametrize(
    ("size", "other"),
    [(100_000, None), (20_000, {-1: 0.6, 1: 0.4}), (2000, {-1: 0.25, 0: 0.5, 1: 0.25})],
)
def test_a_long_fair_walk(write, size, other):
    moves = [{-1: 0.5, 1: 0.5}, *([other] if other else [])]
    steps = [([], [{k + d: p for d, p in move.items()} for move in moves]) for k in range(1, size)]
    steps[size // 2 - 1][0].append("init")
    assert_close(bddabs.check(drn([([], [{0: 1}]), *steps, (["a"], [{size: 1}])]), ltl="F a"), 0.5)


def test_a_rare_event_has_six_digits(write):
    steps = [([], [{k - 1: 0.75, k + 1: 0.25}]) for k in range(1, 60)]
    steps[0][0].append("init")
    found = bddabs.check(drn([([], [{0: 1}]), *steps, (["a"], [{60: 1}])]), ltl="F a")
    assert_close(found, 2 / (3**60 - 1))


def exact_value(policy):
    """From state 0, by Gaussian elimination on fractions. The last two states lose and win."""
    size = len(policy)
    rows = [
        [Fraction(j == k) - row.get(j, 0) for j in range(size)] + [row.get(size + 1, 0)]
        for k, row in enumerate(policy)
    ]
    for k in reversed(range(1, size)):
        if rows[k][k]:
            for row in rows[:k]:
                row[:] = [a - row[k] / rows[k][k] * b for a, b in zip(row, rows[k])]
    return rows[0][size] / rows[0][0] if rows[0][0] else 0


@given(st.integers(0, 2**32))
def test_the_bounds_hold_however_small_the_chances_are(write, seed):
    rng, size, choices = np.random.default_rng(seed), 6, []
    for _ in range(size):
        choices.append([])
        for _ in range(rng.integers(1, 3)):
            targets = rng.choice(size + 2, 3, replace=False).tolist()
            weights = [
                Fraction(1, 10 ** int(rng.choice([0, 0, 1, 9, 14]) + 9 * (t >= size)))
                for t in targets
            ]
            choices[-1].append({t: w / sum(weights) for t, w in zip(targets, weights)})
    states = [(["init"] * (k == 0), own) for k, own in enumerate(choices)]
    found = bddabs.check(drn([*states, ([], [{size: 1}]), (["a"], [{size + 1: 1}])]), ltl="F a")
    assert (
        0 <= found.lower <= max(map(exact_value, itertools.product(*choices))) <= found.upper <= 1
    )
