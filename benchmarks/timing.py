"""Timing whole processes."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SPECS = Path(__file__).resolve().parent.parent / "specs"


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str

    @property
    def report(self):
        return json.loads(self.output)


def timed(command, folder, may_fail=False):
    """Wall time and peak memory of one process, with `folder` as its kernel cache too."""
    shutil.rmtree(Path(folder, "bddabs-samples"), ignore_errors=True)  # so none are reused
    began = time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, "BDDABS_CACHE": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status and not may_fail:
        sys.exit(f"{command} failed:\n{output}")
    return Timing(time.perf_counter() - began, usage.ru_maxrss / 1024, output)


def median(command, folder, repeats, **options):
    timings = sorted(
        (timed(command, folder, **options) for _ in range(repeats)), key=lambda t: t.seconds
    )
    return timings[repeats // 2]


def synth(spec, *options):
    return [sys.executable, "-m", "bddabs", "synth", str(spec), "--json", *options]
