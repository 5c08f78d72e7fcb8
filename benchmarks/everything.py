"""Every command and public function, on a small input and on one ten times larger."""

import sys
import tempfile
from pathlib import Path

from timing import timed

PLANE = """
state x in [0, 10] cells {n}
state y in [0, 10] cells {n}
input u in [-1, 1] levels 3
input v in [-1, 1] levels 3
region goal = x >= 9 and y >= 9
region home = x <= 1 and y <= 1
region wall = (x - 5)^2 + (y - 5)^2 <= 4
"""
ODE = "plant ode period 0.4 { x' = u + 0.2*sin(y), y' = v + 0.2*cos(x) }\n"
WORLD = """
state x in 0..{n}
state y in 0..{n}
input u in {{-1, 0, 1}}
input v in {{-1, 0, 1}}
noise w ~ choice(-1: 0.1, 0: 0.8, 1: 0.1)
plant map {{ next x = clip(x + u + w, 0, {n}), next y = clip(y + v, 0, {n}) }}
region goal = x == {n} and y == {n}
region trap = sin(x*y + 3*x + 1) > 0.95
start x == 0 and y == 0
certify {{ horizon = 1000 }}
spec ltl !trap U goal
"""
REACH = "spec reach goal avoid wall\n"
LOAD = "import bddabs, numpy as np; c = bddabs.load_controller('reach.ctl'); "
POINTS = "np.random.default_rng(0).uniform(0, 10, ({}, 2))"

# Commands; then Python, for the functions that no command covers. {k} is 1 or 10.
CASES = {
    "init": "init new{k} --plant ode",
    "estimate": "estimate reach.spec",
    "synth": "synth reach.spec",
    "synth, sound": "synth sound.spec",
    "synth, ltlf": "synth mission.spec",
    "synth, patrol": "synth patrol.spec",
    "synth, Python plant": "synth python.spec",
    "synth, noise": "synth noise.spec",
    "explain": "explain late.spec",
    "info": "info reach.ctl",
    "lookup": "lookup reach.ctl 1,1",
    "simulate": "simulate reach.ctl --from 1,1",
    **{
        f"export {to}": f"export reach.ctl --to {to}"
        for to in ("c", "python", "csv", "dtcontrol", "dddmp", "dot")
    },
    "plot": "plot reach.ctl --from 1,1",
    "report": "report reach.ctl",
    "check": "check world.spec --write-drn world.drn",
    "check, policy": "check world.spec -o world.ctl",
    "check, DRN": "check world.drn --ltlf goal",
    "learn": "learn world.spec --steps {k}e7 -o learned.ctl",
    "verify": "verify reach.spec --policy reach.ctl",
    "wins": f"{LOAD}c.wins({POINTS.format('{k} * 10**6')})",
    "lookup, batch": f"{LOAD}c.lookup({POINTS.format('{k} * 10**6')})",
    "step": f"{LOAD}r = c.start(); [r.step([1, 1]) for _ in range({{k}} * 10**5)]",
    "allowed": f"{LOAD}[c.allowed(x) for x in {POINTS.format('{k} * 10**3')}]",
    "to_dd": f"{LOAD}c.to_dd()",
    "ltlf": "import bddabs; bddabs.ltlf(f'G (a -> F[0, {{30 * {k}}}] b) & F c')",
    "write_hoa": "import bddabs; bddabs.write_hoa(f'G (a -> F[0, {{3 * {k}}}] b)', 'a.hoa')",
}


def write_specs(folder, scale):
    n = round(100 * scale**0.5)
    plane = PLANE.format(n=n)
    texts = {
        "reach": plane + ODE + REACH,
        "sound": plane + ODE + REACH + "abstraction sound",
        "mission": plane + ODE + "spec ltlf F (goal & F home) avoid wall",
        "patrol": plane + ODE + "spec patrol goal, home avoid wall",
        "python": f'{plane}plant python "sim.py:step" batched\n{REACH}',
        "noise": plane + ODE.replace("= u", "= w + u") + REACH + "noise w ~ normal(0, 0.1)",
        "late": plane + ODE + "start home\nspec reach goal within 5 avoid wall",
        "world": WORLD.format(n=n),
    }
    for name, text in texts.items():
        Path(folder, f"{name}.spec").write_text(text)
    Path(folder, "sim.py").write_text("def step(x, u):\n    return x + 0.43 * u\n")


def main():
    wanted = [name for name in CASES if not sys.argv[1:] or name in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        timings = {}
        for k in (1, 1, 10):  # the first pass fills the kernel cache
            write_specs(folder, k)
            Path(folder, f"new{k}.spec").unlink(missing_ok=True)
            for name in wanted:
                text = CASES[name].format(k=k)
                words = (
                    ["-c", text] if text.startswith("import") else ["-m", "bddabs", *text.split()]
                )
                timings[name, k] = timed(
                    [sys.executable, *words], folder, may_fail=name in ("explain", "learn")
                )
    print(f"| | Small: s | MB | Ten times: s | MB |\n{'|---' * 5}|")
    for name in wanted:
        figures = (
            f"{t.seconds:.2f} | {t.megabytes:.0f}" for t in (timings[name, 1], timings[name, 10])
        )
        print(f"| {name} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
