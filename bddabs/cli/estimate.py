"""Say what a spec's abstraction will cost, before doing it.

Example: bddabs estimate specs/vessel.spec
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from bddabs.cli.options import add_plant_options, job
from bddabs.core.limits import rounded


def configure(parser: ArgumentParser) -> None:
    add_plant_options(parser)


def run(arguments: Namespace) -> int:
    from bddabs.cli.progress import duration
    from bddabs.cli.summary import print_rows
    from bddabs.estimation import estimate

    with job(arguments) as options:
        cost = estimate(arguments.spec, **options)
    if arguments.json:
        print(json.dumps(asdict(cost)))
        return 0
    pairs = f"{rounded(cost.pairs)}: {rounded(cost.cells)} cells, {rounded(cost.inputs)} inputs"
    rows = {
        "Pairs": pairs + (f"; covered by {rounded(cost.rows)} table rows" if cost.rows else ""),
        "Plant calls": f"about {rounded(float(f'{cost.plant_calls:.2g}'))}",
        "One call": f"{cost.seconds_per_call:.2g} s" if cost.seconds_per_call else None,
        "Time": f"about {duration(cost.seconds)}",
        "Memory": f"about {cost.memory / 1e9:.2g} GB",
        "On top": "the fixed point, whose cost depends on the task and cannot be foreseen"
        + (f"; {cost.certificate_runs:,} runs to certify" if cost.certificate_runs else ""),
    }
    print_rows(f"The abstraction of {arguments.spec}", rows)
    return 0
