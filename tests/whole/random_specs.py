"""Whole specs, drawn over every statement. Nothing here imports the product."""

import math
import random
from dataclasses import dataclass, field

ENDING = {
    "reach": "reach a",
    "deadline": "reach a within 8 avoid wall",
    "avoid": "reach a avoid wall",
    "until": "ltlf !wall U a",
    "always": "ltlf F a & G !wall",
    "sequence": "ltlf F (a & F b)",
    "later": "ltlf F (b & (!wall U a))",
    "wait": "ltlf F G[0, 3] a",
}
ENDLESS = {"stay": "stay room", "settle": "settle room", "patrol": "patrol a, b"}
ON_MDPS = {
    "machine": "machine { from go to lost when wall; from go to won when a reward 1 }",
    "ltl": "ltl F a & G !wall",
    "recur": "ltl G F a & G F b",
}
TASKS = ENDING | ENDLESS | ON_MDPS
NOISES = {
    "normal": "normal(0, 0.1)",
    "uniform": "uniform(-0.1, 0.1)",
    "choice": "choice(0: 0.9, 0.5: 0.1)",
}
RISK, HORIZON = 0.01, 30


@dataclass
class Spec:
    """x is in [-pi, pi] and y, if there is one, in [0, 1]. Regions are ranges of x."""

    command: str
    task: str
    method: str
    cells: int
    periodic: bool
    error: float
    period: float | None  # None for a map
    sides: dict[str, str]  # in the part of the language that is also Python
    regions: dict[str, tuple[float, float]]
    start: tuple[float, float] | None
    disturbances: list[float]
    noise: str | None
    black_box: bool
    at_samples: bool
    more: list[str] = field(default_factory=list)

    @property
    def endless(self):
        return self.task in (*ENDLESS, "ltl", "recur")

    @property
    def drawn(self):
        return [f"d{k}" for k in range(len(self.disturbances))] + ["w"] * bool(self.noise)

    def text(self):
        options = " periodic" * self.periodic + f" error {self.error}" * bool(self.error)
        lines = [f"state x in [-pi, pi] cells {self.cells}{options}"]
        lines += ["state y in [0, 1] cells 4"] * ("y" in self.sides)
        lines += [f"disturbance d{k} in [-{d}, {d}]" for k, d in enumerate(self.disturbances)]
        lines += [f"region {name} = x in [{a}, {b}]" for name, (a, b) in self.regions.items()]
        if self.noise:
            lines.append(f"noise w ~ {NOISES[self.noise]}")
        if self.start:
            lines.append("start x in [{}, {}]".format(*self.start))
        if self.at_samples:
            lines.append("check at samples")
        risk = "" if self.noise and self.cells % 2 else f"risk = {RISK}, "
        lines.append(f"certify {{ {risk}horizon = {HORIZON} }}")
        lines += [self._plant(), f"abstraction {self.method}", f"spec {TASKS[self.task]}"]
        return "\n".join(lines + self.more)

    def _plant(self):
        if self.black_box:
            return 'plant python "sim.py:step" batched'
        if self.period:
            rates = ", ".join(f"{name}' = {side}" for name, side in self.sides.items())
            return f"plant ode period {self.period} {{ {rates} }}"
        sides = ", ".join(f"next {name} = {side}" for name, side in self.sides.items())
        return f"plant map {{ {sides} }}"

    def module(self):
        return "\n".join(
            [
                "from numpy import array, sin",
                f"def step(states, inputs{', drawn' * bool(self.drawn)}):",
                f"    [{', '.join(self.sides)}], [u] = states.T, inputs.T",
                f"    [{', '.join(self.drawn)}] = drawn.T" * bool(self.drawn),
                f"    return array([{', '.join(self.sides.values())}]).T",
            ]
        )


def random_spec(seed):
    rng = random.Random(seed)

    def chance(probability):
        return rng.random() < probability

    def around(centre, least, most):
        radius = rng.uniform(least, most)
        return round(centre - radius, 2), round(centre + radius, 2)

    command = rng.choice(["synth"] * 5 + ["check", "learn", "verify"])
    noise = rng.choice(list(NOISES)) if chance(0.15 if command == "synth" else 0.5) else None
    by_game = command == "synth" and not noise
    tasks = [*ENDING, "until", "later", "avoid", *ENDLESS, *ENDLESS]
    tasks += [] if by_game else list(ON_MDPS)
    period = rng.choice([None, None, 0.5, 1.5])
    black_box = not period and chance(0.25)
    periodic = chance(0.5)
    error = rng.choice([0, 0.1, 0.1] if periodic else [0, 0, 0.03])
    disturbances = [rng.choice([0.02, 0.1, 0.36])] * rng.choice([0, 0, 0, 1, 3])

    leak = rng.choice([0, 0.2, 0.3])
    side = f"u - {leak}*{'sin(x)' if period else 'x'}"
    side += "".join(f" + d{k}" for k in range(len(disturbances))) + " + w" * bool(noise)
    sides = {"x": side if period else f"x + {side}"}
    if chance(0.4):  # a battery that slowly runs down, or a lag that acts on x
        rate = rng.choice(["-0.00002", "0.3*(0.5 + 0.1*sin(x) - y)"])
        sides = {"x": sides["x"] + " + 0.1*(y - 0.5)", "y": rate if period else f"y + {rate}"}

    method, at_samples = "sampled { samples = 400 }", bool(period) and chance(0.15)
    if by_game and black_box:
        method = rng.choice(["sampled", "sampled { lazy = false }"])
    elif by_game:
        method = rng.choice(["sampled", "sampled { factored = true }", "sound", "sound"])
        if len(sides) == 1 and period and chance(0.2):
            pushes = "".join(f" + radius.d{k}" for k in range(len(disturbances)))
            method, at_samples = f"growth {{ radius.x' = {leak}*radius.x{pushes} }}", True
    elif not noise:
        method = "sampled"

    sign = rng.choice([-1, 1])
    regions = {
        "a": around(sign * rng.uniform(0, 1), 0.5, 0.8),
        "b": around(-sign * rng.uniform(1, 1.8), 0.5, 0.7),
        "wall": around(rng.choice([-1, 1]) * rng.uniform(1.9, 2.5), 0.05, 0.3),
        "room": around(rng.uniform(-0.5, 0.5), 0.8, 1.8),
    }
    if periodic and not period:  # where a state beside the seam goes
        regions["wall"] = around(rng.choice([-1, 1]) * (1 - leak) * math.pi, 0.2, 0.4)
    start = None
    if noise or chance(0.3):
        start = around(rng.choice([-2.85, -0.1, 0.2, 1.5, 2.85]), 0.05, 0.15)
    strength = rng.choice([0.2, 0.2, 1]) if not period and leak else 1
    more = [
        f"const strength = {strength}",
        "input u in " + rng.choice(["[-strength, strength] levels 5", "{-strength, 0, strength}"]),
    ]
    if by_game and chance(0.2):
        more.append("cost abs(u) + abs(u - last.u)")
    return Spec(
        command=command,
        task=rng.choice(tasks),
        method=method,
        cells=rng.randint(20, 40),
        periodic=periodic,
        error=error,
        period=period,
        sides=sides,
        regions=regions,
        start=start,
        disturbances=disturbances,
        noise=noise,
        black_box=black_box,
        at_samples=at_samples,
        more=more,
    )


def wrapped(x):
    return (x + math.pi) % (2 * math.pi) - math.pi


def random_game(seed):
    """One that `synth` solves without noise, with some holds."""
    specs = (random_spec(1000 * seed + k) for k in range(1000))
    spec = next(spec for spec in specs if spec.command == "synth" and not spec.noise)
    spec.more.append("hold " + random.Random(seed).choice(["1, 2, 4", "1, 3", "2, 3", "2", "1, 6"]))
    if spec.period and seed % 2:  # so short that only a hold leaves a cell
        spec.period = 0.1
    return spec
