"""`bddabs synth` beside SCOTS v0.2's own examples: whole processes, controller files written."""

import argparse
import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import SPECS, median, synth, timed


def whole_run(program, folder, repeats):
    timing = median([program], folder, repeats, may_fail=True)  # SCOTS exits with 1 on success
    if "Winning domain size" not in timing.output:
        sys.exit(f"{program} failed:\n{timing.output}")
    return timing.seconds


def first_pass(program, folder):
    """Seconds until the progress figures reach 100. The second pass would need about 22 GB."""
    began = time.perf_counter()
    with subprocess.Popen([program], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            if line.endswith("100\n"):
                process.kill()
                return time.perf_counter() - began
    sys.exit(f"{program} ended before its first pass did")


def spec_of(name, folder):
    if name != "dcdc_fine":
        return SPECS / f"{name.removesuffix('_bdd')}.spec"
    text = (SPECS / "dcdc.spec").read_text().replace("eta = 0.0005", "eta = 0.000125")
    text = text.replace("1.1505 -", "1.15 -").replace("cells 800", "cells 3201")
    text = text.replace("5.4505 -", "5.45 -").replace("5.8495 +", "5.85 +")
    (spec := Path(folder, "fine.spec")).write_text(text.replace("cells 799", "cells 3201"))
    return spec


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    peers = {
        "vehicle": functools.partial(whole_run, repeats=5),
        "vehicle_bdd": functools.partial(whole_run, repeats=1),
        "aircraft": first_pass,
        "dcdc": functools.partial(whole_run, repeats=5),
        "dcdc_fine": functools.partial(whole_run, repeats=3),  # with eta divided by 4
    }
    for name in peers:
        parser.add_argument(f"--{name}", type=Path, help=f"SCOTS's compiled example {name}")
    programs = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        for name, peer in peers.items():
            command = synth(spec_of(name, folder))
            cold, ours = timed(command, folder), median(command, folder, 5)
            start_up = ours.seconds - sum(ours.report["seconds"].values())
            line = (
                f"{name:<12}{ours.seconds:6.2f} s ({start_up:.2f} start-up and file, "
                f"{cold.seconds:.2f} first run) {ours.megabytes:4.0f} MB "
                f"{ours.report['winning_cells']:>9,} cells"
            )
            if program := programs[name]:
                seconds = peer(program.resolve(), folder)
                line += f"   SCOTS {seconds:7.2f} s, ratio {seconds / ours.seconds:.3g}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
