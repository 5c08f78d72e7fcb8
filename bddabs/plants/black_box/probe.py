"""A few calls before the long run, to see that a black box is a function of state and input."""

from __future__ import annotations

from typing import Any

import numpy as np

from bddabs.core.arrays import Floats
from bddabs.core.errors import PlantError
from bddabs.plants.black_box.simulator import Simulator
from bddabs.space.grid import describe

_SAME, _CLOSE = 1e-6, 1e-2  # of a cell: two calls alike, and two ways through a solver


def probe(simulator: Simulator, rows: Floats, pitches: Floats) -> Floats:
    """The answers for `rows`, if the plant passes."""
    recipe, size = simulator.recipe, len(pitches)

    def differ(a: Floats, b: Floats, tolerance: float = _SAME) -> Any:
        return (~np.isclose(a, b, 0, tolerance * pitches, equal_nan=True)).any(axis=-1)

    def refusal(why: str, row: int, *answers: Floats) -> PlantError:
        shown = (describe(recipe.states, answer) for answer in answers)
        return PlantError(f"{recipe.label} " + why.format(recipe.at(rows[row : row + 1]), *shown))

    first, again = np.split(simulator.run(np.vstack([rows, rows[::-1]])), 2)
    again = again[::-1]
    if simulator.holds_state:
        moved = np.hstack([rows[:, :size], rows[:1, size:].repeat(len(rows), axis=0)])
        alone = np.vstack([simulator.run(row[None]) for row in moved])
        if differ(moved[:, :size], moved[0, :size]).any() and not differ(alone, alone[0]).any():
            raise refusal(
                "ignores the state that is set on it: {} it gave {}, as for others", 0, alone[0]
            )
        if (first == rows[:, :size]).all() and (rows[:, :size] % 1).any():
            why = (
                "never changes the state that is set on it, as {}. It ignores that state, or the "
                "period is shorter than its own step"
            )
            raise refusal(why, 0)
    if recipe.target.random:
        return first
    if (wrong := differ(first, again)).any():
        row = int(wrong.argmax())
        why = (
            "does not repeat itself: {} it gave {} and then {}. If it keeps hidden state, make "
            "that a state of the spec; if it is random on purpose, end its line with 'random'"
        )
        raise refusal(why, row, first[row], again[row])
    if (unbroken := simulator.two_periods(rows)) is not None:
        for row in np.flatnonzero(np.isfinite(first).all(axis=1)).tolist():
            restarted = simulator.run(np.hstack([first[row], rows[row, size:]])[None])[0]
            if differ(unbroken[row], restarted, _CLOSE):
                why = (
                    "keeps hidden state, or depends on time: two periods {} give {}, but {} if it "
                    "is restarted between them. Make every state of the model a state of the spec"
                )
                raise refusal(why, row, unbroken[row], restarted)
    return first
