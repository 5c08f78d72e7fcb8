"""Write a controller as C, Python, a table, a BDD file or a drawing.

Example: bddabs export vessel.ctl --to c -o vessel.h --self-test
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.core.errors import UsageError

_SUFFIXES = {
    "c": ".h",
    "python": ".py",
    "csv": ".csv",
    "dtcontrol": ".csv",
    "scots": ".scs",
    "dddmp": ".dddmp",
    "dot": ".dot",
}
_FIGURES = {
    "name": "Call {0}_reset and {0}_step.",
    "table_bytes": "The tables take {:,} bytes of flash.",
    "nodes": "{:,} nodes.",
    "worst_case_steps": "A lookup takes {} steps at most.",
    "rows": "{:,} rows.",
    "variable_map": "Its variables are in {}.",
    "legend": "Its guarantee and axes are in {}.",
    "self_test": "Build and run {} on the target.",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("controller", type=Path, metavar="FILE.ctl")
    parser.add_argument("--to", required=True, type=str.lower, choices=_SUFFIXES)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PATH", help="default: NAME_controller, with a suffix"
    )
    parser.add_argument("--self-test", action="store_true", help="for c: also write NAME_test.c")


def run(arguments: Namespace) -> int:
    from bddabs.control.storage import load_controller
    from bddabs.core.files import require_writable
    from bddabs.formats.exports import c, export_controller, require_our_export

    if arguments.self_test and arguments.to != "c":
        raise UsageError("--self-test goes with --to c")
    # Not the bare name, which may well be the plant's own file or its log.
    output = arguments.output or Path(
        f"{arguments.controller.stem}_controller{_SUFFIXES[arguments.to]}"
    )
    require_writable(output, arguments.controller)
    if not arguments.output:
        require_our_export(arguments.to, output)
    if arguments.self_test:
        c.self_test_of(output)
    controller = load_controller(arguments.controller)
    figures = export_controller(controller, arguments.to, output)
    if arguments.self_test:
        figures["self_test"] = str(c.write_self_test(controller, output))
    if arguments.json:
        print(json.dumps({"output": str(output), **figures}))
    else:
        words = (_FIGURES[key].format(value) for key, value in figures.items() if value is not None)
        print(f"Wrote {output}.", *words)
    return 0
