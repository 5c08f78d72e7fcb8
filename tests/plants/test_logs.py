"""Controllers from logged data."""

import io
from pathlib import Path

import numpy as np
import pytest

import bddabs

SPEC = """
state x in [0, 2] cells 10
state y in [0, 2] cells 10
input u in [-1, 1] levels 4
input v in {-1, 1}
plant log "runs.csv"
spec reach x >= 1.4 avoid x in [0.8, 1.2] and y < 0.8
"""
EQUATIONS = "plant map { next x = x + 0.3*u, next y = y + 0.25*v - 0.05*x }"


def walks(episodes=12_000, length=6):
    """Rows of episode, time, x, y, u, v, and the next x and y."""
    rng, rows = np.random.default_rng(0), []
    x = rng.uniform(0, 2, (2, episodes)).round(4)
    for t in range(length):
        u = np.array([rng.choice(np.linspace(-1, 1, 4), episodes), rng.choice([-1, 1], episodes)])
        after = (x + np.array([0.3 * u[0], 0.25 * u[1] - 0.05 * x[0]])).round(4)
        rows.append([np.arange(episodes), np.full(episodes, t / 10), *x, *u.round(3), *after])
        x = after
    return np.transpose(rows, (2, 0, 1)).reshape(-1, 8)


ROWS = walks()


def csv(header, rows):
    text = io.StringIO()
    np.savetxt(text, rows, "%.6g", ",", header=header, comments="")
    return text.getvalue()


STEPS = csv("x,y,u,v,x',y'", ROWS[:, 2:])
# The steps that trajectories show: all but each episode's last row.
INNER = csv("x,y,u,v,x',y'", ROWS[ROWS[:, 1] < 0.45, 2:])


@pytest.fixture
def outcome(solve):
    def outcome(text, spec=SPEC):
        Path("runs.csv").write_bytes(text.encode())
        result = solve(spec)
        return result.report["transitions"], result.controller.diagram.low.tolist()

    return outcome


def test_a_controller_from_a_log_works_on_the_plant_that_made_it(write, cli):
    write(STEPS, "runs.csv")
    status, out, _ = cli("synth", write(SPEC))
    assert (status, out.startswith("empirical"), "no probability is claimed" in out) == (
        0,
        True,
        True,
    )
    assert "confidence" not in out
    assert "cannot be simulated" in cli("simulate", "problem.ctl", "--from", "1,1")[2]
    controller = bddabs.load_controller("problem.ctl")
    plant = write(SPEC.replace('plant log "runs.csv"', EQUATIONS), "true.spec")
    starts = np.random.default_rng(1).uniform(0, [1.4, 2], (150, 2))
    starts = starts[controller.wins(starts)]
    assert len(starts) > 100
    assert sum(not bddabs.simulate(controller, x, spec=plant).succeeded for x in starts) <= 1


@pytest.mark.parametrize(
    "change",
    [
        lambda t: "\ufeff" + t.replace("\n", "\r\n"),
        lambda t: t.replace(",", ";").replace(".", ","),
        lambda t: t.replace(",", "\t"),
        lambda t: t.replace(",", "  "),
        lambda t: "Harbour trials, day 2\n\n" + t.replace("\n", "\n\n,,,,,\n", 50),
        lambda t: t.replace("x,y,u,v,x',y'", '# "X (m)", Y [m], U, V, next_x, Y next'),
        lambda t: t.replace("\n", ",\n"),
        lambda t: t.replace("-", "−").replace("\n", "\nm,m,1/s,-,m,m\n", 1),
        lambda t: (
            t[:5000].rpartition("\n")[0] + "\nx,y,u,v,x',y'\n" + t[t[:5000].rindex("\n") + 1 :]
        ),
    ],
)
def test_the_way_it_is_saved_changes_nothing(outcome, change):
    assert outcome(change(STEPS)) == outcome(STEPS)


def test_trajectories_are_cut_at_episodes_or_where_time_jumps(outcome):
    expected = outcome(INNER)
    assert outcome(csv("episode,x,y,u,v", ROWS[:, [0, 2, 3, 4, 5]])) == expected
    assert outcome(csv("t,x,y,u,v", ROWS[:, 1:6])) == expected
    named = csv("Flight,east,y,u,v", ROWS[:, [0, 2, 3, 4, 5]]).replace("\n", "\nf")[:-1]
    aliases = '.csv" { x = "east", episode = "flight" }'
    assert outcome(named, SPEC.replace('.csv"', aliases)) == expected


@pytest.mark.parametrize(
    "arrays",
    [
        dict(zip(["x", "y", "u", "v", "x_next", "y_next"], ROWS[:, 2:].T)),
        {"x": ROWS[:, 2:4], "u": ROWS[:, 4:6], "x_next": np.asfortranarray(ROWS[:, 6:])},
    ],
)
def test_npz(outcome, arrays):
    np.savez_compressed("runs.npz", **arrays)
    assert outcome("", SPEC.replace(".csv", ".npz")) == outcome(STEPS)


def test_thin_pairs_are_forbidden_and_named(write, solve):
    here = (abs(ROWS[:, 2] - 1.3) <= 0.1001) & (abs(ROWS[:, 3] - 1.1) <= 0.1001)
    write(csv("x,y,u,v,x',y'", np.vstack([ROWS[~here], ROWS[here][:40]])[:, 2:]), "runs.csv")
    result = solve(SPEC)
    assert not result.controller.wins([[1.3, 1.1]])[0]
    assert result.report["coverage"]["lacking_pairs"] >= 8
    assert any(
        "(x = 1.3, y = 1.1) under (u = 1" in p for p in result.report["coverage"]["record_next"]
    )
    assert solve(SPEC + "abstraction sampled { rows = 1 }").controller.wins([[1.3, 1.1]])[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y,u,v\n", "no usable step"),
        ("x,y,u,vv\n1,1,1,1\n", "no column for v; did you mean 'vv'"),
        ("x,y,u,v,x'\n1,1,1,1,1\n", "no column for y'"),
        ("x,x,y,u,v\n1,1,1,1,1\n", "columns 1 and 2 both fit 'x'"),
        ("Title\nx,y,u,v\n1,1,1,1\n\n1,oops,1,1\n", "line 5 has 'oops' for y"),
        ("x,y,u,v\n1,1,1,1\n1,5,1,1,1\n", "line 3 has more values"),
        ("x,y,u,v\n1,1,0.7,1\n1,1,0.7,1\n", "1 have an input that is none of the spec's levels"),
    ],
)
def test_a_bad_log_is_named(outcome, text, message):
    with pytest.raises(bddabs.FileError, match=message):
        outcome(text)


CLOCKS = {
    "time": lambda s: f"2024-02-28T23:59:{s:02}Z",
    "Timestamp": lambda s: f"2024-02-28 23:59:{s:02}.500",
    "time_s": str,
    "tout": str,
    "t": lambda s: f"00:00:{s:02}",
    "elapsed": lambda s: f"{s} sec",
    "Time": lambda s: f"0 days 00:00:{s:02}",
}


FEW = ROWS[:3000]
TRUSTING = SPEC + "abstraction sampled { rows = 1 }"
FEW_INNER = csv("x,y,u,v,x',y'", FEW[FEW[:, 1] < 0.45, 2:])


def timed(title, clock, rows=FEW):
    lines = (f"{clock(round(50 * t))},{x},{y},{u},{v}\n" for t, x, y, u, v in rows[:, 1:6].tolist())
    return f"{title},x,y,u,v\n" + "".join(lines)


@pytest.mark.parametrize("title", CLOCKS)
def test_time_as_loggers_write_it(outcome, title):
    assert outcome(timed(title, CLOCKS[title]) + "End of log\n", TRUSTING) == outcome(
        FEW_INNER, TRUSTING
    )


@pytest.mark.parametrize("parting", ["\n", "x,y,u,v\n"])
def test_runs_that_only_a_line_parts(outcome, parting):
    header, *lines = csv("x,y,u,v", FEW[:, 2:6]).splitlines(keepends=True)
    runs = ("".join(lines[k : k + 6]) for k in range(0, len(lines), 6))
    assert outcome(header + parting.join(runs), TRUSTING) == outcome(FEW_INNER, TRUSTING)


def test_a_time_that_cannot_be_followed_is_refused(outcome, cli):
    with pytest.raises(bddabs.BddabsError, match="newest rows first, by its column 'time'"):
        outcome(timed("time", CLOCKS["time"], FEW[::-1]))
    with pytest.raises(bddabs.BddabsError, match=r"line 2 has '1/2/24 0:0' for time.*ISO date"):
        outcome(timed("time", "1/2/24 0:{}".format))
    outcome(timed("% tout", str), TRUSTING)
    assert (
        "The time is the column 'tout'. No column gives the episode."
        in cli("synth", "problem.spec")[1]
    )


def test_runs_interleaved_by_time(outcome):
    by_time = ROWS[np.argsort(ROWS[:, 1], kind="stable"), :6]
    assert outcome(csv("run,t,x,y,u,v", by_time)) == outcome(INNER)
    with pytest.raises(bddabs.FileError, match="interleaved, it needs a column for the time"):
        outcome(csv("run,other,x,y,u,v", by_time))


def test_quoted_decimal_commas_and_the_row_names_of_r(outcome):
    header, *rows = STEPS.splitlines()
    quoted = ('"' + row.replace(",", '","').replace(".", ",") + '"' for row in rows)
    expected = outcome(STEPS)
    assert outcome("\n".join([header, *quoted])) == expected
    for name, separator in (('"{}"', " "), ("{}", "\t")):
        named = (f"{name.format(k)},{row}" for k, row in enumerate(rows, 1))
        assert outcome("\n".join([header, *named]).replace(",", separator)) == expected
    for table in ('x,y,u,v\n"1,250",1,1,1', "x;y;u;v\n1.250;0,5;1;1"):
        with pytest.raises(bddabs.FileError, match="decimals or thousands"):
            outcome(table)


def test_a_log_from_windows(outcome, solve):
    expected = outcome(STEPS)
    text = STEPS.replace("\n", ",20 °C\n").replace("x,", "x (°),", 1)
    Path("runs.csv").write_bytes(text.encode("cp1252"))
    assert solve(SPEC).report["transitions"] == expected[0]
    Path("runs.csv").write_bytes(text.encode("utf-16"))
    with pytest.raises(bddabs.FileError, match="not UTF-8"):
        solve(SPEC)
