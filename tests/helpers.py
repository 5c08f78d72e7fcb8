import itertools
import sys
import textwrap
from pathlib import Path

import numpy as np

from bddabs.language.problem import Source
from bddabs.language.reader import read_problem
from bddabs.space.grid import NOTHING
from bddabs.symbolic.bits.engine import BitEngine
from bddabs.symbolic.engine import open_engine
from bddabs.symbolic.layout import Field, Layout, Role
from bddabs.symbolic.universe import Universe

ROOT = Path(__file__).parent.parent
COUPLED = (
    "cart-pole",
    "cart-pole-v1",
    "compressor",
    "quadrotor",
    "quadrotor-recovery",
    "ring-map",
    "ring-ode",
    "swing-up",
    "trailer",
)


def command(*words):
    return [sys.executable, "-m", "bddabs", *map(str, words)]


def problem_of(text):
    return read_problem(Source(textwrap.dedent(text).lstrip("\n"), "test.spec", Path()))


def universe_of(grid, inputs, engine="oxidd", rng=None, memory=NOTHING):
    """With `rng`, in a random variable order."""
    fields = [Field(Role.STATE, k) for k in range(len(grid.axes))]
    fields += [Field(Role.INPUT, k) for k in range(len(inputs.axes))]
    groups = [fields]
    if rng:
        shuffled = [fields[k] for k in rng.permutation(len(fields))]
        cut = rng.integers(len(fields) + 1)
        groups = [shuffled[:cut], *([field] for field in shuffled[cut:])]
    layout = Layout.of(grid, inputs, groups, memory)
    if engine == "bits":
        axes = rng.permutation(len(grid.axes)).tolist() if rng else range(len(grid.axes))
        return Universe(layout, BitEngine(layout, axes, jobs=1))
    return Universe(layout, open_engine(engine, layout.names, 1000))


def holds(universe, bdd, columns):
    """Which rows of cell and input numbers are in a BDD."""
    layout, diagram = universe.layout, universe.engine.dump([bdd])
    nodes = np.full(len(columns[Role.STATE]), diagram.roots[0])
    return layout.descend(diagram, nodes, layout.split(columns)) == 1


def as_set(universe, bdd, *roles):
    """The tuples of cell and input numbers in a BDD, found by trying each."""
    layout = universe.layout
    sizes = [layout.inputs.size if role is Role.INPUT else layout.grid.size for role in roles]
    rows = np.array(list(itertools.product(*map(range, sizes))))
    inside = holds(universe, bdd, dict(zip(roles, rows.T)))
    assert universe.count(bdd, *roles) == inside.sum(), "an unused code is in the set"
    return {tuple(row) if len(roles) > 1 else row[0] for row in rows[inside].tolist()}


def as_bdd(universe, members, *roles):
    rows = np.array(list(members), np.int64).reshape(-1, len(roles))
    return universe.numbered(dict(zip(roles, rows.T)))


def centres(grid):
    return grid.centres(np.arange(grid.size)).T
