"""Build a controller for the tanks, store it, and use it in a loop of your own."""

import tempfile
from pathlib import Path

import numpy as np
import tank

import bddabs

result = bddabs.synthesize(Path(__file__).with_name("tank.spec"), seed=0)
print(f"{result.status}: a run fails with probability at most {result.certificate.risk:.2g}")

with tempfile.TemporaryDirectory() as folder:
    result.controller.save(Path(folder, "tank.ctl"))
    controller = bddabs.load_controller(Path(folder, "tank.ctl"))

x = np.array([0.1, 0.05])
run = controller.start()
while (u := run.step(x)) is not None:
    print(f"levels {x.round(3)}, pump {u[0]:.2f}")
    x = tank.step(x[None], u[None])[0]
print(f"done at {x.round(3)}")
assert 0.5 <= x[1] <= 0.7
