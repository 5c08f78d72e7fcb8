"""Names and expressions: from parse trees to checked `Expr` graphs."""

from __future__ import annotations

import copy
import graphlib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from lark import Token

from bddabs.core.errors import did_you_mean
from bddabs.language.syntax import Document, Node
from bddabs.space import expressions
from bddabs.space.expressions import FALSE, TRUE, Expr, all_of, apply, constant, largest, smallest
from bddabs.space.grid import Axis
from bddabs.space.regions import arc

_BUILT_IN = {
    "pi": constant(math.pi),
    "π": constant(math.pi),
    "deg": constant(math.pi / 180),
    "true": TRUE,
    "false": FALSE,
}
_RESERVED = {"if", "then", "else", "not", "and", "or", "in", "let", "next"}
_ARITIES = {
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "sqrt"), 1),
    **dict.fromkeys(("tanh", "abs", "sign", "floor"), 1),
    **{"atan2": 2, "min": 2, "max": 2, "clip": 3},
}
_RELATIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
    "==": lambda a, b: (a <= b) & (a >= b),
    "!=": lambda a, b: (a < b) | (a > b),
}


class Names:
    """Every name that a spec declares, and what kind of thing it is."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.declared: dict[str, tuple[str, Token]] = {}
        self.periodic: dict[Expr, Axis] = {}

    def declare(self, name: Token, kind: str) -> None:
        if name in _BUILT_IN or name.lower() in _RESERVED or "." in name:
            raise self.document.error(name, f"'{name}' is built in; choose another name")
        if name in self.declared:
            earlier, token = self.declared[name]
            raise self.document.error(name, f"'{name}' is already {earlier}, on line {token.line}")
        self.declared[str(name)] = kind, name


class Scope:
    """The names that one kind of expression may use. `purpose` names that kind in errors."""

    def __init__(self, names: Names, purpose: str, values: Mapping[str, Expr]) -> None:
        self._names = names
        self._error = names.document.error
        self._purpose = purpose
        self._values = dict(values)

    def extended(self, purpose: str, variables: Iterable[str] = ()) -> Scope:
        added = {name: expressions.variable(name) for name in variables}
        return Scope(self._names, purpose, self._values | added)

    def elsewhere(self, document: Document, purpose: str) -> Scope:
        """For expressions that stand in another document."""
        names = copy.copy(self._names)
        names.document = document
        return Scope(names, purpose, self._values)

    def define(self, definitions: Iterable[Node], build: Callable[[Node], Expr]) -> None:
        """Add `name = expression` statements, which may use each other in any order."""
        by_name: dict[str, Any] = {str(d.children[0]): d.children for d in definitions}
        uses = {
            name: [str(n.children[0]) for n in body.find_data("name") if n.children[0] in by_name]
            for name, (_, body) in by_name.items()
        }
        try:
            order = list(graphlib.TopologicalSorter(uses).static_order())
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            message = f"'{cycle[0]}' is defined by itself: {' uses '.join(cycle)}"
            raise self._error(by_name[cycle[0]][0], message) from None
        for name in order:
            self._values[name] = build(by_name[name][1])

    def number(self, tree: Node) -> Expr:
        return self._typed(tree, self._build(tree), predicate=False)

    def predicate(self, tree: Node) -> Expr:
        return self._typed(tree, self._build(tree), predicate=True)

    def either(self, tree: Node) -> Expr:
        return self._build(tree)

    def value(self, tree: Node) -> float:
        """In a scope of constants: the finite value of `tree`."""
        value = self.number(tree).value
        if not math.isfinite(value):
            raise self._error(tree, f"this is {value}, not a finite number")
        return value

    def whole(self, tree: Node, what: str, least: float = 1) -> int:
        value = self.value(tree)
        if abs(value - round(value)) > 1e-9 or round(value) < least:
            floor = f" of at least {least:g}" if math.isfinite(least) else ""
            raise self._error(tree, f"{what} must be a whole number{floor}, not {value:g}")
        return round(value)

    def positive(self, tree: Node, what: str) -> float:
        if (value := self.value(tree)) <= 0:
            raise self._error(tree, f"{what} must be positive, not {value:g}")
        return value

    def _typed(self, tree: Node, built: Expr, *, predicate: bool) -> Expr:
        if predicate and not built.is_predicate:
            raise self._error(tree, "this is a number; a condition such as 'x < 1' belongs here")
        if built.is_predicate and not predicate:
            raise self._error(
                tree, "this is a condition; a number belongs here, as in 'if P then 1 else 0'"
            )
        return built

    def _build(self, root: Node) -> Expr:
        built: dict[int, Expr] = {}
        for tree in root.iter_subtrees():  # children first, without recursion
            args = [
                self._typed(child, built[id(child)], predicate=_takes_predicate(tree, position))
                for position, child in enumerate(tree.children)
                if not isinstance(child, Token)
            ]
            built[id(tree)] = self._combine(tree, args)
        return built[id(root)]

    def _combine(self, tree: Node, args: list[Expr]) -> Expr:
        tokens = [child for child in tree.children if isinstance(child, Token)]
        match tree.data:
            case "number":
                return constant(float(tokens[0]))
            case "name":
                return self._look_up(tokens[0])
            case "call":
                return self._call(tokens[0], args)
            case "comparison":
                return all_of(_RELATIONS[r](a, b) for r, a, b in zip(tokens, args, args[1:]))
            case "between":
                return self._between(tree, *args)
            case "pow":
                return expressions.power(*args)
        return apply(tree.data.removesuffix("_"), *args)

    def _look_up(self, name: Token) -> Expr:
        if name in self._values:
            return self._values[name]
        if name in self._names.declared:
            kind = self._names.declared[name][0]
            raise self._error(name, f"'{name}' is {kind}, which {self._purpose} cannot use")
        if name.lower() in _BUILT_IN:
            return _BUILT_IN[name.lower()]
        hint = did_you_mean(name, [*self._values, *self._names.declared, *_BUILT_IN])
        raise self._error(name, f"unknown name '{name}'{hint}")

    def _call(self, name: Token, args: list[Expr]) -> Expr:
        function = name.lower()
        if function not in _ARITIES:
            hint = did_you_mean(name, _ARITIES)
            if name in self._values:
                hint = f"; did you mean '{name}*(...)'?"
            raise self._error(name, f"unknown function '{name}'{hint}")
        arity = _ARITIES[function]
        if function in ("min", "max") and len(args) >= arity:
            return smallest(*args) if function == "min" else largest(*args)
        if len(args) != arity:
            wanted = "1 argument" if arity == 1 else f"{arity} arguments"
            raise self._error(name, f"'{name}' takes {wanted}, not {len(args)}")
        if function == "clip":
            return smallest(largest(args[0], args[1]), args[2])
        return apply(function, *args)

    def _between(self, tree: Node, value: Expr, low: Expr, high: Expr) -> Expr:
        axis = self._names.periodic.get(value)
        if (low > high) is TRUE:
            hint = "put the lower end first"
            if axis:
                hint = f"to cross the seam, add the period {axis.span:.6g} to the upper end"
            raise self._error(tree, f"the range [{low.value:g}, {high.value:g}] is empty; {hint}")
        return arc(axis, low, high) if axis else (value >= low) & (value <= high)


def _takes_predicate(tree: Node, position: int) -> bool:
    return tree.data in ("and_", "or_", "not_") or (tree.data == "if_" and position == 0)
