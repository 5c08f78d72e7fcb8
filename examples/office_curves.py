"""Draw counterfactual experience against plain Q-learning in the Office world, over 20 seeds."""

import sys
from pathlib import Path

import bddabs

SPEC = Path(__file__).parent.parent / "specs/office-both.spec"
seeds = range(int(sys.argv[1]) if sys.argv[1:] else 20)
curves = {
    method: [
        bddabs.learn(SPEC, method=method, steps=150_000, seed=k).report["curve"] for k in seeds
    ]
    for method in ("crm", "q")
}
bddabs.plot_curves(curves, "office.png")
