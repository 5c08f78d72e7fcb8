"""The command line, and the only place that prints. One file for each command.

A command's file has `configure` and `run`, and imports what is slow inside `run`.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from bddabs.cli import (
    check,
    estimate,
    explain,
    export,
    info,
    init,
    learn,
    lookup,
    plot,
    process,
    report,
    simulate,
    synth,
    verify,
)
from bddabs.core.errors import BddabsError, LimitError

_COMMANDS = (
    init,
    synth,
    estimate,
    explain,
    simulate,
    lookup,
    info,
    export,
    plot,
    report,
    check,
    learn,
    verify,
)
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000  # imports and the parser make many, and no garbage
_NEGATIVE = re.compile(r"-([\d.(]|pi|inf)")


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="bddabs",
        description="From a simulated plant and a short spec to a certified BDD controller.",
        epilog="Exit status: 0 success, 1 no controller or no input, 2 bad input, 3 past a limit.",
    )
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        purpose, _, example = str(module.__doc__).strip().partition("\n\n")
        command = commands.add_parser(name, help=purpose, description=purpose, epilog=example)
        module.configure(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.set_defaults(run=module.run)
    return root


def main(words: Sequence[str] | None = None) -> int:
    """Without `words`, it is the whole process."""
    if words is None:
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        process.begin()
        return process.end(main(sys.argv[1:]))
    # A leading space keeps argparse from taking the state -1,2 for an option.
    arguments = parser().parse_args([f" {w}" if _NEGATIVE.match(w) else w for w in words])
    # A file that goes to standard output has it to itself.
    is_taken = Path("-") in vars(arguments).values()
    with contextlib.redirect_stdout(sys.stderr if is_taken else sys.stdout):
        return _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BddabsError as error:
        failure = error
    except MemoryError:
        failure = LimitError("out of memory: use fewer cells or inputs")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `bddabs simulate ... | head`
        process.discard(sys.stdout.fileno())
        return 141
    print(f"error: {failure}", file=sys.stderr)
    if arguments.json:
        with contextlib.suppress(BddabsError, BrokenPipeError):  # which the message has said
            print(json.dumps({"status": "error", "error": str(failure)}), flush=True)
    return failure.exit_status
