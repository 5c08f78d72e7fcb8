"""LTLf tasks, patrols and costs, from spec text, against plain solvers on Python sets."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import formulas

import bddabs

CELLS, INPUTS = range(6), range(2)


class World:
    """A random game as a spec. Each cell has up to two successors for each input, chosen by the
    disturbance, and each region is a random set of cells."""

    def __init__(self, seed, names):
        rng = np.random.default_rng(seed)
        self.post = {}
        for pair in itertools.product(CELLS, INPUTS):
            first = int(rng.integers(6))
            self.post[pair] = first, int(rng.integers(6)) if rng.random() < 0.3 else first
        self.regions = {name: set(rng.choice(6, 2).tolist()) for name in names}
        self.wall = int(rng.integers(9))
        self.safe = set(CELLS) - {self.wall}

    def spec(self, task):
        table = np.reshape(list(self.post.values()), (6, 2, 2)).tolist()
        Path("world.py").write_text(
            "import numpy as np\ndef step(x, u, d):\n"
            f"    return np.array({table})[x.astype(int), u.astype(int), 1*(d > 0)]"
        )
        regions = (
            f"region {name} = {' or '.join(f'k == {k}' for k in cells)}\n"
            for name, cells in self.regions.items()
        )
        return (
            "state k in 0..5\ninput u in {0, 1}\ndisturbance d in [-1, 1]\n"
            "plant python 'world.py:step' batched\ncertify { risk = 0.1 }\n"
            f"{''.join(regions)}spec {task} avoid k == {self.wall}"
        )

    def label(self, k):
        return frozenset(name for name, cells in self.regions.items() if k in cells)

    def pre(self, target):
        return {k for (k, _), ends in self.post.items() if set(ends) <= target} & self.safe


def winners(result):
    if result.controller is None:
        return None
    return set(np.flatnonzero(result.controller.wins(np.array(CELLS)[:, None])).tolist())


@given(st.integers(0, 2**32), formulas("a", "b", leaves=3), st.sampled_from(["F", "X X", "X F"]))
def test_the_product_game(solve, engine, seed, formula, prefix):
    world, text = World(seed, "ab"), f"{formula} & {prefix} a"
    automaton = bddabs.ltlf(text)

    def after(q, k):
        node, guards = automaton.guards.roots[q], automaton.guards
        while node >= automaton.states:
            true = automaton.atoms[guards.level[node]] in world.label(k)
            node = (guards.high if true else guards.low)[node]
        return node

    won, places = set(), list(itertools.product(range(automaton.states), world.safe))
    for _ in places:
        won = {
            (q, k)
            for q, k in places
            if automaton.accepting[after(q, k)]
            or k in world.pre({y for r, y in won if r == after(q, k)})
        }
    expected = {k for q, k in won if q == 0}
    result = solve(world.spec(f"ltlf {text}"), engine=engine, scheduler="inline")
    assume(
        result.controller or expected - {k for k in expected if automaton.accepts([world.label(k)])}
    )
    assert winners(result) == expected

    def every_run_succeeds(trace, memory):
        run = result.controller.start(memory)
        assert trace[-1] in world.safe
        assert len(trace) <= result.controller.steps + 1
        u = run.step([trace[-1]])
        assert (u is None) == automaton.accepts(map(world.label, trace))
        for k in set(world.post[trace[-1], u[0]]) if u is not None else ():
            every_run_succeeds([*trace, k], run.memory)

    for k in expected:
        every_run_succeeds([k], None)


@given(st.integers(0, 2**32), st.sampled_from(["a", "ab", "abc"]))
def test_patrols(solve, engine, seed, names):
    world = World(seed, names)
    assume(all(cells & world.safe for cells in world.regions.values()))
    winning = world.safe
    for _ in CELLS:
        basins = [cells & world.pre(winning) for cells in world.regions.values()]
        for _ in CELLS:
            basins = [basin | world.pre(basin) for basin in basins]
        winning = set.intersection(*basins)
    result = solve(world.spec(f"patrol {', '.join(names)}"), engine=engine, scheduler="inline")
    assert (winners(result) or set()) == winning
    rng = np.random.default_rng(seed)
    for k in winning:
        run, lap, trace = result.controller.start(), result.controller.steps, [k]
        for _ in range(3 * lap):
            trace.append(rng.choice(world.post[trace[-1], run.step([trace[-1]])[0]]))
        for first in range(2 * lap):
            assert all(cells & set(trace[first : first + lap]) for cells in world.regions.values())


LINE = """
state x in [0, 1] cells 10
input u in {-1, 0, 1}
plant ode period 1 { x' = 0.15*u }
region far = x >= 0.8
"""


def test_a_border_cell_is_neither_in_a_region_nor_out_of_it(solve):
    def wins(formula):
        result = solve(f"{LINE}region a = x >= 0.45\nspec ltlf ({formula}) & F far")
        return result.controller.wins([[0.35], [0.42], [0.48], [0.55]]).tolist()

    assert (wins("a"), wins("!a")) == ([False, False, False, True], [True, False, False, False])


@pytest.mark.parametrize("never", ["G !wall", "!F wall", "G (wall -> false)"])
def test_a_top_level_always_holds_between_samples(solve, never):
    spec = LINE.replace("0.15", "0.35") + "region wall = x in [0.41, 0.42]\nstart x < 0.1\n"
    assert solve(f"{spec}spec ltlf F far & {never}").status == "unrealizable"
    spec = spec.replace("0.35", "0.65").replace("0.8", "0.6")
    assert solve(f"{spec}spec ltlf F far & {never}\ncheck at samples").status == "certified"


@pytest.mark.parametrize(("formula", "form"), [("G far", "stay"), ("GF far", "patrol")])
def test_case_13_a_formula_that_stopping_satisfies(solve, formula, form):
    with pytest.raises(bddabs.SpecError, match=f"5:11: .* stops at once .* 'spec {form}'"):
        solve(f"{LINE}spec ltlf {formula}")


def test_an_unknown_atom(solve):
    with pytest.raises(bddabs.SpecError, match=r"5:13: unknown region 'fra'; did you mean 'far'"):
        solve(f"{LINE}spec ltlf F fra")


def test_the_certificate_does_not_trust_the_automaton(solve, monkeypatch):
    wrong = bddabs.ltlf("F far")
    monkeypatch.setattr("bddabs.tasks.compiler.translate", lambda formula: wrong)
    result = solve(f"{LINE}region near = x <= 0.2\nspec ltlf F (near & F far)")
    assert (result.status, result.certificate.failures > 20_000) == ("uncertified", True)


def test_memory_in_the_file_and_in_lookup(write, cli):
    cli("synth", write(f"{LINE}region near = x <= 0.2\nspec ltlf F (near & F far)"))
    assert cli("lookup", "problem.ctl", "0.5")[1] == "u = -1; next: --memory 0"
    memory = cli("lookup", "problem.ctl", "0.1", "--json")[1]["memory"]
    assert cli("lookup", "problem.ctl", "0.5", "--memory", memory)[1].startswith("u = 1;")
    assert cli("lookup", "problem.ctl", "0.9", "--memory", memory)[1].startswith("done")
    assert cli("lookup", "problem.ctl", "0.9", "--memory", 9)[0] == 2
    states = cli("simulate", "problem.ctl", "--from", "0.9", "--json")[1]["states"]
    assert min(states) <= [0.2] < [0.8] <= states[-1]


ROAM = """
state x in [0, 10] cells 20
input u in [-2, 2] levels 5
input v in {0, 1}
plant map { next x = x + 0.3*u + 0.1*v }
spec stay true
"""


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("(u - 1.2)^2 - v", lambda u, last: (u[0] - 1.2) ** 2 - u[1]),
        ("abs(u - last.u) - 0.1*u", lambda u, last: abs(u[0] - last[0]) - 0.1 * u[0]),
        ("-abs(u - last.u) - (v - last.v)^2", lambda u, last: -abs(u - last).sum()),
    ],
)
def test_the_cheapest_allowed_input_is_used(solve, engine, text, cost):
    result = solve(f"{ROAM}cost {text}", engine=engine)
    result.controller.save("a.ctl")
    controller = bddabs.load_controller("a.ctl")
    run, last = controller.start(), np.zeros(2)
    for x in np.random.default_rng(0).uniform(0, 10, (200, 1)):
        least = min(cost(u, last) for u in controller.allowed(x, run.memory))
        u = run.step(x)
        assert cost(u, last) == pytest.approx(least)
        last = u


@pytest.mark.parametrize(("cost", "message"), [("1/u", "not finite"), ("x", "a cost cannot use")])
def test_a_bad_cost(solve, cost, message):
    with pytest.raises(bddabs.SpecError, match=message):
        solve(f"{ROAM}cost {cost}")


@pytest.mark.parametrize("name", ["mission", "response", "patrol"])
def test_the_vessels_missions(solved, name):
    result = solved(f"vessel-{name}")
    assert result.status == "certified"
    run = bddabs.simulate(result.controller, [3.5, 5, math.pi])
    x, y, _ = run.states.T
    assert run.succeeded
    if name == "mission":
        buoy = ((x <= 2) & (y >= 3.9)).argmax()
        assert buoy > 0
        assert ((abs(x - 4) <= 1.4) & (y <= 2.2))[buoy:].any()
