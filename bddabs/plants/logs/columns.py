"""The columns of a CSV or NPZ log, matched to the spec's names and read in blocks."""

from __future__ import annotations

import csv
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.core.errors import FileError, did_you_mean

Block = dict[str, Any]  # by the spec's names, `x'` for a next state, "episode", "time", LINE

LINE = "line of the file"

_ROWS_AT_ONCE = 2**16
_LINES_TO_SEARCH = 100
_SEPARATORS = ",;\t| "
_EPISODES = ("episode", "episodeid", "run", "runid", "trajectory", "traj", "trial")
_TIMES = (
    *(f"time{unit}" for unit in ("", "s", "sec", "ms", "min", "h")),
    *(
        "t",
        "step",
        "timestep",
        "timestamp",
        "stamp",
        "datetime",
        "tout",
        "elapsed",
        "seconds",
        "date",
    ),
)
_MATRICES = {  # NPZ arrays with a column for each name
    "states": ("states", "state", "x", "observations"),
    "inputs": ("inputs", "input", "u", "actions"),
    "next": ("nextstates", "nextstate", "next", "xnext", "nextx", "nextobservations"),
}


def _plain(title: str) -> str:
    """Without case, spacing, or a unit in brackets."""
    title = re.sub(r"\s*[(\[].*[)\]]\s*$", "", title.casefold()).replace("’", "'")
    return re.sub(r"[^\w'+]|_", "", title)


@dataclass(frozen=True)
class Columns:
    path: Path
    states: Sequence[str]
    inputs: Sequence[str]
    aliases: Mapping[str, str]
    titles: dict[str, str] = field(default_factory=dict)  # of the columns that were matched

    def blocks(self) -> Iterator[Block]:
        try:
            yield from self._npz() if self.path.suffix.lower() == ".npz" else self._csv()
        except OSError as error:
            raise FileError(f"cannot read {self.path}: {error.strerror or error}") from error
        except UnicodeDecodeError as error:
            raise FileError(f"{self.path} is not UTF-8 text; save it as CSV UTF-8") from error
        except (EOFError, ValueError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
            raise FileError(f"cannot read {self.path}: {str(error).strip()}") from error

    def _match(self, titles: Sequence[str], *, strict: bool = True) -> dict[str, int]:
        """The place of each name that `titles` has."""
        spellings: dict[str, Sequence[str]] = {
            name: [name] for name in (*self.states, *self.inputs)
        }
        for name in self.states:
            own = self.aliases.get(name, name)
            stem = re.sub(r"\s*[(\[].*", "", own)
            spellings[f"{name}'"] = [f"{stem}'", f"next {stem}", f"{stem} next", f"{stem}+"]
        spellings = {"episode": _EPISODES, "time": _TIMES} | spellings
        spellings |= {name: [title] for name, title in self.aliases.items()}
        places: dict[str, int] = {}
        for name in sorted(spellings, key=lambda name: name not in (*self.states, *self.inputs)):
            free = [(k, title) for k, title in enumerate(titles) if k not in places.values()]
            for spelling in spellings[name]:
                found = [k for k, title in free if title.strip() == spelling]
                found = found or [k for k, title in free if _plain(title) == _plain(spelling)]
                if strict and len(found) > 1:
                    raise ValueError(f"columns {found[0] + 1} and {found[1] + 1} both fit '{name}'")
                if found:
                    places[name] = found[0]
                    break
        if strict and f"{self.states[0]}'" in places:  # each row is a step of its own
            places.pop("time", None)
        return places

    def _require_all(self, places: Mapping[str, Any], titles: Sequence[str]) -> None:
        primed = [f"{name}'" for name in self.states]
        primed = primed if any(name in places for name in primed) else []
        for name in (*self.states, *self.inputs, *primed, *self.aliases):
            if name not in places:
                hint = (
                    did_you_mean(name, set(titles) - set(places))
                    or f", among: {', '.join(titles)[:200]}."
                )
                raise ValueError(
                    f"it has no column for {name}{hint} Name one with "
                    f'plant log "{self.path.name}" {{ {name} = "..." }}'
                )

    def _csv(self) -> Iterator[Block]:
        import pandas

        with self.path.open(encoding="utf-8-sig") as stream:
            lines = list(
                itertools.islice(iter(lambda: stream.readline(2**16), ""), _LINES_TO_SEARCH)
            )
            headers = [
                (
                    number,
                    separator,
                    next(
                        csv.reader(
                            [line.strip(" \n#%")], delimiter=separator, skipinitialspace=True
                        )
                    ),
                )
                for number, line in enumerate(lines)
                for separator in _SEPARATORS
                if line.strip()
            ]
            if not headers:
                raise ValueError("it is empty")
            first, separator, titles = max(
                headers, key=lambda h: len(self._match(h[2], strict=False))
            )
            self._require_all(places := self._match(titles), titles)
            self.titles.update({name: titles[k].strip() for name, k in places.items()})
            units = "".join(lines[first + 1 : first + 2]).split(separator)
            if not any(re.match(r"""[\s"]*[-+−]?[.,]?\d(?!\d*/)""", unit) for unit in units):
                first += 1  # a row of units
            commas = separator != "," and any(re.search(r"\d,\d", s) for s in lines[first + 1 :])
            stream.seek(0)
            for _ in range(first + 1):
                stream.readline()
            reader = pandas.read_csv(
                stream,
                sep=r"\s+" if separator == " " else separator,
                decimal="," if commas else ".",
                names=range(len(titles) + 1),
                skipinitialspace=separator != "\t",
                skip_blank_lines=False,
                chunksize=_ROWS_AT_ONCE,
                low_memory=False,
            )
            for frame in reader:
                spare = frame.pop(len(titles)).notna()
                if spare.any() or not isinstance(frame.index, pandas.RangeIndex):
                    where = f"line {first + 2 + spare.idxmax()}" if spare.any() else "the first row"
                    raise ValueError(f"{where} has more values than there are columns")
                yield _numbers(frame, places, titles, first + 2, ".,"[commas])

    def _npz(self) -> Iterator[Block]:
        with zipfile.ZipFile(self.path) as archive:
            shapes = {name[:-4]: _header(archive.open(name))[0] for name in archive.namelist()}
            flat = [name for name, shape in shapes.items() if np.prod(shape[1:]) == 1 and shape]
            sources = {name: (flat[k], 0) for name, k in self._match(flat).items()}
            groups = self.states, self.inputs, [f"{name}'" for name in self.states]
            for names, spellings in zip(groups, _MATRICES.values()):
                used = {array for array, _ in sources.values()}
                for array, shape in shapes.items():
                    fits = shape and np.prod(shape[1:]) == len(names) and array not in used
                    if fits and _plain(array) in spellings and not set(names) & set(sources):
                        sources |= {name: (array, k) for k, name in enumerate(names)}
            self._require_all(sources, [*shapes])
            self.titles.update({name: array for name, (array, _) in sources.items()})
            arrays = sorted({array for array, _ in sources.values()})
            if len({shapes[array][0] for array in arrays}) > 1:
                raise ValueError(
                    f"its arrays differ in length: { {a: shapes[a][0] for a in arrays} }"
                )
            for parts in zip(*(_slices(archive.open(f"{array}.npy")) for array in arrays)):
                block = {name: parts[arrays.index(a)][:, k] for name, (a, k) in sources.items()}
                yield {n: v if n == "episode" else v.astype(float) for n, v in block.items()}


def _numbers(
    frame: Any, places: Mapping[str, int], titles: Sequence[str], offset: int, decimal: str
) -> Block:
    """Without empty rows and repeated headers. Any other text is an error."""
    import pandas

    frame = frame.dropna(how="all")
    if texts := [k for k in places.values() if frame[k].dtype.kind not in "fiub"]:
        frame = frame[frame[texts[0]].astype(str).str.strip() != titles[texts[0]].strip()]
    data = [k for name, k in places.items() if name not in ("episode", "time")]
    if "time" in places:  # a footer has words there, and no data
        frame = frame[frame[data].notna().any(axis=1)]
    block = {LINE: frame.index.to_numpy(float)}
    for name, k in places.items():
        column = frame[k]
        if column.dtype.kind not in "fiub":
            words = column.astype("string").str.strip().replace("", None)
            if name == "episode":
                block[name] = words.fillna("").to_numpy(str)
                continue
            column = pandas.to_numeric(
                words.str.replace(decimal, ".").str.replace("−", "-"), errors="coerce"
            )
            wanted = "a number"
            if name == "time" and column.isna().all():
                column = _seconds(words.str.replace(decimal, "."))
                wanted = "a number, a duration or an ISO date, such as 2024-01-31 12:00:05"
            if (wrong := column.isna() & words.notna()).any():
                row = wrong.idxmax()
                raise ValueError(
                    f"line {row + offset} has {words[row][:40]!r} for {name}, not {wanted}"
                )
        block[name] = column.to_numpy(float, na_value=np.nan)
    return block


def _seconds(words: Any) -> Any:
    """From dates, or from durations such as 00:01:05 and 5 sec."""
    import pandas

    dates = pandas.to_datetime(words, format="ISO8601", utc=True, errors="coerce")
    if dates.notna().any():
        return (dates - pandas.Timestamp(0, tz="UTC")).dt.total_seconds()
    return pandas.to_timedelta(words, errors="coerce").dt.total_seconds()


def _header(stream: Any) -> tuple[tuple[int, ...], bool, Any]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def _slices(stream: Any) -> Iterator[Any]:
    """Blocks of an array's rows. One that is stored by columns must be read whole."""
    shape, by_columns, kind = _header(stream)
    if kind.hasobject:
        raise ValueError("it holds Python objects, which are never unpickled")
    width = int(np.prod(shape[1:]))
    whole = np.frombuffer(stream.read(), kind).reshape(width, -1).T if by_columns else None
    for first in range(0, shape[0], _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, shape[0] - first)
        if whole is None:
            yield np.frombuffer(stream.read(count * width * kind.itemsize), kind).reshape(
                count, width
            )
        else:
            yield whole[first : first + count]
