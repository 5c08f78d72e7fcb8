"""What bddabs adds to a black box's own time, how it scales over jobs, and how it reads a log."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas
from timing import SPECS, median, synth, timed

EXAMPLES = SPECS.parent / "examples"
SLOW_PLANT = """
import math

def step(x, u):
    for k in range(6000):  # about a quarter of a millisecond of work
        math.sin(k)
    return x + 0.33 * u
"""
PLANE = """
state x in [0, 3] cells {cells}
state y in [0, 3] cells {cells}
input u in {{-1, 0, 1}}
input v in {{-1, 0, 1}}
spec reach x >= 2.2 avoid x in [1.3, 1.7] and y < 1.5
plant {plant}
"""
LOG_ROWS = 10**7


def overhead(folder):
    sys.path.insert(0, str(EXAMPLES))
    from vessel import step

    rng = np.random.default_rng(0)
    arguments = list(zip(rng.random((10**5, 3)), rng.random((10**5, 3))))
    began = time.perf_counter()
    for x, u in arguments:
        step(x, u)
    each = (time.perf_counter() - began) / len(arguments)
    timing = median(synth(EXAMPLES / "vessel.spec", "--jobs", "1"), folder, 3)
    default = timed(synth(EXAMPLES / "vessel.spec"), folder)
    report = timing.report
    own = each * (report["plant_calls"] + report["certificate"]["plant_calls"])
    print(
        f"vessel as a function: {report['plant_calls']:.3g} calls, {timing.seconds:.1f} s, "
        f"of which {own:.1f} s in the function; overhead {timing.seconds / own - 1:.2f} of that; "
        f"{report['winning_cells'] / report['cells']:.1%} {report['status']}; "
        f"{default.seconds:.1f} s with the default jobs"
    )


def jobs(folder):
    Path(folder, "slow.py").write_text(SLOW_PLANT)
    spec = Path(folder, "slow.spec")
    spec.write_text(PLANE.format(cells=15, plant='python "slow.py:step"\ncertify { risk = 0.01 }'))
    one, two = (timed(synth(spec, "--jobs", count), folder).seconds for count in "12")
    print(f"slow plant: {one:.1f} s with one job, {two:.1f} s with two; ratio {one / two:.2f}")


def log(folder):
    rng, path = np.random.default_rng(0), Path(folder, "runs.csv")
    x, u = rng.uniform(0, 3, (10**6, 2)), rng.integers(-1, 2, (10**6, 2))
    text = (
        pandas.DataFrame(np.hstack([x, u, x + 0.33 * u])).round(5).to_csv(header=False, index=False)
    )
    with path.open("w") as stream:
        stream.writelines(["x,y,u,v,x',y'\n", *[text] * (LOG_ROWS // len(x))])
    del x, u, text
    spec = Path(folder, "log.spec")
    spec.write_text(PLANE.format(cells=40, plant='log "runs.csv"'))
    read = "import pandas\nfor _ in pandas.read_csv('runs.csv', chunksize=2**16): pass"
    alone, ours = median([sys.executable, "-c", read], folder, 3), median(synth(spec), folder, 3)
    print(
        f"log of {LOG_ROWS:.0e} rows: {ours.seconds:.1f} s and {ours.megabytes:.0f} MB; pandas "
        f"alone {alone.seconds:.1f} s; ratio {ours.seconds / alone.seconds:.2f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (overhead, jobs, log):
            part(scratch)
