"""`bddabs synth` on the vessel, beside the paper's Algorithm 1 in plain vectorised NumPy."""

import itertools
import math
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import SPECS, median, synth, timed

CELLS, POINTS, MEASURED_PAIRS = 15, 23_655, 400
LOW = np.array([[0], [0], [-math.pi]])
WIDTH = np.array([[10], [6.5], [math.tau]]) / CELLS
INPUTS = list(
    itertools.product(*(np.linspace(*ends, 4) for ends in [(0, 0.18), (-0.05, 0.05), (-0.1, 0.1)]))
)


def successors(rng, cell, surge, sway, yaw):
    x, y, heading = LOW + WIDTH * (cell + rng.random((3, POINTS)))
    turned = heading + 5 * yaw
    sine, cosine = np.sin(turned) - np.sin(heading), np.cos(turned) - np.cos(heading)
    end = [
        x + (surge * sine + sway * cosine) / yaw,
        y + (sway * sine - surge * cosine) / yaw,
        turned,
    ]
    i, j, k = np.floor((end - LOW) / WIDTH).astype(int)
    inside = (i >= 0) & (i < CELLS) & (j >= 0) & (j < CELLS)
    return np.unique(np.where(inside, (i * CELLS + j) * CELLS + k % CELLS, -1))


def baseline():
    """Seconds for the abstraction alone, scaled up from a few hundred pairs."""
    rng = np.random.default_rng(0)
    began = time.perf_counter()
    for _ in range(MEASURED_PAIRS):
        successors(rng, rng.integers(CELLS, size=(3, 1)), *INPUTS[rng.integers(len(INPUTS))])
    return (time.perf_counter() - began) / MEASURED_PAIRS * CELLS**3 * len(INPUTS)


def main():
    reference = baseline()
    print(f"{'NumPy baseline':<32}{reference:8.1f} s")

    def show(name, timing):
        report = timing.report
        print(
            f"{name:<32}{timing.seconds:8.2f} s {timing.megabytes:5.0f} MB "
            f"{reference / timing.seconds:5.0f} times faster {report['plant_calls']:9.3g} points "
            f"{report['winning_cells'] / report['cells']:6.1%} {report['status']}"
        )

    with tempfile.TemporaryDirectory() as folder:
        vessel, paper = SPECS / "vessel.spec", Path(folder, "paper.spec")
        text = vessel.read_text().replace("mu = 0.1", "mu = 0.1, bound = paper")
        paper.write_text(text + "check at samples\n")
        show("default, empty kernel cache", timed(synth(vessel), folder))
        show("default", median(synth(vessel), folder, 5))
        show("default, --jobs 1", median(synth(vessel, "--jobs", "1"), folder, 3))
        show("default, --engine dd", median(synth(vessel, "--engine", "dd"), folder, 3))
        show("bound = paper, check at samples", median(synth(paper), folder, 3))


if __name__ == "__main__":
    main()
