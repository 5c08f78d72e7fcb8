"""`bddabs synth` beside SCOTS v0.2's own examples: whole processes, controller files written."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import SPECS, median, synth, timed


def first_pass(program, folder):
    """Seconds until the progress figures reach 100. The second pass would need about 22 GB."""
    began = time.perf_counter()
    with subprocess.Popen([program], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            if line.endswith("100\n"):
                process.kill()
                return time.perf_counter() - began
    sys.exit(f"{program} ended before its first pass did")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    peers = {
        "vehicle": lambda program, folder: median([program], folder, 3).seconds,
        "vehicle_bdd": lambda program, folder: timed([program], folder).seconds,
        "aircraft": first_pass,
        "dcdc": lambda program, folder: median([program], folder, 3).seconds,
    }
    for name in peers:
        parser.add_argument(f"--{name}", type=Path, help=f"SCOTS's compiled example {name}")
    programs = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        for name, peer in peers.items():
            command = synth(SPECS / f"{name.removesuffix('_bdd')}.spec")
            cold, ours = timed(command, folder), median(command, folder, 3)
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
