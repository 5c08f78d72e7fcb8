"""Expressions as LLVM assembly on vectors. It needs no optimiser, so it compiles quickly."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping, Sequence

from bddabs.kernels.machine_code import ENTRY
from bddabs.space.expressions import Expr

LANES = 64  # the points in a block; each quantity is one row of this length

_SHORT = 400  # operations; with fewer, two vectors at once keep the processor busy
_INSTRUCTIONS = {
    "add": "fadd",
    "sub": "fsub",
    "mul": "fmul",
    "div": "fdiv",
    "neg": "fneg",
    "lt": "fcmp olt",
    "le": "fcmp ole",
}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor"}
# pi/2 in three parts. The first two have 33 bits, so their multiples up to 2**20 are exact.
_HALF_PI = [
    float.fromhex(part) for part in ("0x1.921fb544p+0", "0x1.0b4611a6p-34", "0x1.3198a2e037073p-69")
]
_LARGEST_ANGLE = 1e5  # past this, libm takes over
# Taylor's coefficients, highest first. The first term left out is below 5e-17 on [-pi/4, pi/4].
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(7, 0, -1)]
_COSINE = [(-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1)]

_KERNEL = """
define void @{entry}(ptr noalias %block, ptr noalias %constants, i64 %steps) nounwind {{
begin:
  %idle = icmp slt i64 %steps, 1
  br i1 %idle, label %end, label %body
body:
  %turn = phi i64 [0, %begin], [%next, %again]
  %lane = and i64 %turn, {last_lane}
  %here = getelementptr double, ptr %block, i64 %lane
{body}
  br label %again
again:
  %next = add i64 %turn, {width}
  %turns = mul i64 %steps, {lanes}
  %more = icmp slt i64 %next, %turns
  br i1 %more, label %body, label %end
end:
  ret void
}}
"""
# A function of libm, applied lane by lane.
_LANEWISE = """
declare double @{name}({scalars})
define internal {vector} @each.{name}({parameters}) noinline nounwind {{
begin:
  br label %body
body:
  %k = phi i32 [0, %begin], [%next, %body]
  %before = phi {vector} [poison, %begin], [%after, %body]
{extractions}
  %value = call double @{name}({arguments}) nobuiltin
  %after = insertelement {vector} %before, double %value, i32 %k
  %next = add i32 %k, 1
  %more = icmp ult i32 %next, {width}
  br i1 %more, label %body, label %end
end:
  ret {vector} %after
}}
"""

_Operand = str | float


def assembly(
    rows: Sequence[Expr], updates: Mapping[Expr, Expr], order: Sequence[Expr], steps: Expr
) -> str:
    """`order` has the nodes under the updates, and its constants are read from an array."""
    writer = _Writer(16 if len(order) < _SHORT else 8)
    offsets = {row: k * LANES for k, row in enumerate(rows)}
    constants = {node: k for k, node in enumerate(n for n in order if n.is_constant)}
    names: dict[Expr, str] = {}

    def value(node: Expr) -> str:
        """A row or a constant is read where it is first needed."""
        if node not in names:
            if node in offsets:
                number = writer.row(offsets[node])
            else:
                number = writer.step_count() if node is steps else writer.constant(constants[node])
            names[node] = writer.compare("une", number, 0.0) if node.is_predicate else number
        return names[node]

    for node in order:
        if node.args:
            operands = [value(arg) for arg in node.args]
            names[node] = writer.operation(node.op, *operands)
    results = [(offsets[row], new.is_predicate, value(new)) for row, new in updates.items()]
    for offset, is_truth, result in results:
        writer.store(offset, writer.select(result, 1.0, 0.0) if is_truth else result)
    return writer.module()


class _Writer:
    """Each method adds instructions, and gives the name of their result."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._vector, self._mask = f"<{width} x double>", f"<{width} x i1>"
        self._lines: list[str] = []
        self._label = "%body"
        self._functions: dict[str, str] = {}
        self._waves: dict[str, tuple[str, str]] = {}

    def module(self) -> str:
        sizes = {"width": self._width, "lanes": LANES, "last_lane": LANES - 1}
        kernel = _KERNEL.format(entry=ENTRY, body="\n".join(self._lines), **sizes)
        return "\n".join([*self._functions.values(), kernel])

    def _add(self, instruction: str) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"  {name} = {instruction}")
        return name

    def _text(self, operand: _Operand) -> str:
        if isinstance(operand, str):
            return operand
        number = f"double 0x{struct.pack('>d', operand).hex()}"
        return f"<{', '.join([number] * self._width)}>"

    def _typed(self, operands: Sequence[_Operand]) -> str:
        return ", ".join(f"{self._vector} {self._text(operand)}" for operand in operands)

    def _plain(self, instruction: str, *operands: _Operand) -> str:
        return self._add(f"{instruction} {self._vector} {', '.join(map(self._text, operands))}")

    def _address(self, base: str, offset: int) -> str:
        return self._add(f"getelementptr double, ptr {base}, i64 {offset}")

    def row(self, offset: int) -> str:
        return self._add(f"load {self._vector}, ptr {self._address('%here', offset)}, align 8")

    def store(self, offset: int, value: str) -> None:
        address = self._address("%here", offset)
        self._lines.append(f"  store {self._vector} {value}, ptr {address}, align 8")

    def constant(self, place: int) -> str:
        return self._spread(self._add(f"load double, ptr {self._address('%constants', place)}"))

    def step_count(self) -> str:
        return self._spread(self._add("sitofp i64 %steps to double"))

    def _spread(self, number: str) -> str:
        first = self._add(f"insertelement {self._vector} poison, double {number}, i32 0")
        zeros = f"<{self._width} x i32> zeroinitializer"
        return self._add(f"shufflevector {self._typed([first, 'poison'])}, {zeros}")

    def compare(self, relation: str, a: _Operand, b: _Operand) -> str:
        return self._plain(f"fcmp {relation}", a, b)

    def select(self, condition: str, then: _Operand, otherwise: _Operand) -> str:
        return self._add(f"select {self._mask} {condition}, {self._typed([then, otherwise])}")

    def _intrinsic(self, name: str, *operands: _Operand) -> str:
        function = f"{self._vector} @llvm.{name}.v{self._width}f64"
        self._functions[function] = (
            f"declare {function}({', '.join([self._vector] * len(operands))})"
        )
        return self._add(f"call {function}({self._typed(operands)})")

    def _libm(self, name: str, *operands: str) -> str:
        places, vector = range(len(operands)), self._vector
        self._functions[name] = _LANEWISE.format(
            name=name,
            vector=vector,
            width=self._width,
            scalars=", ".join("double" for _ in places),
            parameters=", ".join(f"{vector} %x{k}" for k in places),
            extractions="\n".join(
                f"  %a{k} = extractelement {vector} %x{k}, i32 %k" for k in places
            ),
            arguments=", ".join(f"double %a{k}" for k in places),
        )
        return self._add(f"call {vector} @each.{name}({self._typed(operands)})")

    def operation(self, op: str, *operands: str) -> str:
        a, b = operands[0], operands[-1]
        match op:
            case _ if op in _INSTRUCTIONS:
                return self._plain(_INSTRUCTIONS[op], *operands)
            case _ if op in _INTRINSICS:
                return self._intrinsic(_INTRINSICS[op], a)
            case "and" | "or":
                return self._add(f"{op} {self._mask} {a}, {b}")
            case "not":
                return self._add(f"icmp eq {self._mask} {a}, zeroinitializer")
            case "if":
                return self.select(*operands)
            case "min" | "max":  # NaN if either is
                better = self.select(self.compare("olt" if op == "min" else "ogt", a, b), a, b)
                return self.select(self.compare("uno", a, a), a, better)
            case "sign":
                below = self.select(self.compare("olt", a, 0.0), -1.0, a)
                return self.select(self.compare("ogt", a, 0.0), 1.0, below)
            case "jump":
                return "zeroinitializer"
            case "sin" | "cos" | "tan":
                if a not in self._waves:
                    self._waves[a] = self._sine_and_cosine(a)
                if op == "tan":
                    return self._plain("fdiv", *self._waves[a])
                return self._waves[a][0 if op == "sin" else 1]
        return self._libm(op, *operands)

    def _polynomial(self, coefficients: Sequence[float], x: str) -> _Operand:
        value: _Operand = coefficients[0]
        for coefficient in coefficients[1:]:
            value = self._intrinsic("fmuladd", value, x, coefficient)
        return value

    def _sine_and_cosine(self, x: str) -> tuple[str, str]:
        """libm's would not vectorise."""
        quarters = self._intrinsic("rint", self._plain("fmul", x, 2 / math.pi))
        rest = x
        for part in _HALF_PI:
            rest = self._intrinsic("fmuladd", quarters, -part, rest)
        square = self._plain("fmul", rest, rest)
        cube = self._plain("fmul", rest, square)
        sine = self._intrinsic("fmuladd", cube, self._polynomial(_SINE, square), rest)
        cosine = self._intrinsic("fmuladd", square, self._polynomial(_COSINE, square), 1.0)
        turns = self._intrinsic("rint", self._plain("fmul", quarters, 0.25))
        quadrant = self._intrinsic("fmuladd", turns, -4.0, quarters)  # from -2 to 2
        is_odd = self.compare("oeq", self._intrinsic("fabs", quadrant), 1.0)

        def signed(even: str, odd: str, middle: float) -> str:
            value = self.select(is_odd, odd, even)
            distance = self._intrinsic("fabs", self._plain("fsub", quadrant, middle))
            return self.select(
                self.compare("olt", distance, 1.0), value, self._plain("fneg", value)
            )

        return self._unless_huge(x, signed(sine, cosine, 0.5), signed(cosine, sine, -0.5))

    def _unless_huge(self, x: str, sine: str, cosine: str) -> tuple[str, str]:
        is_huge = self.compare("ogt", self._intrinsic("fabs", x), _LARGEST_ANGLE)
        bits = self._add(f"bitcast {self._mask} {is_huge} to i{self._width}")
        some = self._add(f"icmp ne i{self._width} {bits}, 0")
        before, rare, after = self._label, f"rare{len(self._lines)}", f"on{len(self._lines)}"
        self._functions["!0"] = '!0 = !{!"branch_weights", i32 1, i32 1000000}'
        self._lines += [f"  br i1 {some}, label %{rare}, label %{after}, !prof !0", f"{rare}:"]
        mended = [
            self.select(is_huge, self._libm(name, x), ours)
            for name, ours in (("sin", sine), ("cos", cosine))
        ]
        self._lines += [f"  br label %{after}", f"{after}:"]
        self._label = f"%{after}"
        sine, cosine = (
            self._add(f"phi {self._vector} [{ours}, {before}], [{theirs}, %{rare}]")
            for ours, theirs in zip((sine, cosine), mended)
        )
        return sine, cosine
