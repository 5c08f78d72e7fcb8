"""The translation, against MONA's recorded answers and the textbook meaning of each operator."""

import itertools
import json

import numpy as np
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from strategies import formulas

import bddabs
from bddabs.language.temporal import parse_formula
from bddabs.logic.formulas import without_negation
from bddabs.logic.ltlf import translate
from bddabs.logic.traces import satisfied

CASES = json.loads((ROOT / "tests/data/ltlf-cases.json").read_text())["cases"]

traces = st.lists(st.sets(st.sampled_from("abc")), min_size=1, max_size=7)


def directly(text, trace):
    atoms = {a: np.array([[a in step] for step in trace]) for a in "abcd"}
    return satisfied(parse_formula(text), atoms, (len(trace), 1))[0]


def test_monas_sizes_and_verdicts():
    for case in CASES:
        automaton = bddabs.ltlf(case["formula"])
        assert automaton.states == case["states"], case["formula"]
        for known in case["traces"]:
            assert automaton.accepts(known["trace"]) == known["verdict"], case["formula"]
            assert directly(case["formula"], known["trace"]) == known["verdict"], case["formula"]


@given(formulas("a", "b", "c"), st.lists(traces, min_size=10, max_size=10))
def test_the_automaton_agrees_with_the_direct_evaluator(text, some_traces):
    automaton, literal = bddabs.ltlf(text), translate(without_negation(parse_formula(text)))
    assert not automaton.accepts([])
    for trace in some_traces:
        assert automaton.accepts(trace) == directly(text, trace)
        spelled_out = [step | {f"!{a}" for a in "abc" if a not in step} for step in trace]
        assert literal.accepts(spelled_out) == directly(text, trace)


@given(formulas("a"), formulas("b"), formulas("c"), st.lists(traces, min_size=5, max_size=5))
def test_a_product_of_parts_is_minimal(p, q, r, some_traces):
    product, whole = bddabs.ltlf(f"{p} & {q} & {r}"), bddabs.ltlf(f"({p} & {q} & {r}) | false")
    assert product.states == whole.states
    assert all(product.accepts(trace) == whole.accepts(trace) for trace in some_traces)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("F[1,2] a", "X a | X X a"),
        ("G[1,2] a", "WX a & WX WX a"),
        ("GF a && !b || c", "((G (F a)) & (~b)) | c"),
        ("a U b U c & a", "(a U (b U c)) and a"),
        ("a -> b -> c <-> a", "(a -> (b -> c)) <-> a"),
        ("F a U not b", "(F a) U (!b)"),
    ],
)
def test_spelling_and_precedence(short, long):
    letters = [set(c) for n in range(4) for c in itertools.combinations("abc", n)]
    first, second = bddabs.ltlf(short), bddabs.ltlf(long)
    every_trace = (trace for n in (1, 2, 3) for trace in itertools.product(letters, repeat=n))
    assert all(first.accepts(trace) == second.accepts(trace) for trace in every_trace)


def test_case_13_finite_traces():
    nothing = bddabs.ltlf("G(F a & F !a)")
    assert (nothing.states, nothing.accepting.any()) == (1, False)
    assert [bddabs.ltlf(text).accepts([{"a"}]) for text in ("X a", "WX a")] == [False, True]


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (" U ".join(f"a{k}" for k in range(20)), 21),
        ("".join(f"F(a{k} & " for k in range(20)) + "true" + ")" * 20, 21),
        ("G(a -> F[0,20] b)", 23),
        (" & ".join(f"F a{k}" for k in range(12)), 4096),
        ("(" * 50_000 + "a" + ")" * 50_000, 3),
    ],
    ids=["until", "sequence", "response", "eventualities", "brackets"],
)
def test_large_formulas(text, states):
    assert bddabs.ltlf(text).states == states


@pytest.mark.parametrize(
    "text",
    ["X " * 50_000 + "a", "F[0, 1e9] a", " & ".join(f"F a{k}" for k in range(40))],
    ids=["deep", "long", "wide"],
)
def test_oversized_formulas_are_refused(text):
    with pytest.raises(bddabs.LimitError):
        bddabs.ltlf(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a U", "1:4: unexpected end"),
        ("f a", "in capitals"),
        ("a & F", "needs a formula"),
        ("F[3,1] a", "lower first"),
        ("F (x > 1)", "region NAME"),
        ("", "unexpected"),
    ],
)
def test_errors_name_the_place(text, message):
    with pytest.raises(bddabs.SpecError, match=message):
        bddabs.ltlf(text)


def test_a_long_route_over_a_few_regions():
    route = [f"r{k * 7 % 16}" for k in range(100)]
    automaton = bddabs.ltlf("".join(f"F ({stop} & " for stop in route) + "true" + ")" * 100)
    trace = [{stop} for stop in route]
    assert (automaton.states, automaton.accepts(trace)) == (101, True)
    assert not any(automaton.accepts(trace[:k] + trace[k + 1 :]) for k in range(100))


def test_untied_atoms_give_the_same_automaton(monkeypatch):
    texts = ["F (a & F (b & F a))", "G (a -> X (b U a)) & F (b & X X a)", "(a U b) <-> X (b R a)"]
    traces = list(itertools.product([set(), {"a"}, {"b"}, {"a", "b"}], repeat=4))

    def languages():
        return [(a.states, [*map(a.accepts, traces)]) for a in map(bddabs.ltlf, texts)]

    expected = languages()
    monkeypatch.setattr("bddabs.logic.ltlf._MOST_AWAITED", -1)
    assert languages() == expected
