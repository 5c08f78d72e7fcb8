"""The chosen inputs as one BDD in CUDD's text format, with a map of its variables beside it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.control.controller import Controller
from bddabs.core.arrays import Ints
from bddabs.core.files import write_atomically
from bddabs.formats.exports.text import write_legend
from bddabs.symbolic.diagram import Builder, Diagram, distinct, tidied
from bddabs.symbolic.layout import Role

_NODES_AT_ONCE = 2**16


def write(controller: Controller, path: Path) -> dict[str, Any]:
    """From the top: memory and state bits, input bits, and the bits of the next memory."""
    controller.require_no_holds("DDDMP")
    layout, flat = controller.layout, controller.flat
    tested = controller.policy.levels
    inputs, memory = layout.levels_of(Role.INPUT), layout.levels_of(Role.MEMORY)
    values = layout.split({Role.INPUT: np.maximum(flat.answers, 0), Role.MEMORY: flat.memories})
    outputs = [
        values[field] >> place & 1 for field, place in (layout.bits[k] for k in inputs + memory)
    ]
    rows, root = _complemented(_relation(flat.diagram, flat.answers >= 0, outputs, len(tested)))

    levels = [*tested, *inputs, *memory]
    variables = [
        {
            "name": layout.names[k],
            "role": layout.bits[k].field.role.value,
            "axis": layout.bits[k].field.axis,
            "bit": layout.bits[k].position,
        }
        for k in levels
    ]
    for variable in variables[len(levels) - len(memory) :]:
        variable |= {"name": f"next.{variable['name']}", "role": "next memory"}
    names = [str(variable["name"]) for variable in variables]
    support, rows[:, 0] = distinct(rows[:, 0], len(levels))
    ids = " ".join(map(str, support))

    def text() -> Iterator[str]:
        yield f".ver DDDMP-2.0\n.mode A\n.varinfo 0\n.nnodes {len(rows) + 1}\n.nvars {len(names)}\n"
        yield f".nsuppvars {len(support)}\n.suppvarnames {' '.join(names[k] for k in support)}\n"
        yield f".orderedvarnames {' '.join(names)}\n.ids {ids}\n.permids {ids}\n"
        yield f".nroots 1\n.rootids {root}\n.nodes\n1 T 1 0 0\n"
        for first in range(0, len(rows), _NODES_AT_ONCE):
            numbered = enumerate(rows[first : first + _NODES_AT_ONCE].tolist(), first + 2)
            yield "".join(f"{k} {support[v]} {v} {high} {low}\n" for k, (v, high, low) in numbered)
        yield ".end\n"

    write_atomically(path, text())
    legend = write_legend(controller, path, {"variables": variables})
    return {"nodes": len(rows) + 1, "variable_map": legend}


def _relation(diagram: Diagram, answered: Any, outputs: list[Ints], first: int) -> Diagram:
    """Each leaf becomes the cube of its `outputs`, on the levels from `first`."""
    builder, nodes = Builder(), np.zeros(len(diagram.level), np.int64)
    cubes = answered.astype(np.int64)
    for level, bit in reversed(list(enumerate(outputs, first))):
        cubes = builder.join(level, cubes * (1 - bit), cubes * bit)
    nodes[: len(cubes)] = cubes
    for level in reversed(range(first)):
        at = np.flatnonzero(diagram.level == level)
        nodes[at] = builder.join(level, nodes[diagram.low[at]], nodes[diagram.high[at]])
    return tidied(builder.finish(nodes[list(diagram.roots)]))


def _complemented(bdd: Diagram) -> tuple[Ints, int]:
    """Rows of level, then and else, and the root. Nodes count from 1, which is true; a negative
    number is a complement, which a then edge never is."""
    ids, rows = np.zeros(len(bdd.level), np.int64), [np.zeros((0, 3), np.int64)]
    ids[:2], size = (-1, 1), 2
    for level in np.unique(bdd.level[2:])[::-1]:
        at = np.flatnonzero(bdd.level == level)
        sign = np.sign(ids[bdd.high[at]])
        keys, which = distinct(
            (ids[bdd.high[at]] * 2 * size + ids[bdd.low[at]]) * sign + size, 2 * size**2
        )
        high, low = np.divmod(keys, 2 * size)
        rows.append(np.column_stack([np.full(len(keys), level), high, low - size]))
        ids[at], size = sign * (size + which), size + len(keys)
    return np.vstack(rows), int(ids[bdd.roots[0]])
