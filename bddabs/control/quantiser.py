"""The grid's quantiser as source text, for one state at a time. It holds no text of the user's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from bddabs.space.expressions import TRUE, Expr, walk
from bddabs.space.grid import Grid


class Dialect(NamedTuple):
    """Templates: one for each operation that the quantiser uses, and for its statements."""

    operations: Mapping[str, str]
    number: str
    product: str
    truth: str
    refuse_unless: str
    result: str


ARITHMETIC = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "lt": "{} < {}",
    "le": "{} <= {}",
}
PYTHON = Dialect(
    ARITHMETIC
    | {"and": "{} and {}", "abs": "abs({})", "floor": "{} // 1.0", "if": "{1} if {0} else {2}"},
    number="{} = {}",
    product="{} = {}",
    truth="{} = {}",
    refuse_unless="if not {}:\n    return None",
    result="i{} = int({})",
)


def statements(grid: Grid, dialect: Dialect) -> Iterator[str]:
    """From `x[k]` to the index `i<k>` along each axis. Nothing but a comparison sees NaN."""
    names: dict[Expr, str] = {x: f"x[{k}]" for k, x in enumerate(grid.variables)}

    for k, axis in enumerate(grid.axes):
        for condition in (axis.contains(axis.variable), axis.is_whole_enough(axis.variable)):
            if condition is not TRUE:
                yield from computed(condition, names, dialect)
                yield dialect.refuse_unless.format(names[condition])
        yield from computed(cell := axis.cell(axis.variable), names, dialect)
        yield dialect.result.format(k, names[cell])


def computed(
    root: Expr, names: dict[Expr, str], dialect: Dialect, spelled: Callable[[float], str] = repr
) -> Iterator[str]:
    """A statement for each node that `names` lacks, and then has."""
    for node in walk([root], names):
        if node.is_constant:
            names[node] = f"({spelled(node.value)})" if node.value < 0 else spelled(node.value)
            continue
        text = dialect.operations[node.op].format(*(names[arg] for arg in node.args))
        names[node] = f"v{len(names)}"
        number = dialect.product if node.op == "mul" else dialect.number
        yield (dialect.truth if node.is_predicate else number).format(names[node], text)
