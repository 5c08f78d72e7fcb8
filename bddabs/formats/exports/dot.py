"""A Graphviz drawing of the decision diagram, and of the task's automaton if it has one."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bddabs.control.controller import Controller, is_from_a_table
from bddabs.control.policy import DONE, NO_INPUT
from bddabs.core import limits
from bddabs.core.files import write_atomically
from bddabs.language.reader import read_problem
from bddabs.language.requirements import Mission, Patrol, Task
from bddabs.logic.automaton import Automaton
from bddabs.space.grid import describe

_ADVICE = "Graphviz cannot lay that out; export to dddmp."


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def write(controller: Controller, path: Path) -> dict[str, Any]:
    flat, layout = controller.flat.smallest(), controller.layout
    diagram, names = flat.diagram, dict(zip(layout.bits, layout.names))
    limits.require(len(diagram.level), limits.DRAWN_NODES, "nodes to draw", _ADVICE)

    def text() -> Iterator[str]:
        yield 'digraph controller {\nsubgraph cluster_bdd {\nlabel="dashed: the bit is 0"\n'
        for k, (answer, memory) in enumerate(zip(flat.answers, flat.memories)):
            label = {DONE: "done", NO_INPUT: "no input"}.get(answer)
            if label is None:
                label = describe(layout.inputs.names, layout.inputs.table[:, answer], 6)
                label += f", memory {memory}" * (layout.memory.size > 1)
            yield f"n{k} [shape=box, label={_quoted(label)}]\n"
        for k in range(diagram.leaves, len(diagram.level)):
            yield f"n{k} [label={_quoted(names[flat.bits[diagram.level[k]]])}]\n"
            yield f"n{k} -> n{diagram.low[k]} [style=dashed]\nn{k} -> n{diagram.high[k]}\n"
        yield "}\n"
        if not is_from_a_table(controller.report):  # whose memory is not the automaton's stage
            yield from _stages(read_problem(controller.source).task)
        yield "}\n"

    write_atomically(path, text())
    return {"nodes": len(diagram.level)}


def _stages(task: Task) -> Iterator[str]:
    if isinstance(task, Mission):
        accepting, edges = task.automaton.accepting.tolist(), _edges(task.automaton)
    elif isinstance(task, Patrol):
        accepting = [False] * task.stages
        edges = {(k, (k + 1) % task.stages): [r.text] for k, r in enumerate(task.regions)}
    else:
        return
    yield 'subgraph cluster_automaton {\nlabel="task.stage"\nbegin [shape=point]\nbegin -> q0\n'
    for k, accepts in enumerate(accepting):
        yield f'q{k} [shape={"double" * accepts}circle, label="{k}"]\n'
    for (source, target), guards in edges.items():
        yield f"q{source} -> q{target} [label={_quoted(' | '.join(guards))}]\n"
    yield "}\n"


def _edges(automaton: Automaton) -> dict[tuple[int, int], list[str]]:
    """A guard speaks of cells: `in a` and `outside a` are both false on the border of `a`."""
    guards, count = automaton.guards, 0
    words = [f"outside {a[1:]}" if a[0] == "!" else f"in {a}" for a in automaton.atoms]
    edges: dict[tuple[int, int], list[str]] = {}
    stack: list[tuple[int, int, tuple[str, ...]]] = [
        (q, root, ()) for q, root in enumerate(guards.roots)
    ]
    while stack:
        source, node, path = stack.pop()
        if node < automaton.states:
            edges.setdefault((source, node), []).append(" & ".join(path) or "true")
            limits.require(
                count := count + 1, limits.DRAWN_NODES, "guards or more to draw", _ADVICE
            )
        else:
            word = words[guards.level[node]]
            stack.append((source, int(guards.low[node]), (*path, f"not {word}")))
            stack.append((source, int(guards.high[node]), (*path, word)))
    return dict(sorted(edges.items()))
