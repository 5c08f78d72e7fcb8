"""Samples kept on disk, so that no pair is sampled twice; docs/files.md describes the format.

A pair's record at a depth depends only on the fingerprint. So the store is a pure cache: a run
gives the same controller whatever it holds, and resuming is replaying.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from bddabs.abstraction.sampled.records import FINISHED, Records
from bddabs.core.arrays import Ints
from bddabs.core.errors import FileError
from bddabs.core.files import Format

FORMAT = Format("bddabs samples", 1)

_CHECKPOINT_SECONDS = 1, 60  # at first, and at most
_OUTCOMES_IN_A_FILE = 2**24
_FILES_BEFORE_MERGING = 64


class Shelf:
    """The records of one depth, by pair."""

    def __init__(self, parts: list[Records]) -> None:
        self.records = Records.joined(parts or [Records.blank(np.zeros(0, np.int64))])
        self._pairs, self._rows = np.unique(self.records.pairs.astype(np.int64), return_index=True)
        self._ends = np.cumsum(self.records.found, dtype=np.int64)

    def find(self, pairs: Ints) -> tuple[Records, Ints]:
        """The records that there are for `pairs`, and the pairs that have none."""
        places = np.searchsorted(self._pairs, pairs)
        known = places < len(self._pairs)
        known[known] = self._pairs[places[known]] == pairs[known]
        return self.records.take(self._rows[places[known]], self._ends), pairs[~known]


class Store:
    def __init__(self, folder: Path | None, identity: object, outcomes: int) -> None:
        """Without a folder, it holds only what the present run will go on from.

        Every outcome is a number below `outcomes`.
        """
        self._outcomes = outcomes
        self._fingerprint = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        self.folder = folder and folder / self._fingerprint[:16]
        self._parts: dict[int, list[Records]] = defaultdict(list)
        self._shelves: dict[int, Shelf] = {}
        self._unsaved: dict[int, list[Records]] = defaultdict(list)
        self._waiting = 0
        self._opened = self._saved = time.monotonic()
        if self.folder:
            self._load(sorted(self.folder.glob("*.samples")))

    def clear(self) -> None:
        """For samples that the plant no longer gives."""
        self._parts.clear()
        self._shelves.clear()
        for path in self.folder.glob("*.samples") if self.folder else ():
            with contextlib.suppress(OSError):  # the next run finds them stale again
                path.unlink()

    def shelf(self, depth: int) -> Shelf:
        if depth not in self._shelves:
            self._shelves[depth] = Shelf(self._parts[depth])
            self._parts[depth] = [self._shelves[depth].records]
        return self._shelves[depth]

    def add(self, depth: int, records: Records) -> None:
        if depth < FINISHED:
            self._parts[depth].append(records)
            self._shelves.pop(depth, None)
        self._queue(depth, records)

    def _queue(self, depth: int, records: Records) -> None:
        if self.folder and len(records.pairs):
            self._unsaved[depth].append(records)
            self._waiting += len(records.outcomes) + len(records.pairs)
            now, (least, most) = time.monotonic(), _CHECKPOINT_SECONDS
            interval = min(max((now - self._opened) / 20, least), most)
            if now - self._saved > interval or self._waiting > _OUTCOMES_IN_A_FILE:
                self.save()

    def save(self) -> None:
        while self.folder and self._unsaved:
            depth, parts = self._unsaved.popitem()
            columns = {name: _packed(c) for name, c in Records.joined(parts)._asdict().items()}
            types = {name: column.dtype.str for name, column in columns.items()}
            header = {"fingerprint": self._fingerprint, "depth": depth, "types": types}
            with contextlib.suppress(OSError):  # the write then names the cause
                self.folder.mkdir(parents=True, exist_ok=True)
            path = self.folder / f"{os.urandom(8).hex()}.samples"
            FORMAT.write(path, header, {name: column.tobytes() for name, column in columns.items()})
        self._saved, self._waiting = time.monotonic(), 0

    def _load(self, paths: list[Path]) -> None:
        """A damaged file is left out, and its pairs are sampled again."""
        small = {}
        for path in paths:
            with contextlib.suppress(FileError, KeyError, TypeError, ValueError):
                header, members = FORMAT.read(path)
                types = header["types"]
                records = Records._make(
                    np.frombuffer(members[c], types[c]) for c in Records._fields
                )
                if (
                    records.are_plausible(self._outcomes)
                    and header["fingerprint"] == self._fingerprint
                ):
                    self._parts[header["depth"]].append(records)
                    if len(records.outcomes) < _OUTCOMES_IN_A_FILE // _FILES_BEFORE_MERGING:
                        small[path] = header["depth"], records
        if len(small) > _FILES_BEFORE_MERGING:
            for depth, records in small.values():
                self._queue(depth, Records._make(column.astype(np.int64) for column in records))
            self.save()
            for path in small:
                path.unlink(missing_ok=True)


def _packed(column: Ints) -> Ints:
    """In the smallest signed little-endian type that holds it."""
    return column.astype(np.dtype(np.min_scalar_type(-1 - column.max(initial=0))).newbyteorder("<"))
