"""The steps that a log shows, block by block."""

from __future__ import annotations

import csv
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from bddabs.core.arrays import Bools, Floats, Ints
from bddabs.core.errors import FileError
from bddabs.language.problem import Log, Problem
from bddabs.plants.logs.columns import LINE, Block, Columns
from bddabs.plants.logs.npz import npz_blocks
from bddabs.space.grid import InputAxis

_OFF_LEVEL = 0.02  # of the gap between two levels: more than a log's rounding
_OFF_BEAT = 0.25  # of the usual time between rows
_SKIPPED = (
    "lack a value",
    "have an input that is none of the spec's levels",
    "begin outside the domain",
    "are followed by a jump in time",
)


class Steps:
    """Yields the numbers of pairs, and of the cells that they led to or `OUTSIDE`.

    Without columns for the next state, it is the next row's, within one episode.
    """

    def __init__(self, problem: Problem, log: Log) -> None:
        self._grid, self._inputs = problem.grid, problem.inputs
        self._columns = Columns(log.path, problem.grid.names, problem.inputs.names, log.aliases)
        self._beat: float | None = None
        self.path = log.path
        self.rows = 0
        self.trajectories = False
        self.skipped = dict.fromkeys(_SKIPPED, 0)

    @property
    def clocks(self) -> dict[str, str]:
        """The titles of the columns that were taken as the time and the episode."""
        return {name: self._columns.titles.get(name, "") for name in ("time", "episode")}

    def _blocks(self) -> Iterator[Block]:
        try:
            if self.path.suffix.lower() == ".npz":
                yield from npz_blocks(self._columns)
            else:
                from bddabs.plants.logs.table import table_blocks  # pandas is slow to import

                yield from table_blocks(self._columns)
        except OSError as error:
            raise FileError(f"cannot read {self.path}: {error.strerror or error}") from error
        except (EOFError, ValueError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
            raise FileError(f"cannot read {self.path}: {str(error).strip()}") from error

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        names, last = self._grid.names, None
        for block in self._blocks():
            if not len(block[names[0]]):
                continue
            self.rows += len(block[names[0]])
            self.trajectories = f"{names[0]}'" not in block
            if self.trajectories:
                block, last = _continued(block, last)
            x = np.array([block[name] for name in names])
            cells, whole = self._grid.locate(x), ~np.isnan(x).any(axis=0)
            if self.trajectories:
                usable = self._consecutive(block, len(cells) - 1)
                cells, after, whole = cells[:-1], cells[1:], whole[:-1] & whole[1:]
            else:
                x, usable = np.array([block[f"{name}'"] for name in names]), np.ones_like(whole)
                after, whole = self._grid.locate(x), whole & ~np.isnan(x).any(axis=0)
            pairs, on_level = cells, np.ones_like(whole)
            for axis in self._inputs.axes:
                u = block[axis.name][: len(cells)]
                index, near = _level(axis, u)
                pairs, on_level = pairs * len(axis.values) + index, on_level & near
                whole = whole & ~np.isnan(u)
            for why, good in zip(self.skipped, (whole, on_level, cells >= 0)):
                self.skipped[why] += int(np.count_nonzero(usable & ~good))
                usable &= good
            yield pairs[usable], after[usable]

    def _consecutive(self, block: Block, count: int) -> Bools:
        """Which rows are followed by the next sample of the same episode."""
        same = np.ones(count, bool)
        if (episodes := block.get("episode")) is not None:
            same &= (episodes[1:] == episodes[:-1]) | _is_blank(episodes[1:])
        # Where nothing else parts two runs, an empty line or a repeated header does.
        clock = block.get("time", None if "episode" in block else block.get(LINE))
        if clock is not None:
            gaps = np.diff(clock)
            if self._beat is None and (same & (gaps < 0)).sum() > (same & (gaps > 0)).sum():
                raise FileError(
                    f"{self.path} has its newest rows first, by its column "
                    f"'{self.clocks['time']}'; sort it oldest first"
                )
            if self._beat is None and (onward := same & (gaps > 0)).any():
                self._beat = float(np.median(gaps[onward]))
            regular = np.abs(gaps / (self._beat or np.nan) - 1) <= _OFF_BEAT
            self.skipped[_SKIPPED[-1]] += int(np.count_nonzero(same & ~regular))
            same &= regular
        return same


def _is_blank(labels: Any) -> Bools:
    return labels == "" if labels.dtype.kind == "U" else labels != labels


def _continued(block: Block, last: Block | None) -> tuple[Block, Block]:
    """The block after the `last` rows of the one before, and its own last rows.

    Where a clock tells which rows follow each other, runs may be interleaved, and are parted here.
    """
    carried = len(next(iter(last.values()))) if last else 0
    if last:
        block = {name: np.concatenate([last[name], own]) for name, own in block.items()}
    ends = np.array([-1])
    if (labels := block.get("episode")) is not None:
        # A label that stands only on an episode's first row leaves the others blank.
        labelled = np.where(_is_blank(labels), 0, np.arange(len(labels)))
        block["episode"] = labels = labels[np.maximum.accumulate(labelled)]
        if "time" in block:
            order = np.argsort(labels, kind="stable")
            block = {name: values[order] for name, values in block.items()}
            is_end = np.append(block["episode"][1:] != block["episode"][:-1], True)
            ends = np.flatnonzero(is_end & (order >= carried))
            ends = ends[order[ends].argsort()]
    return block, {name: values[ends] for name, values in block.items()}


def _level(axis: InputAxis, u: Floats) -> tuple[Ints, Bools]:
    values = np.array(axis.values)
    index = np.searchsorted((values[1:] + values[:-1]) / 2, u)
    gap = np.diff(values).min() if len(values) > 1 else abs(values[0]) or 1
    return index, np.abs(u - values[index]) <= _OFF_LEVEL * gap
