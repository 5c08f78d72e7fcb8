"""`lookup` as a filter: a CSV row of states in, a CSV row of inputs out."""

from __future__ import annotations

import codecs
import contextlib
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from bddabs.control.controller import Controller
from bddabs.core.errors import OutsideDomain, UsageError

_LONGEST_LINE = 2**16
_TITLE_LINES = 10


def answer_stream(controller: Controller, memory: int | None) -> None:
    """The rows are the steps of one run. Once its task is done, a new run begins."""
    names, run = controller.inputs.names, controller.start(memory)
    with_memory = controller.memories > 1
    first_memory = controller.start().memory
    blanks = [""] * len(names)
    print(",".join([*names, "status,memory" if with_memory else "status"]), flush=True)
    for state in _states(controller.grid.names):
        try:
            u = run.step(state)
            answer = [*blanks, "done"] if u is None else [*map(repr, u.tolist()), "input"]
        except OutsideDomain:
            answer = [*blanks, "no input"]
        if run.done:
            run.done, run.memory = False, first_memory
        if with_memory:
            answer.append(str(run.memory))
        print(",".join(answer))


def _lines() -> Iterator[str]:
    """Answers are flushed before each wait, so a program at the other end gets each in time."""
    stream: Any = sys.stdin.buffer
    decoder, rest = codecs.getincrementaldecoder("utf-8-sig")("replace"), ""
    while block := stream.read1(_LONGEST_LINE):
        *lines, rest = re.split("\r?\n|\r(?=.)", rest + decoder.decode(block))
        if len(rest) > _LONGEST_LINE:
            raise UsageError("standard input has a line that is too long for a state")
        yield from lines
        sys.stdout.flush()
    yield rest


def _states(names: Sequence[str]) -> Iterator[list[float]]:
    """A header names the columns, in any order. Without one, a row has just the states."""
    columns: list[int] | None = None
    width, title, begun = len(names), None, False
    for number, line in enumerate(_lines(), start=1):
        separator = next((mark for mark in ";\t," if mark in line), None)
        fields = [field.strip().strip('"') for field in line.split(separator)]
        if not any(fields):
            continue
        folded = [field.casefold() for field in fields]
        if not begun and all(name.casefold() in folded for name in names):
            columns = [
                fields.index(n) if n in fields else folded.index(n.casefold()) for n in names
            ]
            width, title, begun = len(fields), None, True
            continue
        state = None
        if len(fields) >= width and not any(fields[width:]):
            with contextlib.suppress(ValueError):
                state = [float(fields[k].replace(",", ".")) for k in columns or range(width)]
        if state is None and not begun and number <= _TITLE_LINES and re.match(r"\W*[^\W\d]", line):
            title = title or (number, line)
            continue
        if state is None or title:
            number, line = title or (number, line)
            raise UsageError(
                f"line {number} is not a header, or numbers for {','.join(names)}: {line[:80]!r}"
            )
        begun = True
        yield state
