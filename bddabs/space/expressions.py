"""Expressions as a shared graph, and their evaluation on arrays.

Equations, regions, integrator steps, interval bounds and the quantiser are all built as `Expr`, so
each is written once and can run in NumPy or be compiled. Equal expressions are one object. No walk
recurses, so depth is no concern.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, Protocol, Self, TypeVar
from weakref import WeakValueDictionary

import numpy as np

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "pow": np.power,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "min": np.minimum,
    "max": np.maximum,
    "if": np.where,
    "jump": np.zeros_like,  # the slope of a step function: 0, but unbounded on a box with a step
}
_LOGIC: dict[str, Callable[..., Any]] = {
    "lt": np.less,
    "le": np.less_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
}
_OPERATIONS = _ARITHMETIC | _LOGIC


class Expr:
    """A number or a truth value: a constant, a variable, or an operation on `args`."""

    __slots__ = ("__weakref__", "args", "op", "value")

    def __init__(self, op: str, args: tuple[Expr, ...], value: Any) -> None:
        self.op = op
        self.args = args
        self.value = value

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @property
    def is_predicate(self) -> bool:
        return self.op in _LOGIC or isinstance(self.value, bool)

    def __add__(self, other: Operand) -> Expr:
        return apply("add", self, other)

    def __radd__(self, other: Operand) -> Expr:
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> Expr:
        return apply("sub", self, other)

    def __rsub__(self, other: Operand) -> Expr:
        return apply("sub", other, self)

    def __mul__(self, other: Operand) -> Expr:
        return apply("mul", self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return apply("mul", other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return apply("div", self, other)

    def __rtruediv__(self, other: Operand) -> Expr:
        return apply("div", other, self)

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __lt__(self, other: Operand) -> Expr:
        return apply("lt", self, other)

    def __le__(self, other: Operand) -> Expr:
        return apply("le", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return apply("lt", other, self)

    def __ge__(self, other: Operand) -> Expr:
        return apply("le", other, self)

    def __and__(self, other: Expr) -> Expr:
        return apply("and", self, other)

    def __or__(self, other: Expr) -> Expr:
        return apply("or", self, other)

    def __invert__(self) -> Expr:
        return apply("not", self)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value until it is evaluated")


Operand = Expr | float

_known: WeakValueDictionary[tuple[str, tuple[Expr, ...], str], Expr] = WeakValueDictionary()


def _node(op: str, args: tuple[Expr, ...] = (), value: Any = None) -> Expr:
    return _known.setdefault((op, args, repr(value)), Expr(op, args, value))


def constant(value: Operand) -> Expr:
    if isinstance(value, Expr):
        return value
    return _node("constant", value=value if isinstance(value, bool) else float(value) + 0.0)


def variable(name: str) -> Expr:
    return _node("variable", value=name)


TRUE, FALSE, ZERO, ONE = constant(True), constant(False), constant(0.0), constant(1.0)

# For each operation: the operand that changes nothing, and the one that decides the result.
_UNITS = {"add": (ZERO, None), "mul": (ONE, ZERO), "and": (TRUE, FALSE), "or": (FALSE, TRUE)}


def apply(op: str, *operands: Operand) -> Expr:
    """The operation, with constants folded and identities removed."""
    args = tuple(map(constant, operands))
    if all(arg.is_constant for arg in args):
        with np.errstate(all="ignore"):
            return constant(_OPERATIONS[op](*(arg.value for arg in args)).item())
    first, last = args[0], args[-1]
    if op in _UNITS:
        neutral, absorbing = _UNITS[op]
        if absorbing is not None and absorbing in args:
            return absorbing
        if neutral in args:
            return last if first is neutral else first
    if op in ("and", "or", "min", "max") and first is last:
        return first
    if op in ("neg", "not") and first.op == op:
        return first.args[0]
    if (op == "sub" and last is ZERO) or (op == "div" and last is ONE):
        return first
    if op == "sub" and first is ZERO:
        return -last
    if op == "if" and (first.is_constant or args[1] is last):
        return args[1] if first is TRUE else last
    return _node(op, args)


def where(condition: Expr, then: Operand, otherwise: Operand) -> Expr:
    return apply("if", condition, then, otherwise)


def floor(value: Expr) -> Expr:
    return apply("floor", value)


def smallest(*values: Operand) -> Expr:
    return functools.reduce(functools.partial(apply, "min"), map(constant, values))


def largest(*values: Operand) -> Expr:
    return functools.reduce(functools.partial(apply, "max"), map(constant, values))


def all_of(predicates: Iterable[Expr]) -> Expr:
    return functools.reduce(Expr.__and__, predicates, TRUE)


def any_of(predicates: Iterable[Expr]) -> Expr:
    return functools.reduce(Expr.__or__, predicates, FALSE)


def total(terms: Iterable[Expr]) -> Expr:
    return functools.reduce(Expr.__add__, terms, ZERO)


def power(base: Expr, exponent: Expr) -> Expr:
    """Small whole powers become products, which vectorise and enclose tightly."""
    if base.is_constant or not exponent.is_constant:
        return apply("pow", base, exponent)
    if exponent.value == 0.5:
        return apply("sqrt", base)
    if not (exponent.value.is_integer() and abs(exponent.value) <= 1024):
        return apply("pow", base, exponent)
    product = ONE
    for digit in f"{abs(int(exponent.value)):b}":
        product = product * product * (base if digit == "1" else ONE)
    return product if exponent.value >= 0 else 1.0 / product


class _HasArgs(Protocol):
    @property
    def args(self) -> tuple[Self, ...]: ...


Node = TypeVar("Node", bound=_HasArgs)
Part = TypeVar("Part")


def walk(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """Each node under `roots` once, after its operands. The walk does not enter `known` nodes."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node not in seen and node not in known:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return order


def linked(nodes: Iterable[Part], leaves: Callable[[Part], Iterable[object]]) -> list[list[Part]]:
    """`nodes` in groups that have no `leaves` in common."""
    groups: dict[frozenset[object], list[Part]] = {}
    for node in nodes:
        own = frozenset(leaves(node))
        sharing = [other for other in groups if other & own or other == own]
        members = [member for other in sharing for member in groups.pop(other)]
        groups[own.union(*sharing)] = [*members, node]
    return list(groups.values())


def variables_in(*roots: Expr) -> set[Expr]:
    return {node for node in walk(roots) if node.op == "variable"}


def spelled_out(roots: Sequence[Expr]) -> list[object]:
    """Plain data that is equal only for equal expressions."""
    places = {node: place for place, node in enumerate(walk(roots))}
    nodes = [(node.op, repr(node.value), [places[arg] for arg in node.args]) for node in places]
    return [nodes, [places[root] for root in roots]]


def invariant_parts(roots: Sequence[Expr], fixed: Iterable[Expr]) -> list[Expr]:
    """The largest parts of `roots` that depend on `fixed` variables alone."""
    steady, used = set(fixed), list(roots)
    for node in walk(roots):
        if node.args and all(arg in steady or arg.is_constant for arg in node.args):
            steady.add(node)
        else:
            used += node.args
    return [node for node in dict.fromkeys(used) if node in steady]


def substitute(roots: Sequence[Expr], replacements: Mapping[Expr, Expr]) -> list[Expr]:
    done = dict(replacements)
    for node in walk(roots, replacements):
        done[node] = apply(node.op, *(done[arg] for arg in node.args)) if node.args else node
    return [done[root] for root in roots]


class Evaluator:
    """`outputs` as a NumPy function of `parameters`; every result has their common shape."""

    def __init__(self, parameters: Sequence[Expr], outputs: Sequence[Expr]) -> None:
        order = walk(outputs, set(parameters))
        slots = {node: slot for slot, node in enumerate([*parameters, *order])}
        last_use = {arg: node for node in order for arg in node.args}
        kept = set(outputs)
        self._initial = [node.value for node in order]
        self._outputs = [slots[node] for node in outputs]
        self._steps = [
            (
                slots[node],
                _OPERATIONS[node.op],
                [slots[arg] for arg in node.args],
                [slots[arg] for arg in node.args if last_use[arg] is node and arg not in kept],
            )
            for node in order
            if not node.is_constant
        ]

    def __call__(self, *arguments: Any) -> list[Any]:
        values = [*arguments, *self._initial]
        with np.errstate(all="ignore"):
            for slot, operation, operands, spent in self._steps:
                values[slot] = operation(*[values[operand] for operand in operands])
                for operand in spent:
                    values[operand] = None
        shape = np.broadcast_shapes(*{np.shape(argument) for argument in arguments})
        results = [values[slot] for slot in self._outputs]
        return [r if np.shape(r) == shape else np.full(shape, r) for r in results]
