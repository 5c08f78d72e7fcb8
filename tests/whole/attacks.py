"""A simulator and a judge for random specs. Nothing here imports the product."""

import math
from typing import NamedTuple

import numpy as np
from random_specs import wrapped

ACT, DONE = 0, 1
SUBSTEPS, SLACK = 4, 1e-4  # the slack is for this integrator's own error
ever = np.logical_or.accumulate


class Attack(NamedTuple):
    corners: bool = False
    held: bool = False  # disturbances
    worst_readings: bool = False


class Runs(NamedTuple):
    """Arrays of (steps + 1, runs). The path that led to a sample spans `low` to `high`."""

    x: np.ndarray
    low: np.ndarray
    high: np.ndarray
    broken: np.ndarray  # out of the domain, or left with no input
    done: np.ndarray


def ends(rng, shape):
    return rng.choice([-1.0, 1.0], shape)


def first_states(spec, claims, attack, rng, count):
    """True states, and what the sensor reads. `claims` says which readings are winning."""
    size = 40 * count

    def inside(cells):
        if attack.corners:
            return (rng.integers(cells, size=size) + 0.5 + 0.499999 * ends(rng, size)) / cells
        return rng.random(size)

    states = np.array([(2 * inside(spec.cells) - 1) * math.pi, inside(4)][: len(spec.sides)])
    errors = np.zeros_like(states)
    errors[0] = spec.error * (ends(rng, size) if attack.corners else rng.uniform(-1, 1, size))
    if spec.start:
        states[0] = np.interp(inside(1), [0, 1], spec.start)
        true, read = states, states + errors
    else:
        true, read = states + errors, states
    if spec.periodic:
        true[0], read[0] = wrapped(true[0]), wrapped(read[0])
    kept = abs(true[0]) <= math.pi
    if not spec.start:
        kept &= claims(read.T)
    return true[:, kept][:, :count], read[:, kept][:, :count]


def one_period(spec, states, u, drawn):
    """The next states, and the least and greatest x on the way."""
    code = compile(f"[{', '.join(spec.sides.values())}]", "sides", "eval")
    known = {"sin": np.sin, "u": u, **dict(zip(spec.drawn, drawn))}

    def f(states):
        return np.array(np.broadcast_arrays(*eval(code, known | dict(zip(spec.sides, states)))))

    path = [states if spec.period else f(states)]
    for _ in range(SUBSTEPS if spec.period else 0):
        x, h = path[-1], spec.period / SUBSTEPS
        a = f(x)
        b = f(x + h / 2 * a)
        c = f(x + h / 2 * b)
        path.append(x + h / 6 * (a + 2 * b + 2 * c + f(x + h * c)))
    seen = np.array(path[-1:] if spec.at_samples else path)[:, 0]
    after = path[-1].copy()
    if spec.periodic:
        after[0] = wrapped(after[0])
    return after, seen.min(axis=0), seen.max(axis=0)


def draw(spec, rng, count, held):
    drawn = [
        rng.uniform(-bound, bound, count) if held is None else bound * held[k]
        for k, bound in enumerate(spec.disturbances)
    ]
    noises = {
        "normal": rng.normal(0, 0.1, count),
        "uniform": rng.uniform(-0.1, 0.1, count),
        "choice": 0.5 * (rng.random(count) < 0.1),
    }
    return [*drawn, noises[spec.noise]] if spec.noise else drawn


def simulate(spec, decide, states, readings, steps, attack, rng):
    """`decide(readings, memory)` gives the inputs, a status, and the memory."""
    count, memory, rows = states.shape[1], None, []
    held = ends(rng, (len(spec.disturbances), count)) if attack.held else None
    low = high = states[0]
    broken, done = np.zeros((2, count), bool)
    for _ in range(steps + 1):
        inputs, status, memory = decide(readings.T, memory)
        left = (np.maximum(-low, high) > math.pi + SLACK) & (not spec.periodic)
        left |= (abs(states[1:] - 0.5) > 0.5 + 1e-9).any(axis=0)
        going = ~(broken | done)
        broken = broken | (going & (left | ~np.isin(status, [ACT, DONE])))
        done = done | (going & ~broken & (status == DONE))
        rows.append((states[0], low, high, broken, done))
        if not (going := ~(broken | done)).any():
            break
        u = np.where(going, inputs[:, 0], 0)
        after, low, high = one_period(spec, states, u, draw(spec, rng, count, held))
        states = np.where(going, after, states)
        low, high = np.where(going, [low, high], states[0])
        readings = states.copy()
        error = ends(rng, count) if attack.worst_readings else rng.uniform(-1, 1, count)
        readings[0] += spec.error * error
    return Runs(*map(np.array, zip(*rows)))


class Judge:
    def __init__(self, spec, runs):
        self.spec, self.runs = spec, runs
        self.turns = [-2 * math.pi, 0, 2 * math.pi] if spec.periodic else [0]

    def at(self, region):
        low, high = self.spec.regions[region]
        return (self.runs.x >= low - SLACK) & (self.runs.x <= high + SLACK) & ~self.runs.broken

    def touches(self, region):
        low, high = self.spec.regions[region]
        lows, highs = self.runs.low + SLACK, self.runs.high - SLACK
        return np.any([(highs > low + k) & (lows < high + k) for k in self.turns], axis=0)

    def keeps_to(self, region):
        low, high = self.spec.regions[region]
        lows, highs = self.runs.low + SLACK, self.runs.high - SLACK
        return np.any([(lows >= low + k) & (highs <= high + k) for k in self.turns], axis=0)

    def achieved(self):
        """For a task that ends."""
        a, b, wall = self.at("a"), self.at("b"), self.touches("wall")
        match self.spec.task:
            case "reach":
                return a.any(axis=0)
            case "deadline":
                return (a & ~ever(wall))[:9].any(axis=0)
            case "sequence":
                return (ever(a) & b).any(axis=0)
            case "wait":
                moving = np.vstack([np.ones_like(a[:1]), ~self.runs.done[:-1]])
                a &= moving
                return (a[:-3] & a[1:-2] & a[2:-1] & a[3:]).any(axis=0)
            case "later":
                on_the_way = b.copy()
                for t in range(1, len(b)):
                    on_the_way[t] |= on_the_way[t - 1] & ~wall[t]
                return (on_the_way & a).any(axis=0)
        return (a & ~ever(wall)).any(axis=0)

    def safe(self):
        unbroken = ~(self.runs.broken | self.runs.done)[-1]
        if self.spec.task == "stay":
            return unbroken & self.keeps_to("room").all(axis=0)
        if self.spec.task == "ltl":
            return unbroken & ~self.touches("wall").any(axis=0)
        return unbroken

    def alive(self):
        """For a long run of an endless task."""
        late = len(self.runs.x) // 2
        match self.spec.task:
            case "settle":
                return self.keeps_to("room")[late:].all(axis=0)
            case "patrol" | "recur":
                return self.at("a")[late:].any(axis=0) & self.at("b")[late:].any(axis=0)
            case "ltl":
                return self.at("a").any(axis=0)
        return True


def failing_share(spec, decide, claims, steps, attack, *, long=False, count=500):
    rng = np.random.default_rng(0)
    states, readings = first_states(spec, claims, attack, rng, count)
    if not states.shape[1]:
        return 0
    judge = Judge(spec, simulate(spec, decide, states, readings, steps, attack, rng))
    if not spec.endless:
        return 1 - judge.achieved().mean()
    return 1 - (judge.safe() & (judge.alive() if long else True)).mean()
