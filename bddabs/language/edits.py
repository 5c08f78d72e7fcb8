"""Variants of a spec, as changes to its text, so that advice is exactly what was tried."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from bddabs.language.problem import Problem, Source
from bddabs.language.syntax import Document, Node

_Span = tuple[int, int, str]


class Editor:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._document = Document(problem.source)
        self._task, self._avoid = self._statements("task")[0].children

    def cells(self, counts: Mapping[str, int]) -> Source:
        states = (statement.children for statement in self._statements("state"))
        return self._with(_put(s[3], counts[s[0]]) for s in states if s[0] in counts)

    def domain(self, share: float) -> Source:
        """More cells of the same size at both ends of each range."""
        axes = {axis.name: axis for axis in self._problem.grid.axes if not axis.periodic}
        spans = []
        for name, low, high, cells, *_ in (s.children for s in self._statements("state")):
            if axis := axes.get(name):
                more = math.ceil(share * axis.cells)
                spans += [_put(low, axis.edge(-more)), _put(high, axis.edge(axis.cells + more))]
                spans.append(_put(cells, axis.cells + 2 * more))
        return self._with(spans)

    def period(self, factor: float) -> Source:
        """A deadline in steps keeps its length in time."""
        period, deadline = self._problem.period, self._problem.requirement.deadline
        assert period
        spans = [_put(self._statements("ode")[0].children[0], period * factor)]
        if deadline and not self._task.children[2]:
            spans.append(_put(self._task.children[1], math.floor(deadline / factor)))
        return self._with(spans)

    def deadline(self, steps: int) -> Source:
        _, amount, in_seconds = self._task.children
        unit = self._problem.period if in_seconds else None
        return self._with([_put(amount, steps * (unit or 1))])

    def disturbances(self, share: float) -> Source:
        """Each range shrinks about its middle."""
        return self._with(
            _put(tree, d.middle + share * (end - d.middle))
            for statement, d in zip(self._statements("disturbance"), self._problem.disturbances)
            for tree, end in zip(statement.children[1:], (d.low, d.high))
        )

    def errors(self, share: float) -> Source:
        errors = {axis.name: axis.error for axis in self._problem.grid.axes if axis.error}
        states = (statement.children for statement in self._statements("state"))
        return self._with(_put(s[5], share * errors[s[0]]) for s in states if s[0] in errors)

    def inputs(self, reach: int, detail: int) -> Source:
        """Ranges `reach` times as wide, with levels `detail` times as close."""
        values = {axis.name: axis.values for axis in self._problem.inputs.axes}
        return self._with(
            span
            for name, low, high, levels in (s.children for s in self._statements("input"))
            for span in (
                _put(low, reach * values[name][0]),
                _put(high, reach * values[name][-1]),
                _put(levels, reach * detail * (len(values[name]) - 1) + 1),
            )
        )

    def task(self, words: str) -> Source:
        """Another task, with the same `avoid`."""
        return self._with([(self._task.meta.start_pos, self._task.meta.end_pos, words)])

    def easier_tasks(self) -> Iterator[tuple[str, Source]]:
        """The task without one of its parts, and the words of that part."""
        words = self._document.words
        parts: list[Node] = []
        if self._task.data == "patrol":
            parts = self._task.children
        elif self._task.data == "ltlf":
            (rest,) = self._task.children
            while rest.data == "f_and":
                rest, part = rest.children
                parts.insert(0, part)
            parts.insert(0, rest)
        joint = ", " if self._task.data == "patrol" else " & "
        for part in parts if len(parts) > 1 else ():
            text = joint.join(words(other) for other in parts if other is not part)
            span = parts[0].meta.start_pos, self._task.meta.end_pos, text
            yield words(part), self._with([span])
        if self._avoid is not None:
            span = self._task.meta.end_pos, self._statements("task")[0].meta.end_pos, ""
            yield f"avoid {words(self._avoid)}", self._with([span])

    def _statements(self, kind: str) -> list[Any]:
        return [statement for statement in self._document.statements if statement.data == kind]

    def _with(self, spans: Iterable[_Span]) -> Source:
        text = self._problem.source.text
        for start, end, new in sorted(spans, reverse=True):
            text = text[:start] + new + text[end:]
        return replace(self._problem.source, text=text)


def _put(tree: Node, value: float) -> _Span:
    return tree.meta.start_pos, tree.meta.end_pos, f"{value:.12g}"
