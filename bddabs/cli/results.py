"""How `synth` and `learn` end: the controller's file, and the summary."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from bddabs.cli.explain import explanation_rows

if TYPE_CHECKING:
    from bddabs.explain.explanation import Explanation
    from bddabs.result import Result


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE.ctl", help="default: the spec's name, here"
    )


def output_of(arguments: Namespace) -> Path:
    from bddabs.core.files import Format, require_ours

    if arguments.output:
        return Path(arguments.output)
    require_ours(output := Path(f"{arguments.spec.stem}.ctl"), Format.mark)
    return output


def finish(arguments: Namespace, result: Result, found: Explanation | None, output: Path) -> int:
    from dataclasses import asdict

    written, report = None, result.report
    if result.succeeded and result.controller:
        result.controller.save(output)
        written = str(output)
    if arguments.json:
        print(json.dumps({**report, "explanation": found and asdict(found), "output": written}))
    else:
        from bddabs.cli.summary import print_rows
        from bddabs.control.headline import headline
        from bddabs.report import wording

        stale = f"; {output} is from an earlier run" if output.exists() else ""
        longer = f"'bddabs explain {arguments.spec}' tries for longer."
        why = explanation_rows(found, longer, 1) if found else {}
        rows = {
            "Why": report["reason"] and f"{report['reason']}.",
            **why,
            **wording.rows_of(report),
        }
        rows["Written"] = written or f"nothing{stale}"
        print_rows(headline(report), rows, "green" if written else "red")
    return 0 if written else 1
