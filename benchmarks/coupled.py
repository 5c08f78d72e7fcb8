"""The coupled plants of `specs/`, warm and after an edit of their equations, and three others.

With --old, the cart-pole also runs on that checkout. With --hj, that Python runs hj_reachability.
"""

import argparse
import re
import tempfile
from pathlib import Path

from timing import SPECS, median, synth, timed

NAMES = (
    "cart-pole",
    "swing-up",
    "trailer",
    "cart-pole-v1",
    "quadrotor",
    "quadrotor-recovery",
    "ring-map",
    "ring-ode",
    "compressor",
)
EDITED = ("vessel", "vessel-sound", "two-tanks", "pendulum", "cart-pole")
OTHERS = {
    "ball and beam": (
        (24, 48),
        """
        state r in [-1, 1] cells {n}
        state v in [-1.5, 1.5] cells {n}
        state a in [-0.3, 0.3] cells {n}
        state w in [-1.5, 1.5] cells {n}
        input u in [-8, 8] levels 9
        plant ode period 0.1 {{ r' = v, v' = 5/7*(r*w^2 - 9.81*sin(a)), a' = w, w' = u }}
        hold 1, 2
        spec stay true
        """,
    ),
    "crane": (
        (32, 64),
        """
        state x in [0, 6] cells {n}
        state v in [-1.5, 1.5] cells {n}
        state a in [-0.3, 0.3] cells {n}
        state w in [-0.8, 0.8] cells {n}
        input u in [-1, 1] levels 7
        plant ode period 0.2 {{ x' = v, v' = u, a' = w, w' = -(9.81*sin(a) + u*cos(a))/2 }}
        hold 1, 2, 4
        spec reach x in [4.5, 5.5] and abs(v) <= 0.3 and abs(a) <= 0.1 and abs(w) <= 0.25
        """,
    ),
    "car with speed": (
        (32, 64),
        """
        state x in [0, 20] cells {n}
        state y in [0, 20] cells {n}
        state h in [-pi, pi] cells {n} periodic
        state v in [-1, 4] cells {n}
        input a in [-1.5, 1.5] levels 5
        input s in [-0.5, 0.5] levels 5
        plant ode period 0.5 {{ x' = v*cos(h), y' = v*sin(h), h' = v*tan(s)/2, v' = a - 0.1*v }}
        region block = x in [8, 12] and y <= 12
        hold 1, 2
        spec reach x in [15, 18] and y in [2, 5] and abs(v) <= 0.8 avoid block
        """,
    ),
}
HJ = """
import hj_reachability as hj, jax.numpy as jnp, numpy as np

class Quadrotor(hj.ControlAndDisturbanceAffineDynamics):
    def open_loop_dynamics(self, state, time):
        return jnp.array([state[1], -0.1 * state[1] - 9.807, state[3], -0.02255 * state[3]])
    def control_jacobian(self, state, time):
        lift = jnp.cos(state[2]) / 2.5
        return jnp.array([[0, 0], [lift, lift], [0, 0], [-1, 1]])
    def disturbance_jacobian(self, state, time):
        return jnp.zeros((4, 1))

thrusts = hj.sets.Box(jnp.zeros(2), jnp.full(2, 18.388))
plant = Quadrotor("min", "max", thrusts, hj.sets.Box(jnp.zeros(1), jnp.zeros(1)))
ends = np.array([[0.5, -8, -np.pi, -10], [9.5, 8, np.pi, 10]])
grid = hj.Grid.from_lattice_parameters_and_boundary_conditions(
    hj.sets.Box(*ends), (25, 25, 30, 25), periodic_dims=2
)
apart = jnp.abs(grid.states - jnp.array([5, 0, 0, 0]))
goal = (apart - jnp.array([2, 1, np.pi / 12, 1])).max(axis=-1)
outside = (apart - jnp.array([4, 6, 9, 8])).max(axis=-1)
settings = hj.SolverSettings.with_accuracy(
    "very_high",
    hamiltonian_postprocessor=lambda h: jnp.minimum(h, 0),
    value_postprocessor=lambda time, values: jnp.maximum(values, outside),
)
values = hj.step(settings, plant, grid, 0.0, goal, -5.0, progress_bar=False)
print(float((values <= 0).sum() / (outside <= 0).sum()))
"""


def line(name, timing):
    report = timing.report
    seconds = report["seconds"]
    stage = max(seconds, key=seconds.get)
    return (
        f"{name:<20}{timing.seconds:6.2f} s {timing.megabytes:5.0f} MB {report['status']} "
        f"{report['winning_cells']:,} of {report['cells']:,} "
        f"({report['winning_cells'] / report['cells']:.1%}) on {report.get('engine')}; "
        f"solve {seconds['solve']:.2f} s, extract {seconds.get('extract', 0):.2f} s, "
        f"most in {stage}"
    )


def specs(folder, old, hj):
    timed(synth(SPECS / "cart-pole.spec"), folder)  # with dcdc, this fills the kernel cache
    timed(synth(SPECS / "dcdc.spec"), folder)
    for name in NAMES:
        ours = timed(synth(SPECS / f"{name}.spec"), folder)
        print(line(name, ours), flush=True)
        if name == "cart-pole" and old:
            spec = Path(folder, "old.spec")
            spec.write_text((SPECS / "cart-pole.spec").read_text().replace("hold 1", ""))
            theirs = timed(["env", f"PYTHONPATH={old.resolve()}", *synth(spec)], folder)
            print(line("  old", theirs), f"ratio {theirs.seconds / ours.seconds:.1f}", flush=True)
        if name == "quadrotor-recovery" and hj:
            theirs = timed([hj, "-c", HJ], folder)
            ratio = f"ratio {theirs.seconds / ours.seconds:.1f}"
            print(f"  hj_reachability {theirs.seconds:.1f} s, {float(theirs.output):.1%}, {ratio}")


def edits(folder):
    """One more term gives the equations another form, and so other machine code."""
    spec = Path(folder, "edited.spec")
    for name in EDITED:
        text = (SPECS / f"{name}.spec").read_text()
        timed(synth(SPECS / f"{name}.spec"), folder)
        spec.write_text(re.sub(r"(?s)(.*\n +(\w+)' *=)", r"\1 1e-9*sin(\2) +", text, count=1))
        first, warm = timed(synth(spec), folder), median(synth(spec), folder, 3)
        ratio = first.seconds / warm.seconds
        print(f"{name:<20}{first.seconds:.2f} s edited, {warm.seconds:.2f} s warm: {ratio:.2f}")


def others(folder):
    spec = Path(folder, "plant.spec")
    for name, (sizes, text) in OTHERS.items():
        for n in sizes:
            spec.write_text(f"{text.format(n=n)}\nabstraction sound")
            print(line(f"{name}, {n}", timed(synth(spec), folder, may_fail=True)), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["specs", "edits", "others"])
    parser.add_argument("--old", type=Path, help="a checkout of an earlier release")
    parser.add_argument("--hj", help="a Python that has hj_reachability")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "specs" in arguments.parts:
            specs(folder, arguments.old, arguments.hj)
        timed(synth(SPECS / "dcdc.spec"), folder)
        timed(synth(SPECS / "vehicle.spec"), folder)
        if "edits" in arguments.parts:
            edits(folder)
        if "others" in arguments.parts:
            others(folder)


if __name__ == "__main__":
    main()
