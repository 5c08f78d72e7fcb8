"""One lookup in C and in Python, and batches, beside a dense NumPy table."""

import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
from timing import SPECS

import bddabs

POINTS = 10**6
DRIVER = """
#include <stdio.h>
#include <time.h>
#include "ctl.h"
static double x[%d][ctl_STATES];
int main(void) {
    double u[ctl_INPUTS] = {0}, sum = 0;
    size_t count = fread(x, sizeof x[0], sizeof x / sizeof x[0], stdin);
    clock_t began = clock();
    for (size_t k = 0; k < count; k++) {
        ctl_state state;
        ctl_reset(&state);
        sum += ctl_step(&state, x[k], u) + u[0];
    }
    printf("%%g %%g", (double)(clock() - began) / CLOCKS_PER_SEC / count, sum);
}
"""


def best(work):
    return min(timeit.repeat(work, number=1, repeat=5))


def measure(name, folder):
    controller = bddabs.synthesize(SPECS / f"{name}.spec").controller
    grid, rng = controller.grid, np.random.default_rng(0)
    table = controller.lookup(grid.centres(np.arange(grid.size)).T).inputs
    cells = rng.choice(np.flatnonzero(~np.isnan(table[:, 0])), POINTS)
    states = np.ascontiguousarray(
        grid.corners(cells).T + grid.widths * rng.random((POINTS, len(grid.axes)))
    )
    low = np.array([axis.low for axis in grid.axes])

    def dense():
        indices = ((states - low) / grid.widths).astype(np.int64)
        return table.take(np.ravel_multi_index(indices.T, grid.shape, mode="clip"), axis=0)

    figures = bddabs.export_controller(controller, "c", Path(folder, "ctl.h"))
    Path(folder, "driver.c").write_text(DRIVER % POINTS)
    subprocess.run(["gcc", "-O2", "driver.c", "-o", "driver"], cwd=folder, check=True)
    in_c = float(
        subprocess.check_output([Path(folder, "driver")], input=states.tobytes()).split()[0]
    )
    run, some = controller.start(), list(states[:20_000])
    single = best(lambda: [run.step(x) for x in some]) / len(some)
    batch, plain = best(lambda: controller.lookup(states)) / POINTS, best(dense) / POINTS
    print(
        f"{name:<10}{figures['table_bytes']:>9,} bytes   C {in_c * 1e9:3.0f} ns   step "
        f"{single * 1e6:4.1f} us   batch {batch * 1e9:3.0f} ns, dense table {plain * 1e9:3.0f} ns, "
        f"ratio {batch / plain:.1f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for spec in ("vessel", "vehicle", "dcdc", "aircraft"):
            measure(spec, scratch)
