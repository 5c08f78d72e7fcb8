"""One C99 header: constant tables and straight-line code, with no heap and no library call."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.control.controller import Controller
from bddabs.control.flat import Flat
from bddabs.control.holding import ARGUMENTS, DONE, NO_INPUT, Holding
from bddabs.control.quantiser import ARITHMETIC, Dialect, statements
from bddabs.core.arrays import Ints
from bddabs.core.errors import UsageError
from bddabs.core.files import STANDARD_OUTPUT, is_stream, require_ours, write_atomically
from bddabs.formats.exports.text import description, listed
from bddabs.symbolic.layout import Role
from bddabs.symbolic.members import Members

_SELF_TESTS = 500

_HEAD = """\
/*
{description}
 *
 * Call {name}_reset once, and then {name}_step once a period. It returns
 *    0  u is set: hold it until the next sample
 *    1  the task is done
 *   -1  there is no input for this state
 */
#ifndef BDDABS_{name}_H
#define BDDABS_{name}_H

#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the controller needs IEEE comparisons, to refuse NaN: build it without -ffast-math"
#endif
typedef char {name}_needs_a_64_bit_double[sizeof(double) == 8 ? 1 : -1];
/* Not under -fsingle-precision-constant, which would move the edges of the cells. */
typedef char {name}_needs_double_constants[sizeof(0.1) == 8 ? 1 : -1];

enum {{ {name}_STATES = {states}, {name}_INPUTS = {inputs} }};

typedef struct {name}_state {{
    {memory_type} memory;
    uint8_t done;
}} {name}_state;

"""
_CODE = """\
static inline double {name}_floor(double v)
{{
    const double whole = (double)(int64_t)v;
    return whole > v ? whole - 1.0 : whole;
}}

static inline void {name}_reset({name}_state *state)
{{
    state->memory = {neutral};
    state->done = 0;
}}

static inline int {name}_step({name}_state *state, const double *x, double *u)
{{
    (void)u;
    if (state->done) return 1;
    /* A product is volatile so that it is never fused with a sum, which would move cell edges. */
{body}
}}

#endif
"""
_TEST = """\
/* Checks {name}_step against answers from bddabs itself. Build and run it on the target. */
#include <stdio.h>
#include "{header}"

/* Each row: memory, x, status, next memory, u. */
static const double cases[][{width}] = {{
{rows}}};

int main(void)
{{
    unsigned wrong = 0, count = sizeof cases / sizeof cases[0];
    for (unsigned k = 0; k < count; k++) {{
        const double *x = cases[k] + 1, *expected = x + {name}_STATES;
        double u[{name}_INPUTS + 1] = {{0}};
        {name}_state state;
        {name}_reset(&state);
        state.memory = ({memory_type})cases[k][0];
        const int status = {name}_step(&state, x, u);
        int same = status == (int)expected[0] && (status || (double)state.memory == expected[1]);
        for (int j = 0; status == 0 && j < {name}_INPUTS; j++)
            same = same && u[j] == expected[2 + j];
        wrong += !same;
    }}
    printf("%u of %u answers are wrong\\n", wrong, count);
    return wrong != 0;
}}
"""


def self_test_of(header: Path) -> Path:
    """Where the header's test goes, if it may."""
    if is_stream(header):
        raise UsageError("--self-test needs a file for the header")
    path = header.with_name(f"{header.stem}_test.c")
    require_ours(path, "against answers from bddabs itself")
    return path


def _name_of(path: Path) -> str:
    if path == STANDARD_OUTPUT:
        return "controller"
    name = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
    return f"c{name}" if name[0].isdigit() else name


def _type_for(largest: int) -> str:
    return f"{np.min_scalar_type(largest).name}_t"


def write(controller: Controller, path: Path) -> dict[str, Any]:
    flat, name, inputs = controller.flat.smallest(), _name_of(path), controller.inputs
    tables: dict[str, Any] = {"branches": flat.diagram.branches} if flat.tests() else {}
    tables |= _held_tables(flat) if flat.holding else _tables(flat)
    types = {
        key: "double" if t.dtype.kind == "f" else _type_for(t.max()) for key, t in tables.items()
    }

    def text() -> Iterator[str]:
        yield _HEAD.format(
            name=name,
            description="\n".join(f" * {line}".rstrip() for line in description(controller)),
            states=len(controller.grid.axes),
            inputs=len(inputs.axes),
            memory_type=_type_for(controller.memories),
        )
        for key, table in tables.items():
            yield f"static const {types[key]} {name}_{key}[{len(table)}] = {{\n"
            yield from listed(table.tolist())
            yield "};\n\n"
        body = textwrap.indent("\n".join(_body(flat, name)), "    ")
        yield _CODE.format(name=name, neutral=flat.layout.memory.neutral, body=body)

    write_atomically(path, text())
    sizes = (len(t) * np.dtype(types[key].removesuffix("_t")).itemsize for key, t in tables.items())
    return {
        "name": name,
        "table_bytes": sum(sizes),
        "nodes": len(flat.diagram.level),
        "worst_case_steps": len(flat.tests()),
    }


def _tables(flat: Flat) -> dict[str, Any]:
    inputs = flat.layout.inputs
    tables = {"status": np.select([flat.answers == DONE, flat.answers == NO_INPUT], [2, 0], 1)}
    if flat.layout.memory.size > 1:
        tables["memory"] = flat.memories
    for k, (axis, index) in enumerate(
        zip(inputs.axes, inputs.indices(np.maximum(flat.answers, 0)))
    ):
        used, tables[f"level{k}"] = np.unique(index, return_inverse=True)
        tables[f"values{k}"] = np.array(axis.values)[used]
    return tables


def _held_tables(flat: Flat) -> dict[str, Any]:
    """The memory names a held input by its number, so every level has its value."""
    columns = flat.answers - DONE, flat.memories, flat.holds, flat.ranks
    values = {f"values{k}": np.array(axis.values) for k, axis in enumerate(flat.layout.inputs.axes)}
    return dict(zip(ARGUMENTS[1:], columns)) | values


def _held_answer(flat: Flat, holding: Holding, name: str) -> Iterator[str]:
    whole, inputs = "int32_t" if holding.memories < 2**31 else "int64_t", flat.layout.inputs
    logic = {"and": "{} && {}", "or": "{} || {}", "not": "!{}", "if": "{} ? {} : {}", "floor": "{}"}
    statement = f"const {whole} {{}} = {{}};"
    dialect = Dialect(ARITHMETIC | logic, statement, statement, statement, "", "r{} = {};")
    lines = [f"const {whole} memory = ({whole})state->memory;"]
    for argument in ARGUMENTS[1:]:
        offset = f" - {-DONE}" if argument == "answer" else ""
        lines.append(f"const {whole} {argument} = ({whole}){name}_{argument}[node]{offset};")
    lines += ["(void)later;", *holding.statements(dialect)]
    yield f"{whole} r0, r1;\n{{\n" + textwrap.indent("\n".join(lines), "    ") + "\n}"
    yield f"if (r0 == {NO_INPUT}) return -1;"
    yield f"if (r0 == {DONE}) {{\n    state->done = 1;\n    return 1;\n}}"
    yield f"state->memory = ({_type_for(holding.memories)})r1;"
    for k, size in enumerate(inputs.shape):
        yield f"u[{k}] = {name}_values{k}[r0 / {math.prod(inputs.shape[k + 1 :])} % {size}];"
    yield "return 0;"


def _body(flat: Flat, name: str) -> Iterator[str]:
    operations = {"and": "{} && {}", "abs": "{0} < 0 ? -{0} : {0}", "if": "{} ? {} : {}"}
    dialect = Dialect(
        ARITHMETIC | operations | {"floor": f"{name}_floor({{}})"},
        number="const double {} = {};",
        product="const volatile double {} = {};",
        truth="const int {} = {};",
        refuse_unless="if (!{}) return -1;",
        result="const uint32_t i{0} = (uint32_t){1};\n(void)i{0};",
    )
    yield from statements(flat.layout.grid, dialect)
    for m, stride, size in flat.memory_digits():
        yield f"const uint32_t {m} = (uint32_t)(state->memory / {stride}u % {size}u);\n(void){m};"
    yield f"uint32_t node = {flat.diagram.roots[0]}u;"
    for k, (first, index, position) in enumerate(flat.tests()):
        yield f"const uint32_t n{k} = {name}_branches[2 * node + (({index} >> {position}) & 1)];"
        yield f"node = node >= {first}u ? n{k} : node;"
    if flat.holding:
        yield from _held_answer(flat, flat.holding, name)
        return
    yield f"if ({name}_status[node] == 0) return -1;"
    yield f"if ({name}_status[node] == 2) {{\n    state->done = 1;\n    return 1;\n}}"
    if flat.layout.memory.size > 1:
        yield f"state->memory = {name}_memory[node];"
    for k in range(len(flat.layout.inputs.axes)):
        yield f"u[{k}] = {name}_values{k}[{name}_level{k}[node]];"
    yield "return 0;"


def write_self_test(controller: Controller, header: Path) -> Path:
    """A program beside the header, with states in, around and on the edges of cells."""
    if re.search(r"""["'\\\n]|\?\?""", header.name):
        raise UsageError(f"C cannot include a file named {header.name!r}; choose a plainer name")
    grid, rng = controller.grid, np.random.default_rng(0)
    cells: Ints = rng.integers(grid.size, size=_SELF_TESTS)
    memory = rng.integers(controller.layout.memory.size, size=_SELF_TESTS)
    winners = Members(
        controller.diagram,
        controller.diagram.roots[1],
        controller.layout,
        (Role.MEMORY, Role.STATE),
    )
    memory[::2], cells[::2] = np.divmod(
        winners.select(rng.integers(winners.count, size=_SELF_TESTS // 2)), grid.size
    )
    if controller.has_holds:  # a third are in the middle of one
        memory[::3] = rng.integers(controller.memories, size=len(memory[::3]))
    offsets = rng.choice([0, 1, -0.3, 0.3, 0.5, 0.8], (len(grid.axes), _SELF_TESTS))
    states = (grid.corners(cells) + grid.widths[:, None] * offsets).T
    inputs, status, later = controller.lookup(states, memory)
    rows = np.column_stack([memory, states, status, later, np.nan_to_num(inputs)]).tolist()
    text = _TEST.format(
        name=_name_of(header),
        header=header.name,
        width=len(rows[0]),
        rows="".join(f"    {{{', '.join(map(repr, row))}}},\n" for row in rows),
        memory_type=_type_for(controller.memories),
    )
    write_atomically(path := self_test_of(header), [text])
    return path
