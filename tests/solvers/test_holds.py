"""Holds against a plain solver on Python sets, and in every form that runs them."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import bddabs

SIZE, PUSHES = 14, (-2, 1, 3)
TASKS = {
    "reach": "reach goal avoid pit",
    "deadline": "reach goal within 7 avoid pit",
    "stay": "stay not pit",
    "count": "ltlf G !pit & F (key & F[3, 9] goal)",
}


class Line:
    """k moves by the input and by a drift of its own, and may slip by one more."""

    def __init__(self, seed, task):
        rng = random.Random(seed)
        self.task, self.holds = task, rng.choice([(1, 2, 4), (2, 3), (3,), (1, 5)])
        self.pit, self.goal, self.key = (rng.sample(range(SIZE), n) for n in (2, 3, 5))
        self.slippery = rng.sample(range(SIZE), 3)

    def text(self, method):
        def region(cells):
            return " or ".join(f"k == {k}" for k in cells)

        return f"""
            state k in 0..{SIZE - 1}
            input u in {{{", ".join(map(str, PUSHES))}}}
            region pit = {region(self.pit)}
            region goal = {region(self.goal)}
            region key = {region(self.key)}
            plant map {{ next k = k + u - (if {region(self.slippery)} then 1 else 0) }}
            hold {", ".join(map(str, self.holds))}
            abstraction {method}
            spec {TASKS[self.task]}
        """

    def after(self, k, u):
        return k + u - (k in self.slippery)

    def is_safe(self, k):
        return 0 <= k < SIZE and k not in self.pit

    def held(self, k, u, periods):
        """None if a sample is unsafe."""
        for _ in range(periods):
            if not self.is_safe(k := self.after(k, u)):
                return None
        return k

    def ranks(self):
        safe = set(filter(self.is_safe, range(SIZE)))
        moves = list(itertools.product(PUSHES, self.holds))
        if self.task == "stay":
            for _ in range(SIZE):
                safe = {k for k in safe if any(self.held(k, u, h) in safe for u, h in moves)}
            return dict.fromkeys(safe, 0)
        ranks = dict.fromkeys(safe & set(self.goal), 0)
        for _, k, (u, h) in itertools.product(range(SIZE), safe, moves):
            if (end := self.held(k, u, h)) in ranks:
                ranks[k] = min(ranks.get(k, 99), ranks[end] + h)
        return {k: rank for k, rank in ranks.items() if self.task == "reach" or rank <= 7}

    def trace(self, controller, k, steps):
        run, trace = controller.start(), [k]
        while len(trace) <= steps and (u := run.step([trace[-1]])) is not None:
            trace.append(self.after(trace[-1], int(u[0])))
        assert all(map(self.is_safe, trace))
        return trace, run.step([trace[-1]]) is None


def solved_line(solve, line, seed):
    method = ["sound", "sampled { factored = false }"][seed % 2]
    try:
        return solve(line.text(method), engine=["oxidd", "bits"][seed // 2 % 2]).drawable()
    except bddabs.SpecError:  # the goal lies in the pit
        pytest.skip("no goal")


@pytest.mark.parametrize("task", ["reach", "deadline", "stay"])
@pytest.mark.parametrize("seed", range(8))
def test_the_plain_solver_wins_the_same_cells(solve, seed, task):
    line = Line(seed, task)
    controller, ranks = solved_line(solve, line, seed), line.ranks()
    assert set(np.flatnonzero(controller.wins(np.arange(SIZE)[:, None]))) == set(ranks)
    assert controller.steps == max(ranks.values(), default=0)
    for k, rank in ranks.items():
        trace, is_done = line.trace(controller, k, 40 if task == "stay" else rank)
        assert is_done == (task != "stay") == (is_done and trace[-1] in line.goal)


def test_a_formula_counts_periods_during_a_hold(solve):
    runs = 0
    for seed in range(12):
        line = Line(seed, "count")
        controller = solved_line(solve, line, seed)
        for k in np.flatnonzero(controller.wins(np.arange(SIZE)[:, None])).tolist():
            trace, is_done = line.trace(controller, k, controller.steps)
            assert is_done and trace[-1] in line.goal
            assert any(earlier in line.key for earlier in trace[max(len(trace) - 10, 0) : -3])
            runs += 1
    assert runs > 20


CREEP = """
state x in [0, 4] cells 16
input u in {-1, 0, 1}
plant ode period 0.1 { x' = u }
abstraction sound
start x in [0.3, 0.7]
spec reach x >= 3.25
"""


def test_holds_are_tried_when_the_start_loses(solve):
    assert solve(CREEP + "hold 1").status == "unrealizable"
    result = solve(CREEP)
    assert (result.status, result.report["holds"]) == ("proved", [1, 2, 4, 8])
    assert len(bddabs.simulate(result.controller, [0.3]).inputs) == 30


def test_holds_that_were_tried_in_vain_are_named(cli, write):
    code, out, _ = cli("synth", write(CREEP.replace("3.25", "3.25 within 1 s")))
    assert code != 0
    assert "'hold 1, 2, 4, 8' does not succeed either" in " ".join(out.split())


def test_no_holds_are_tried_on_a_region_that_grew_until_the_deadline(solve):
    result = solve(CREEP.replace("period 0.1", "period 0.4").replace("3.25", "3.25 within 2"))
    assert (result.status, result.report["steps"]) == ("unrealizable", 2)
    assert "holds_tried" not in result.report


def test_a_run_decides_again_as_soon_as_that_is_safe(solve):
    controller = solve(CREEP + "hold 4").controller
    run = controller.start()
    run.step([0.4])
    holding = run.memory
    assert controller.allowed([0.1], holding).tolist() == [[1]]  # further off: the hold goes on
    assert run.step([3.3]) is None
    stay = solve(CREEP.replace("reach x >= 3.25", "stay x <= 3") + "hold 8").controller
    run = stay.start()
    run.step([1.5])
    assert stay.allowed([1.5], run.memory).tolist() == [[-1], [0], [1]]


@pytest.mark.parametrize("form", ["dtcontrol", "scots", "dddmp"])
def test_a_form_that_cannot_hold_says_so(solve, form):
    with pytest.raises(bddabs.UsageError, match="hold 1"):
        bddabs.export_controller(solve(CREEP).controller, form, "out")
    assert not Path("out").exists()


def test_a_hold_needs_a_game(solve):
    noisy = CREEP.replace("x' = u", "x' = u + w").replace("abstraction sound", "hold 2")
    with pytest.raises(bddabs.SpecError, match="leave the hold out"):
        solve(noisy + "noise w ~ normal(0, 1)")


def test_version_2_opens_whole(cli):
    path = ROOT / "tests/data/controller-v2.ctl"
    controller = bddabs.load_controller(path)
    assert (controller.holds, len(bddabs.simulate(controller, [0.3]).inputs)) == ((1, 2, 4, 8), 30)
    assert "kept for up to 8 periods" in cli("info", path)[1]
