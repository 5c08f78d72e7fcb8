"""The fixed points and the controller, against a plain solver on Python sets."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from helpers import as_bdd, as_set, centres, universe_of
from hypothesis import given
from hypothesis import strategies as st

import bddabs
from bddabs.abstraction.successors import listed_successors
from bddabs.core.progress import Progress
from bddabs.language.problem import Source
from bddabs.solvers.extraction import extract
from bddabs.solvers.games import fixed_points
from bddabs.solvers.games.arena import Arena, Hold
from bddabs.space.grid import Axis, Grid, InputAxis, Inputs
from bddabs.symbolic.layout import PAIR, Role

seeds = st.integers(0, 2**32)


def arena_of(universe, triples):
    """From rows of cell, input and successor."""
    columns, successors = np.array(triples, np.int64).reshape(-1, 3).T, listed_successors(universe)
    successors.add(successors.prepared(*columns))
    return Arena(universe, [Hold(1, successors, universe.numbered(dict(zip(PAIR, columns))))])


@pytest.fixture(params=["oxidd", "dd", "bits"])
def engine(request):
    return request.param


class Game:
    def __init__(self, seed, engine):
        self.rng = rng = np.random.default_rng(seed)
        shape = rng.integers(1, 6, rng.integers(1, 3)).tolist()
        self.grid = Grid(tuple(Axis(f"x{k}", 0.0, 1.0, n) for k, n in enumerate(shape)))
        levels = [rng.choice(7, rng.integers(1, 4), replace=False) - 3.0 for _ in range(2)]
        axes = (InputAxis(f"u{k}", tuple(sorted(v.tolist()))) for k, v in enumerate(levels))
        self.inputs = Inputs(tuple(axes)[: rng.integers(3)])
        self.cells = range(self.grid.size)
        self.post = {
            pair: set(rng.choice(self.grid.size, rng.choice([0, 1, 1, 2, 3])).tolist())
            for pair in itertools.product(self.cells, range(self.inputs.size))
        }
        self.universe = universe_of(self.grid, self.inputs, engine, rng)
        triples = [(*pair, y) for pair, ys in self.post.items() for y in ys]
        self.arena = arena_of(self.universe, triples)

    def some_cells(self, share):
        return {cell for cell in self.cells if self.rng.random() < share}

    def bdd(self, cells):
        return as_bdd(self.universe, cells, Role.STATE)

    def moves_into(self, target):
        return {
            pair for pair, successors in self.post.items() if successors and successors <= target
        }

    def check(self, strategy, winning, done, moves):
        assert as_set(self.universe, strategy.winning, Role.STATE) == winning
        assert as_set(self.universe, strategy.moves, Role.STATE, Role.INPUT) == moves
        controller = extract(self.universe, strategy, Source("", "", Path()))
        # The stated rule, where one input serves every cell: it is used, and closest to zero.
        cells = {x for x, _ in moves}
        if common := [
            u for u in range(self.inputs.size) if cells and {(x, u) for x in cells} <= moves
        ]:
            gentlest = min(
                self.inputs.table.T[common].tolist(), key=lambda u: [(abs(v), v) for v in u]
            )
            assert all(
                u == gentlest
                for u in controller.lookup(centres(self.grid)[list(cells)]).inputs.tolist()
            )
        for cell, centre in enumerate(centres(self.grid)):
            allowed = [self.inputs.table[:, u].tolist() for x, u in sorted(moves) if x == cell]
            assert controller.allowed(centre).tolist() == allowed
            if cell in done:
                assert controller.start().step(centre) is None
            elif cell in winning:
                assert controller.start().step(centre).tolist() in allowed
            else:
                with pytest.raises(bddabs.OutsideDomain):
                    controller.start().step(centre)


@given(seeds, st.sampled_from([None, None, 0, 1, 2]))
def test_reach(engine, seed, deadline):
    game = Game(seed, engine)
    safe = game.some_cells(0.9)
    goal = game.some_cells(0.25) & safe
    winning, moves, steps = set(goal), set(), 0
    while steps != deadline:
        new = {(x, u) for x, u in game.moves_into(winning) if x in safe - winning}
        if not new:
            break
        winning, moves, steps = winning | {x for x, _ in new}, moves | new, steps + 1
    strategy = fixed_points.reachability(
        game.arena, game.bdd(goal), game.bdd(safe), deadline, Progress()
    )
    assert strategy.steps == steps
    game.check(strategy, winning, goal, moves)


@given(seeds)
def test_stay(engine, seed):
    game = Game(seed, engine)
    winning = safe = game.some_cells(0.9)
    for _ in game.cells:
        winning = winning & {x for x, _ in game.moves_into(winning)}
    moves = {(x, u) for x, u in game.moves_into(winning) if x in winning}
    game.check(fixed_points.safety(game.arena, game.bdd(safe), Progress()), winning, set(), moves)


@given(seeds)
def test_settle(engine, seed):
    game = Game(seed, engine)
    safe = game.some_cells(0.9)
    region = game.some_cells(0.6) & safe

    def pre(target):
        return {x for x, _ in game.moves_into(target)}

    winning = set()
    for _ in game.cells:
        held = set(game.cells)
        for _ in game.cells:
            held = (region & pre(held)) | (safe & pre(winning))
        winning = held
    strategy = fixed_points.co_buchi(
        game.arena, game.arena, game.bdd(region), game.bdd(safe), Progress()
    )
    assert as_set(game.universe, strategy.winning, Role.STATE) == winning
    moves = as_set(game.universe, strategy.moves, Role.STATE, Role.INPUT)
    assert {x for x, _ in moves} == winning
    assert moves <= game.moves_into(winning)
    # However the opponent plays, a run is outside the region at most `steps` times.
    outside = dict.fromkeys(winning, 0)
    for _ in range(3 * len(game.cells)):
        outside = {
            x: (x not in region) + max(outside[y] for p in moves if p[0] == x for y in game.post[p])
            for x in winning
        }
    assert max(outside.values(), default=0) <= strategy.steps


@given(seeds)
def test_members_are_each_selected_once(engine, seed):
    game = Game(seed, engine)
    cells = game.some_cells(0.5)
    members = game.universe.members(game.bdd(cells))
    assert sorted(members.select(np.arange(members.count))) == sorted(cells)


def test_case_6_the_opponent_picks_the_successor(engine):
    universe = universe_of(Grid((Axis("x", 0.0, 1.0, 2),)), Inputs(()), engine)
    arena = arena_of(universe, [(0, 0, 0), (0, 0, 1)])
    goal = as_bdd(universe, [1], Role.STATE)
    strategy = fixed_points.reachability(arena, goal, universe.cells, None, Progress())
    assert as_set(universe, strategy.winning, Role.STATE) == {1}
