"""Partial derivatives, fit for the mean value theorem on a box.

At a corner, as in `abs` or `min`, their enclosure holds the slopes on both sides. Across a step it
is NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from bddabs.space.expressions import ONE, ZERO, Expr, apply, power, total, walk, where

# The partial derivative of a node `y` with respect to each of its operands.
_PARTIALS: dict[str, Callable[..., Sequence[Expr]]] = {
    "add": lambda y, a, b: (ONE, ONE),
    "sub": lambda y, a, b: (ONE, -ONE),
    "neg": lambda y, a: (-ONE,),
    "mul": lambda y, a, b: (b, a),
    "div": lambda y, a, b: (1 / b, -y / b),
    "pow": lambda y, a, b: (b * power(a, b - 1), y * apply("log", a)),
    "sin": lambda y, a: (apply("cos", a),),
    "cos": lambda y, a: (-apply("sin", a),),
    "tan": lambda y, a: (1 + y * y,),
    "asin": lambda y, a: (1 / apply("sqrt", 1 - a * a),),
    "acos": lambda y, a: (-1 / apply("sqrt", 1 - a * a),),
    "atan": lambda y, a: (1 / (1 + a * a),),
    "atan2": lambda y, a, b: (
        b / (a * a + b * b) + apply("jump", where(b <= 0, apply("sign", a), 0)),
        -a / (a * a + b * b),
    ),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (1 / a,),
    "sqrt": lambda y, a: (0.5 / y,),
    "tanh": lambda y, a: (1 - y * y,),
    "abs": lambda y, a: (apply("sign", a),),
    "sign": lambda y, a: (apply("jump", y),),
    "floor": lambda y, a: (apply("jump", y),),
}


def derivatives(roots: Sequence[Expr], x: Expr) -> list[Expr]:
    slopes: dict[Expr, Expr] = {x: ONE}  # of the nodes that depend on x
    for node in walk(roots, slopes):
        args = node.args
        if not any(arg in slopes for arg in args):
            continue
        inner = [slopes.get(arg, ZERO) for arg in args]
        if node.is_predicate:
            slopes[node] = ZERO
        elif node.op == "if":
            step = apply("jump", where(args[0], 1, 0)) if args[0] in slopes else ZERO
            slopes[node] = where(args[0], *inner[1:]) + step
        elif node.op in ("min", "max"):
            slopes[node] = where(args[0] < args[1], *(inner if node.op == "min" else inner[::-1]))
        else:
            partials = _PARTIALS[node.op](node, *args)
            slopes[node] = total(partial * slope for partial, slope in zip(partials, inner))
    return [slopes.get(root, ZERO) for root in roots]
