"""The BDD game and the MDP path give one answer to one problem."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from random_specs import ENDING, ENDLESS, random_spec

import bddabs

CELLS = 12
AS_LTL = {
    "reach": "F a",
    "avoid": "!wall U (a & !wall)",
    "until": "!wall U a",
    "sequence": "F (a & F b)",
    "later": "F (b & (!wall U a))",
    "wait": "F G[0, 3] a",
    "stay": "G room",
    "settle": "F G room",
    "patrol": "G F a & G F b",
}


@st.composite
def graphs(draw):
    """Two inputs, each with a successor for each state. The number CELLS is outside the domain."""
    successors = st.lists(st.integers(0, CELLS), min_size=CELLS, max_size=CELLS)
    left, right = (
        " + ".join(f"(if k == {k} then {to} else 0)" for k, to in enumerate(draw(successors)))
        for _ in range(2)
    )
    order = draw(st.permutations(range(CELLS)))
    size = draw(st.integers(1, 5))
    regions = {"a": order[:size], "b": order[4:7], "wall": order[7:10], "room": order[2:]}
    lines = [
        f"state k in 0..{CELLS - 1}",
        "input u in {0, 1}",
        f"plant map {{ next k = if u == 0 then {left} else {right} }}",
    ]
    for name, members in regions.items():
        lines.append(f"region {name} = " + " or ".join(f"k == {k}" for k in members))
    return "\n".join(lines)


def test_an_exact_mdp_wins_the_cells_that_the_game_wins(write):
    tasks, shares = ENDING | ENDLESS, []

    @settings(phases=[Phase.generate])  # shrinking would take minutes
    @given(graphs(), st.sampled_from(sorted(tasks)))
    def check(graph, task):
        spec = write(f"{graph}\nabstraction sound\nspec {tasks[task]}")
        result = bddabs.synthesize(spec)
        won = result.report["winning_cells"]
        shares.append(won / CELLS)
        spec = write(f"{graph}\nspec {tasks[task]}")
        found = [bddabs.check(spec)]
        if result.succeeded:
            wins = result.controller.wins(np.arange(CELLS)[:, None])
            assert bddabs.verify(spec, result.controller).holds.tolist() == wins.tolist()
        if task in AS_LTL:
            found.append(bddabs.check(write(f"{graph}\nspec ltl {AS_LTL[task]}")))
        for each in found:
            assert each.status == "checked"
            assert each.probability * each.report["starts"] == pytest.approx(won)

    check()
    assert sum(0 < share < 1 for share in shares) > 20


def with_a_start():
    specs = (random_spec(seed) for seed in range(1000))
    return [s for s in specs if s.start and s.method == "sound" and not s.disturbances][:6]


@pytest.mark.parametrize("spec", with_a_start(), ids=lambda spec: spec.task)
def test_what_a_game_proves_on_cells_holds_in_the_mdp(write, spec):
    game = bddabs.synthesize(write(spec.text()))
    sampled = write(replace(spec, method="sampled").text())
    if game.succeeded:
        assert bddabs.verify(sampled, game.controller).status == "certified"
        assert bddabs.check(sampled).probability > 0.99
    elif bddabs.check(sampled).probability == 0:
        assert not bddabs.synthesize(sampled).succeeded
