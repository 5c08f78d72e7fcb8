import pytest
from helpers import ROOT, problem_of
from hypothesis import given
from hypothesis import strategies as st

import bddabs
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source

GOOD = """\
const gain = 2
state x in [0, 1] cells 10
input u in [-1, 1] levels 3
plant ode period 0.1 {
  x' = gain*u
}
region goal = x >= 0.8
spec reach goal within 5
"""


def meaning(problem):
    regions = [
        problem.requirement.regions[0].predicate,
        problem.unsafe,
        problem.requirement.deadline,
    ]
    return problem.grid, problem.inputs, problem.plant, problem.abstraction, regions


@pytest.mark.parametrize(
    ("old", "new", "place", "message"),
    [
        ("state x", "stat x", "2:1", "did you mean 'state'?"),
        ("input u", "inputs u", "3:1", "did you mean 'input'?"),
        ("cells 10", "cell 10", "2:19", "did you mean 'cells'?"),
        ("cells 10", "cells 10 periodc", "2:28", "did you mean 'periodic'?"),
        (" cells 10", "", "2:18", "unexpected end of the line: expected 'cells'"),
        ("cells 10", "cells 2.5", "2:25", "whole number"),
        ("[0, 1]", "[1, 0]", "2:13", "put the lower end first"),
        ("[0, 1]", "[1, 1]", "2:13", "too small"),
        ("[0, 1]", "[0, u]", "2:16", "'u' is an input, which a constant cannot use"),
        ("levels 3", "levels 1", "3:27", "at least 2"),
        ("gain*u", "gian*u", "5:8", "did you mean 'gain'?"),
        ("gain*u", "sine(u)", "5:8", "did you mean 'sin'?"),
        ("gain*u", "gain(u)", "5:8", "did you mean 'gain*(...)'?"),
        ("gain*u", "atan2(u)", "5:8", "takes 2 arguments"),
        ("gain*u", "u > 0", "5:8", "this is a condition"),
        ("gain*u", "gain − u", "5:13", "did you mean '-'?"),
        ("gain*u", "2 u", "5:10", "expected"),
        ("x' = gain*u", "next x = u", "5:3", "write: x' = ..."),
        ("x' = gain*u", "X' = u", "5:3", "did you mean 'x'?"),
        ("x' = gain*u", "x' = u, x' = 1", "5:11", "already has an equation"),
        ("x' = gain*u", "let v = u", "4:22", "'x' has no equation"),
        ("period 0.1", "period 0", "4:18", "must be positive"),
        ("gain = 2", "gain = 1/0", "1:14", "not a finite number"),
        ("gain = 2", "gain = 2*gain", "1:7", "defined by itself"),
        ("gain = 2", "gain = (2", "2:1", "still open"),
        ("const gain", "const x", "2:7", "already a constant, on line 1"),
        ("const gain", "const pi", "1:7", "built in"),
        ("x >= 0.8", "x", "7:15", "this is a number"),
        ("x >= 0.8", "u > 0", "7:15", "which a region cannot use"),
        ("x >= 0.8", "x > 0 && x < 1", "7:21", "did you mean 'and'?"),
        ("x >= 0.8", "x = 1", "7:17", "did you mean '=='?"),
        ("x >= 0.8", "x in [1, 0]", "7:15", "is empty"),
        ("reach goal", "reach gaol", "8:12", "did you mean 'goal'?"),
        ("within 5", "witin 5", "8:17", "did you mean 'within'?"),
        ("within 5", "within (5", "8:24", "never closed"),
        ("within 5", "\nspec stay goal", "9:1", "there is one on line 8"),
        ("within 5", "\ncertify { rsk = 0.1 }", "9:11", "did you mean 'risk'?"),
        ("within 5", "\nabstraction sampled { mu = 1 }", "9:28", "probability"),
        ("within 5", "\nabstraction sampled { bound = papr }", "9:31", "did you mean 'paper'?"),
        ("spec reach goal within 5", "", "7:23", "no task"),
    ],
)
def test_errors_give_the_place_the_line_and_the_fix(old, new, place, message):
    text = GOOD.replace(old, new)
    with pytest.raises(bddabs.SpecError) as caught:
        problem_of(text)
    first, line, caret = str(caught.value).split("\n")
    number, column = map(int, place.split(":"))
    assert first.startswith(f"test.spec:{place}: ")
    assert message in first
    assert line[4:] == text.split("\n")[number - 1]
    assert caret[4:] == " " * (column - 1) + "^"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "  # a (note\n\n"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: text.replace(" ", "\u00a0").replace("'", "’"),
        lambda text: text.replace("state", "State").replace("within", "WITHIN"),
        lambda text: text.replace("gain*u", "gain\n *u").replace("[0, 1]", "[0,\n 1]"),
        lambda text: text.replace("within 5", "within 0.55 s"),
        lambda text: text.replace("levels 3", "").replace("[-1, 1]", "{1, 0, -1}"),
        lambda text: text.replace("const gain = 2", "") + "const gain = b\nconst b = 2",
        lambda text: text.replace("x' = gain*u", "x' = a; let a = b*u; let b = 2"),
    ],
)
def test_the_way_it_is_typed_or_saved_changes_nothing(change, tmp_path):
    (tmp_path / "a.spec").write_bytes(change(GOOD).encode())
    assert meaning(read_problem(read_source(tmp_path / "a.spec"))) == meaning(problem_of(GOOD))


@pytest.mark.parametrize(
    "name", ["s", "period", "cells", "error", "state", "θ", "int", "__x", "np"]
)
def test_any_word_can_name_a_state(name):
    text = f"state {name} in [0, 1] cells 2\nstate y in [0, 1] cells 2\n"
    text += f"spec stay {name} < 1\n"
    problem = problem_of(text + f"plant ode period 1 {{ y' = 1\n {name}' = {name} }}")
    assert problem.grid.names == (name, "y")


def test_levels_are_the_decimals_that_were_meant():
    problem = problem_of(GOOD.replace("[-1, 1] levels 3", "[-0.9, 0.9] levels 7"))
    assert problem.inputs.axes[0].values == (-0.9, -0.6, -0.3, 0, 0.3, 0.6, 0.9)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cells 10", "cells 1e12"),
        ("levels 3", "levels 1e12"),
        ("within 5", "within 1e300 s"),
        ("period 0.1", "period 0.1 steps 1e9"),
        ("const", "#" * 2_000_000),
    ],
    ids=range(5),
)
def test_limits(old, new):
    with pytest.raises(bddabs.LimitError):
        problem_of(GOOD.replace(old, new))


VESSEL = (ROOT / "specs/vessel.spec").read_text()


@given(st.lists(st.tuples(*[st.integers(130, len(VESSEL))] * 2, st.integers(0, 9)), max_size=40))
def test_damaged_specs_give_our_own_errors(edits):
    for at, source, length in edits:
        try:
            problem = problem_of(
                VESSEL[:at] + VESSEL[source:][: length % 4] + VESSEL[at + length :]
            )
        except bddabs.SpecError as error:
            assert error.place.line >= 1
        except bddabs.LimitError as error:
            assert "the limit is" in str(error)
        else:
            assert problem.grid.size >= 1
