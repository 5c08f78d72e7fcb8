"""A log as a text table, in blocks. The first lines show its dialect, and pandas reads the rest."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas

from bddabs.plants.logs.columns import LINE, ROWS_AT_ONCE, Block, Columns

_LINES_TO_SEARCH = 100
_LONGEST_LINE = 2**16
_SEPARATORS = ",;\t| "
_BEGINS_A_NUMBER = r"\s*[-+−]?[.,]?\d(?!\d*/)"
_GROUPED = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # such as 1,250, which may be thousands


class _Dialect(NamedTuple):
    separator: str
    decimal: str
    titles: list[str]
    places: dict[str, int]
    skipped: int  # lines before the first row


def table_blocks(columns: Columns) -> Iterator[Block]:
    # A byte of another encoding stays visible and distinct, and harms no number.
    with columns.path.open(encoding="utf-8-sig", errors="backslashreplace") as stream:
        first_lines = iter(lambda: stream.readline(_LONGEST_LINE), "")
        dialect = _dialect(columns, list(itertools.islice(first_lines, _LINES_TO_SEARCH)))
        columns.titles.update({n: dialect.titles[k].strip() for n, k in dialect.places.items()})
        stream.seek(0)
        for _ in range(dialect.skipped):
            stream.readline()
        width = len(dialect.titles)
        for frame in pandas.read_csv(
            stream,
            sep=r"\s+" if dialect.separator == " " else dialect.separator,
            decimal=dialect.decimal,
            names=range(width + 1),
            skipinitialspace=dialect.separator != "\t",
            skip_blank_lines=False,
            chunksize=ROWS_AT_ONCE,
            low_memory=False,
        ):
            if not isinstance(frame.index, pandas.RangeIndex):
                raise ValueError("the first row has more values than there are columns")
            frame.index += dialect.skipped + 1
            if (spare := frame.pop(width).notna()).any():
                raise ValueError(f"line {spare.idxmax()} has more values than there are columns")
            yield _block(frame, dialect)


def _fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.strip(" \n#%")], delimiter=separator, skipinitialspace=True), [])


def _dialect(columns: Columns, lines: Sequence[str]) -> _Dialect:
    """The header is the line, and the separator, that give the most of the spec's names."""
    if "\0" in "".join(lines):
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8")
    candidates = [(k, mark) for k, line in enumerate(lines) if line.strip() for mark in _SEPARATORS]
    if not candidates:
        raise ValueError("it is empty")
    header, separator = max(
        candidates, key=lambda c: len(columns.match(_fields(lines[c[0]], c[1]), strict=False))
    )
    titles, skipped = _fields(lines[header], separator), header + 1
    below = _fields("".join(lines[skipped : skipped + 1]), separator)
    if not any(re.match(_BEGINS_A_NUMBER, field) for field in below):
        skipped += 1  # a row of units
    body = [line for line in lines[skipped:] if line.strip()]
    rows = [_fields(line, separator) for line in body]
    if rows and all(len(row) == len(titles) + 1 and row[-1] for row in rows):
        # As R writes a table: with a name before each row, and no title for those.
        counts_up = [row[0] for row in rows] == [str(k + 1) for k in range(len(rows))]
        is_clock = {"time", "episode"} & set(columns.match(titles[:1], strict=False))
        if all(line.startswith('"') for line in body) or (counts_up and not is_clock):
            titles = ["", *titles]
    columns.require_all(places := columns.match(titles), titles)
    used = [k for name, k in places.items() if name != "episode"]
    values = [row[k].strip() for row in rows for k in used if k < len(row)]
    return _Dialect(separator, _decimal_mark(values, separator), titles, places, skipped)


def _decimal_mark(values: Sequence[str], separator: str) -> str:
    commas = [value for value in values if re.search(r"\d,\d", value)]
    if not commas:
        return "."
    points = [value for value in values if re.fullmatch(r"[-+]?[\d,]*\.[\d,]+", value)]
    may_be_thousands = all(re.fullmatch(_GROUPED, value) for value in commas)
    if (may_be_thousands and (separator == "," or points)) or (
        points and all(re.fullmatch(_GROUPED, value) for value in points)
    ):
        shown = " beside ".join(f"'{found[0]}'" for found in (commas, points) if found)
        raise ValueError(
            f"{shown} may have decimals or thousands; save the numbers with decimal points alone"
        )
    return ","


def _block(frame: Any, dialect: _Dialect) -> Block:
    """Without empty rows and repeated headers. Any other text is an error."""
    places: Mapping[str, int] = dialect.places
    frame = frame.dropna(how="all")
    if texts := [k for k in places.values() if frame[k].dtype.kind not in "fiub"]:
        frame = frame[frame[texts[0]].astype(str).str.strip() != dialect.titles[texts[0]].strip()]
    if "time" in places:  # a footer has words there, and no data
        data = [k for name, k in places.items() if name not in ("episode", "time")]
        frame = frame[frame[data].notna().any(axis=1)]
    block = {name: _column(frame[k], name, dialect.decimal) for name, k in places.items()}
    return {LINE: frame.index.to_numpy(float), **block}


def _column(column: Any, name: str, decimal: str) -> Any:
    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    words = column.astype("string").str.strip().replace("", None)
    if name == "episode":
        return words.fillna("").to_numpy(str)
    pointed = words.str.replace(decimal, ".").str.replace("−", "-")
    column, wanted = pandas.to_numeric(pointed, errors="coerce"), "a number"
    if name == "time" and column.isna().all():
        column = _seconds(pointed)
        wanted = "a number, a duration or an ISO date, such as 2024-01-31 12:00:05"
    if (wrong := column.isna() & words.notna()).any():
        line = wrong.idxmax()
        raise ValueError(f"line {line} has {words[line][:40]!r} for {name}, not {wanted}")
    return column.to_numpy(float, na_value=np.nan)


def _seconds(words: Any) -> Any:
    """From dates, or from durations such as 00:01:05 and 5 sec."""
    dates = pandas.to_datetime(words, format="ISO8601", utc=True, errors="coerce")
    if dates.notna().any():
        return (dates - pandas.Timestamp(0, tz="UTC")).dt.total_seconds()
    return pandas.to_timedelta(words, errors="coerce").dt.total_seconds()
