"""Agents that want inputs of their own, behind a controller's shield."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bddabs.certify.closed_loop import Decide, Driver
from bddabs.certify.judges import Seen
from bddabs.control.controller import Controller
from bddabs.control.holding import NO_INPUT
from bddabs.core.arrays import Floats, Ints
from bddabs.kernels import native
from bddabs.plants.extremes import corners_of_the_cube
from bddabs.symbolic.layout import PAIR, Role

_MOST_CORNERS, _MOST_LEVELS = 32, 256  # that agents wish for
_CHANGE_OF_MIND = 0.02  # in a step, for a hostile agent
_REMEMBERED = 2**23  # answers of the shield


class _Allowed(NamedTuple):
    """The BDD of the allowed inputs. Level k tests bit `positions[k]` of index `fields[k]`, among
    those of the memory, the state and then the input."""

    level: Ints
    branches: Ints
    root: int
    fields: Ints
    positions: Ints
    sizes: Ints  # of each field
    field_count: int
    input_fields: int


class _Wishes(NamedTuple):
    orders: Ints  # (wishes, inputs): the inputs by their distance from each wish
    inputs: int
    wishes: int
    known: Ints  # for each place and wish, 1 more than the answer; 0 if it has not been asked
    remembers: bool


class _Requests(NamedTuple):
    places: Ints  # the memory times the number of cells, plus the cell
    wishes: Ints
    answers: Ints  # those that are inputs are replaced
    size: int


def shielded_agents(controller: Controller) -> Driver:
    """Half of the runs have a random agent. The others have a hostile one, which pushes for a
    corner of the input ranges, and seldom for another."""
    corners = corners_of_the_cube(len(controller.inputs.axes), _MOST_CORNERS)
    allowed, wishes = _allowed_of(controller), _wishes_of(controller, corners)
    shield, hostile_wishes = native.kernel(_shield), corners.shape[1]

    def begin(count: int, rng: np.random.Generator) -> Decide:
        memory = controller.as_memory(None).repeat(count)
        hostile = rng.random(count) < 0.5
        corner = rng.integers(hostile_wishes, size=count)

        def decide(seen: Seen) -> Ints:
            before = memory[seen.runs]
            if controller.has_holds:
                own, _, keeps = controller.policy.held_at(seen.cells, before)
                answers = np.where(keeps, NO_INPUT, own)  # which the shield leaves alone
            else:
                answers, memory[seen.runs] = controller.policy.at(seen.cells, before)
            changing = rng.integers(count, size=rng.binomial(count, _CHANGE_OF_MIND))
            corner[changing] = rng.integers(hostile_wishes, size=len(changing))
            at_random = rng.integers(hostile_wishes, wishes.wishes, size=len(answers))
            wanted = np.where(hostile[seen.runs], corner[seen.runs], at_random)
            places = before % controller.layout.memory.size * controller.grid.size + seen.cells
            indices = np.empty(allowed.field_count, np.int64)
            shield(allowed, wishes, _Requests(places, wanted, answers, len(answers)), indices)
            if controller.has_holds:
                answers = np.where(keeps, own, answers)
                memory[seen.runs] = controller.memory_after(seen.cells, before, answers)
            return answers

        return decide

    return Driver(begin, controller.steps)


def _allowed_of(controller: Controller) -> _Allowed:
    layout, diagram = controller.layout, controller.diagram
    fields = [field for role in (Role.MEMORY, *PAIR) for field in layout.fields(role)]
    numbers = {field: k for k, field in enumerate(fields)}
    return _Allowed(
        level=np.ascontiguousarray(diagram.level),
        branches=diagram.branches,
        root=diagram.roots[0],
        fields=np.array([numbers.get(bit.field, 0) for bit in layout.bits], np.int64),
        positions=np.array([bit.position for bit in layout.bits], np.int64),
        sizes=np.array([layout.size(field) for field in fields]),
        field_count=len(fields),
        input_fields=len(layout.inputs.axes),
    )


def _wishes_of(controller: Controller, corners: Floats) -> _Wishes:
    """The corners, and then random levels."""
    inputs = controller.inputs
    ends = [np.where(row, a.values[-1], a.values[0]) for a, row in zip(inputs.axes, corners)]
    levels = np.random.default_rng(0).permutation(inputs.size)[:_MOST_LEVELS]
    wishes = np.hstack([np.reshape(ends, corners.shape), inputs.table[:, levels]]).T
    orders = [inputs.distances(inputs.table.T, wish).argsort(kind="stable") for wish in wishes]
    entries = controller.layout.memory.size * controller.grid.size * len(wishes)
    remembers = entries <= _REMEMBERED
    known = np.zeros(entries if remembers else 1, np.int64)
    return _Wishes(np.array(orders), inputs.size, len(wishes), known, remembers)


def _split(allowed: _Allowed, number: int, first: int, past: int, indices: Ints) -> None:
    for field in range(past - 1, first - 1, -1):
        number, indices[field] = divmod(number, allowed.sizes[field])


def _nearest(allowed: _Allowed, wishes: _Wishes, place: int, wish: int, indices: Ints) -> int:
    first_input = allowed.field_count - allowed.input_fields
    _split(allowed, place, 0, first_input, indices)
    for k in range(wish * wishes.inputs, (wish + 1) * wishes.inputs):
        _split(allowed, wishes.orders[k], first_input, allowed.field_count, indices)
        node = allowed.root
        while node > 1:
            level = allowed.level[node]
            bit = indices[allowed.fields[level]] >> allowed.positions[level] & 1
            node = allowed.branches[2 * node + bit]
        if node == 1:
            return wishes.orders[k]
    return NO_INPUT


def _shield(allowed: _Allowed, wishes: _Wishes, requests: _Requests, indices: Ints) -> None:
    for k in range(requests.size):
        if requests.answers[k] < 0:
            continue
        place, wish = requests.places[k], requests.wishes[k]
        entry = place * wishes.wishes + wish
        if wishes.remembers and wishes.known[entry]:
            requests.answers[k] = wishes.known[entry] - 1
            continue
        requests.answers[k] = _nearest(allowed, wishes, place, wish, indices)
        if wishes.remembers:
            wishes.known[entry] = requests.answers[k] + 1
