"""Steps a second beside LCRL, on its small slippery grid with four goals in order.

Needs `pip install lcrl`. Both times are for the training alone.
"""

import contextlib
import io
import random
import tempfile
import time
from pathlib import Path

import bddabs

SPEC = """
state r in 0..11
state c in 0..9
input a in {0, 1, 2, 3, 4}
noise w ~ choice(-1: 0.95, 0: 0.01, 1: 0.01, 2: 0.01, 3: 0.01, 4: 0.01)
plant map {
  let m = if w < 0 then a else w
  next r = clip(r + (if m == 3 then 1 else if m == 1 then -1 else 0), 0, 11)
  next c = clip(c + (if m == 0 then 1 else if m == 2 then -1 else 0), 0, 9)
}
region g1 = r in [5, 6] and c >= 8
region g2 = r in [8, 9] and c >= 8
region g3 = r in [7, 8] and c in [4, 5]
region g4 = r in [8, 9] and c <= 1
start r == 2 and c == 0
spec ltl F (g1 & XF (g2 & XF (g3 & XF g4)))
"""


def lcrl_rate():
    from lcrl.automata.slp_hard import slp_hard
    from lcrl.core.lcrl_core import LCRL
    from lcrl.environments.slp_sml import slp_sml

    random.seed(0)
    steps, step = [], slp_sml.step
    slp_sml.step = lambda action: steps.append(action) or step(action)
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        LCRL(slp_sml, slp_hard).train_ql(300, 1000)
    return len(steps) / (time.perf_counter() - began)


def main():
    theirs = lcrl_rate()
    print(f"LCRL        {theirs:12,.0f} steps a second")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "grid.spec").write_text(SPEC)
        for method in ("q", "crm"):
            report = bddabs.learn(Path(folder, "grid.spec"), method=method).report
            ours = report["plant_calls"] / report["seconds"]["learn"]
            print(
                f"bddabs {method:<4} {ours:12,.0f} steps a second, ratio {ours / theirs:.0f}; "
                f"{report['certificate']['failures']} failed runs"
            )


if __name__ == "__main__":
    main()
