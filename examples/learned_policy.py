"""Train a small neural policy, verify it, and shield it. Needs the extra "gym".

Usage: python learned_policy.py [EPISODES]
"""

import sys
from pathlib import Path

import gymnasium
import numpy as np

import bddabs

SPEC = Path(__file__).with_name("cart.spec")
HIDDEN, STEPS = 8, 40


def advance(states, force, rng):
    x, v = np.moveaxis(states, -1, 0)
    push = force + rng.uniform(-0.1, 0.1, np.shape(x))
    return np.stack([x + 0.2 * v + 0.02 * push, v + 0.2 * push], axis=-1)


def reward(states):
    """It pays to be near the right end, which tempts a learner into it."""
    return -abs(states[..., 0] - 0.7) - 5 * (abs(states[..., 0]) > 1)


class Cart(gymnasium.Env):
    action_space = gymnasium.spaces.Box(-2, 2, (1,), np.float64)
    observation_space = gymnasium.spaces.Box(-5, 5, (2,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-0.5, 0.5, 2)
        return self.state.copy(), {}

    def step(self, action):
        self.state = advance(self.state, action[0], self.np_random)
        return self.state.copy(), float(reward(self.state)), bool(abs(self.state[0]) > 1), False, {}


def network(weights):
    first, bias, second = (
        weights[: 2 * HIDDEN].reshape(2, -1),
        *weights[2 * HIDDEN :].reshape(2, -1),
    )
    return lambda states: 2 * np.tanh(np.tanh(states @ first + bias) @ second)[..., None]


def train(generations):
    """The cross-entropy method."""
    rng = np.random.default_rng(0)
    mean, spread = np.zeros(4 * HIDDEN), np.ones(4 * HIDDEN)

    def score(weights):
        act, states, total = network(weights), rng.uniform(-0.5, 0.5, (32, 2)), 0
        for _ in range(STEPS):
            states = advance(states, act(states)[:, 0], rng)
            total += reward(states).mean()
        return total

    for _ in range(generations):
        tried = rng.normal(mean, spread, (60, len(mean)))
        best = tried[np.argsort([score(weights) for weights in tried])[-10:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.05
    return network(mean)


def violations(env, act, episodes):
    count = 0
    for seed in range(episodes):
        seen, _ = env.reset(seed=seed)
        for _ in range(STEPS):
            seen, _, crashed, _, _ = env.step(act(seen))
            if crashed:
                count += 1
                break
    return count


if __name__ == "__main__":
    episodes = int(sys.argv[1]) if sys.argv[1:] else 10_000
    novice, expert = train(1), train(30)
    for name, policy in (("after 1 generation", novice), ("after 30", expert)):
        found = bddabs.verify(SPEC, policy, batched=True)
        print(f"{name}: {found.status}, {found.certificate.failures:,} failed runs")
        if found.counterexample:
            print(
                f"  from {found.counterexample.states[0].round(3)}: {found.counterexample.reason}"
            )

    proof = bddabs.synthesize(SPEC)
    bare, shielded = (
        violations(env, novice, episodes)
        for env in (Cart(), bddabs.Shield(Cart(), proof.controller))
    )
    print(
        f"violations in {episodes:,} runs: {bare:,} bare, {shielded} under a {proof.status} shield"
    )
