"""A Graphviz drawing of the decision diagram, and of the task's automaton if it has one."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bddabs.control.controller import Controller, is_from_a_table
from bddabs.control.headline import headline
from bddabs.control.holding import DONE, NO_INPUT
from bddabs.core import limits
from bddabs.core.files import MARK, write_atomically
from bddabs.language.reader import read_problem
from bddabs.solvers.games.objective import stages_of
from bddabs.space.grid import describe
from bddabs.tasks.compiler import compile_task
from bddabs.tasks.stages import Stages
from bddabs.tasks.task import Acceptance, Task

_ADVICE = "Graphviz cannot lay that out; export to dddmp."


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def write(controller: Controller, path: Path) -> dict[str, Any]:
    flat, layout = controller.flat.smallest(), controller.layout
    diagram, names = flat.diagram, dict(zip(layout.bits, layout.names))
    limits.require(len(diagram.level), limits.DRAWN_NODES, "nodes to draw", _ADVICE)

    def text() -> Iterator[str]:
        yield f"// A controller {MARK}.\n"
        yield f"digraph controller {{\nlabel={_quoted(headline(controller.report))}\n"
        yield 'subgraph cluster_bdd {\nlabel="dashed: the bit is 0"\n'
        for k, (answer, memory) in enumerate(zip(flat.answers, flat.memories)):
            label = {DONE: "done", NO_INPUT: "no input"}.get(answer)
            if label is None:
                label = describe(layout.inputs.names, layout.inputs.table[:, answer], 6)
                if layout.memory.size > 1:
                    label += f", memory {memory}"
                if flat.holding:
                    label += f", hold {flat.holds[k]}, rank {flat.ranks[k]}"
            yield f"n{k} [shape=box, label={_quoted(label)}]\n"
        for k in range(diagram.leaves, len(diagram.level)):
            yield f"n{k} [label={_quoted(names[flat.bits[diagram.level[k]]])}]\n"
            yield f"n{k} -> n{diagram.low[k]} [style=dashed]\nn{k} -> n{diagram.high[k]}\n"
        yield "}\n"
        # A table's memory is not the automaton's stage.
        if "task.stage" in layout.memory.names and not is_from_a_table(controller.report):
            yield from _drawn(compile_task(read_problem(controller.source)))
        yield "}\n"

    write_atomically(path, text())
    return {"nodes": len(diagram.level)}


def _drawn(task: Task) -> Iterator[str]:
    stages = stages_of(task)
    final = set(stages.targets[stages.marked]) if task.acceptance is Acceptance.REACH else set()
    yield 'subgraph cluster_automaton {\nlabel="task.stage"\nbegin [shape=point]\nbegin -> q0\n'
    for k in range(stages.count):
        yield f'q{k} [shape={"doublecircle" if k in final else "circle"}, label="{k}"]\n'
    for (source, target), guards in _edges(stages).items():
        yield f"q{source} -> q{target} [label={_quoted(' | '.join(guards))}]\n"
    yield "}\n"


def _edges(stages: Stages) -> dict[tuple[int, int], list[str]]:
    """A guard speaks of cells: `in a` and `outside a` are both false on the border of `a`."""
    guards, count = stages.guards, 0
    words = [f"outside {a[1:]}" if a[0] == "!" else f"in {a}" for a in stages.atoms]
    edges: dict[tuple[int, int], list[str]] = {}
    stack: list[tuple[int, int, tuple[str, ...]]] = [
        (q, root, ()) for q, root in enumerate(guards.roots)
    ]
    while stack:
        source, node, path = stack.pop()
        if node < len(stages.targets):
            edges.setdefault((source, int(stages.targets[node])), []).append(
                " & ".join(path) or "true"
            )
            count += 1
            limits.require(count, limits.DRAWN_NODES, "guards or more to draw", _ADVICE)
        else:
            word = words[guards.level[node]]
            stack.append((source, int(guards.low[node]), (*path, f"not {word}")))
            stack.append((source, int(guards.high[node]), (*path, word)))
    return dict(sorted(edges.items()))
