"""Storm's explicit format, DRN, for MDPs and Markov chains. Rewards are passed over."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NoReturn

import numpy as np

from bddabs.abstraction.mdp import Mdp
from bddabs.core import limits
from bddabs.core.arrays import Bools
from bddabs.core.errors import FileError
from bddabs.core.files import write_atomically

_STATE, _ACTION = -2, -1  # stand for their lines, in a text that is made all numbers
_STATE_LINE = re.compile(r"\n[ \t]*state +(\d+)(?: +\[[^]\n]*\])?([^\n]*)")
_NUMBER = r"[0-9.eE+-]+"
_ANY_LINE = re.compile(rf"\s*(state +\d.*|action\b.*|\d+\s*:\s*{_NUMBER}(/\d+)?)?\s*")
_SUM_TOLERANCE = 1e-4  # files have few digits
_STATES_AT_ONCE = 2**14


def read_drn(path: Path) -> tuple[Mdp, dict[str, Bools]]:
    """The model, and the states that have each label."""
    try:
        limits.require(path.stat().st_size, limits.MODEL_BYTES, f"bytes in {path}", "Reduce it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise FileError(f"{path} is not UTF-8 text") from error
    head, found, body = re.sub(r"//(?![^\s\"]*\").*", "", text).partition("@model")
    del text
    kind, declared = re.search(r"@type:\s*(\w+)", head), re.search(r"@nr_states\s+(\d{1,18})", head)
    if not (found and kind and declared):
        raise FileError(f"{path} is not a DRN file: it needs @type, @nr_states and @model")
    if kind[1].upper() not in ("MDP", "DTMC"):
        raise FileError(f"{path} holds a {kind[1]}, and only an MDP or a DTMC is read")

    labelled: dict[str, list[int]] = defaultdict(list, deadlock=[])  # which Storm always knows

    def noted(line: re.Match[str]) -> str:
        for label in re.findall(r'"[^"]*"|\S+', line[2]) if line[2] else ():
            labelled[label.strip('"')].append(int(line[1]))
        return f"\n{_STATE} {line[1]}"

    try:
        # The labels go first, since one may hold any word.
        plain = re.sub("action.*", f"{_ACTION} 0", _STATE_LINE.sub(noted, body)).replace(":", " ")
        if "/" in plain:
            plain = re.sub(r"(\d+)/(\d+)", lambda ratio: repr(int(ratio[1]) / int(ratio[2])), plain)
        kinds, numbers = np.fromstring(plain, sep=" ").reshape(-1, 2).T
        if (kinds >= 0).sum() != body.count(":") and not all(
            map(_ANY_LINE.fullmatch, body.split("\n"))
        ):
            raise ValueError
    except (ArithmeticError, ValueError):
        _refuse_line(path, head, body)
    mdp = _checked(path, kinds, numbers, int(declared[1]))
    marked = {label: np.zeros(mdp.states, bool) for label in labelled}
    for label, states in labelled.items():
        marked[label][states] = True
    return mdp, marked


def _refuse_line(path: Path, head: str, body: str) -> NoReturn:
    for number, line in enumerate(body.split("\n"), start=head.count("\n") + 1):
        if not _ANY_LINE.fullmatch(line):
            what = "not a state, an action or 'TARGET : PROBABILITY'"
            raise FileError(f"{path}, line {number}: {line.strip()[:60]!r} is {what}")
    raise FileError(f"{path} has a probability that is not a number")


def _checked(path: Path, kinds: np.ndarray, numbers: np.ndarray, states: int) -> Mdp:
    state_rows, action_rows = np.flatnonzero(kinds == _STATE), np.flatnonzero(kinds == _ACTION)
    if (
        not 0 < len(state_rows) == states
        or state_rows[0]
        or (numbers[state_rows] != np.arange(states)).any()
    ):
        raise FileError(f"{path} must list its {states:,} states in order from 0; is it truncated?")
    real = (kinds >= 0) & (numbers != 0)
    before = np.cumsum(real) - real
    firsts = np.append(action_rows.searchsorted(state_rows), len(action_rows))
    starts = np.append(before[action_rows], real.sum())
    targets, chances = kinds[real], numbers[real]

    def refuse(wrong: Bools, rows: np.ndarray, why: str) -> None:
        if wrong.any():
            state = state_rows.searchsorted(rows[wrong.argmax()], "right") - 1
            raise FileError(f"{path}: state {state} {why}")

    refuse(
        np.append(kinds, 0)[state_rows + 1] != _ACTION, state_rows, "does not go on with an action"
    )
    refuse(np.diff(starts) == 0, action_rows, "has an action with no transition")
    unknown = ~((kinds >= _STATE) & (kinds < states) & (kinds == np.floor(kinds)))
    refuse(unknown, np.arange(len(kinds)), "leads to a state that does not exist")
    sums = np.add.reduceat(chances, starts[:-1])
    wrong = ~(abs(sums - 1) <= _SUM_TOLERANCE) | (np.minimum.reduceat(chances, starts[:-1]) < 0)
    refuse(wrong, action_rows, "has an action whose probabilities do not add up to 1")
    return Mdp(firsts, starts, targets.astype(np.int64), chances / sums.repeat(np.diff(starts)))


def write_drn(path: Path, mdp: Mdp, labels: Mapping[str, Bools]) -> None:
    def text() -> Iterator[str]:
        yield "@type: MDP\n@parameters\n\n@reward_models\n\n"
        yield f"@nr_states\n{mdp.states}\n@nr_choices\n{mdp.choices}\n@model\n"
        for first in range(0, mdp.states, _STATES_AT_ONCE):
            firsts = mdp.firsts[first : first + _STATES_AT_ONCE + 1]
            starts = mdp.starts[firsts[0] : firsts[-1] + 1]
            places = slice(starts[0], starts[-1])
            lines = list(
                map(
                    "\t\t{} : {!r}\n".format,
                    mdp.targets[places].tolist(),
                    mdp.chances[places].tolist(),
                )
            )
            ends = (starts - starts[0]).tolist()
            for state, (low, high) in enumerate(
                itertools.pairwise((firsts - firsts[0]).tolist()), first
            ):
                yield f"state {state}{''.join(f' {n}' for n, at in labels.items() if at[state])}\n"
                for choice in range(low, high):
                    yield f"\taction {choice - low}\n"
                    yield "".join(lines[ends[choice] : ends[choice + 1]])

    write_atomically(path, text())
