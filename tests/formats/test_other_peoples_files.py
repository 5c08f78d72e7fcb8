"""Models and specs as other tools and people write them."""

import pytest
from models import GAMBLE, drn

import bddabs


@pytest.mark.parametrize(
    "label", ["bad_transaction", "attraction", "action", '"state 3"', '"a//b"']
)
def test_a_label_may_hold_any_word(write, label):
    states = [(["init"], [{1: 0.9, 2: 0.1}]), ([label, "error"], [{1: 1}]), ([], [{2: 1}])]
    assert bddabs.check(drn(states), ltl="G !error").probability == pytest.approx(0.1)


def test_no_state_need_be_a_deadlock(write):
    assert bddabs.check(drn(GAMBLE), ltl="G !deadlock").probability == 1


HOA = """HOA: v1.1 /* a /* nested */ comment */ name: "/* none"
States: 1 Start: 0 AP: 2 "a" "b" Acceptance: 1 {condition}
--BODY-- State: 0 {edges} --END--"""


@pytest.mark.parametrize(
    ("condition", "edges", "probability"),
    [
        ("Inf(0)", "0 0 0 0 {0}", 0.7),  # GF (a & b)
        ("Inf(0)", "0 0 {0} 0 0", 1),  # GF (a & !b)
        ("Inf(!0)", "[0 & 1] 0 [!0 | !1] 0 {0}", 0.7),  # GF (a & b)
        ("Inf(0) & Inf(!0)", "[0 & 1] 0 [!0 | !1] 0 {0}", 0),
    ],
)
def test_implicit_labels_and_complemented_sets(write, condition, edges, probability):
    hoa = write(HOA.format(condition=condition, edges=edges), "a.hoa")
    assert bddabs.check(drn(GAMBLE), hoa=hoa).probability == pytest.approx(probability)


def test_the_first_atom_is_the_lowest_bit(write):
    hoa = write(HOA.format(condition="Inf(0)", edges="0 0 {0} 0 0"), "a.hoa")
    found = (
        bddabs.check(drn([(["init", own], [{0: 1}]), (["a", "b"], [{1: 1}])]), hoa=hoa)
        for own in "ab"
    )
    assert [each.probability for each in found] == [1, 0]


@pytest.mark.parametrize(
    ("condition", "edges", "message"),
    [
        ("Inf(0)", "[t] 1 {0}", "the state 1 is not declared"),
        ("Inf(0)", "[t] 0 {1}", "the acceptance set 1 is not declared"),
        ("Inf(1)", "[t] 0 {0}", "the acceptance set 1 is not declared"),
        ("Inf(0)", "0 0 0", "one edge for each letter"),
    ],
)
def test_what_an_automaton_does_not_declare(write, condition, edges, message):
    hoa = write(HOA.format(condition=condition, edges=edges), "a.hoa")
    with pytest.raises(bddabs.SpecError, match=message):
        bddabs.check(drn(GAMBLE), hoa=hoa)


SPEC = """
const \u00b5 = 0.5;
state x in [0, 4] cells 16;
input u in {levels}
plant map {{ next x = x + \u03bc*u; }};
abstraction sound
spec reach x >= 3
"""


@pytest.mark.parametrize("levels", ["{-1, 1}", "{-1,1}", "{-1,0,1}", "{ -1 , 1 }"])
def test_semicolons_and_both_letters_mu(solve, levels):
    assert solve(SPEC.format(levels=levels)).status == "proved"


@pytest.mark.parametrize("levels", ["{-0,5, 0,5}", "{0, 0,5, 1}", "{0,25, 1,5}"])
def test_decimal_commas_are_not_taken_for_more_values(solve, levels):
    with pytest.raises(bddabs.SpecError, match="may be one number or two"):
        solve(SPEC.format(levels=levels))
