"""`bddabs check` beside Storm in sound mode, on a product of about a million states.

Both read the same DRN file, as whole processes. Needs `pip install stormpy`.
"""

import sys
import tempfile
from pathlib import Path

from timing import timed

import bddabs

SIDE = 420
SPEC = f"""
state r in 0..{SIDE - 1}
state c in 0..{SIDE - 1}
input a in {{0, 1, 2, 3}}
noise w ~ choice(-1: 0.85, 0: 0.0375, 1: 0.0375, 2: 0.0375, 3: 0.0375)
region trap = sin(1.7*r + 0.003*r*c)*sin(2.3*c) > 0.97
region a1 = r < 9 and c > {SIDE - 10}
region a2 = r > {SIDE - 10} and c < 9
region a3 = r > {SIDE - 10} and c > {SIDE - 10}
plant map {{
  let m = if w < 0 then a else w
  next r = clip(r + (if m == 3 then 1 else if m == 1 then -1 else 0), 0, {SIDE - 1})
  next c = clip(c + (if m == 0 then 1 else if m == 2 then -1 else 0), 0, {SIDE - 1})
}}
start r == 0 and c == 0
spec reach a1
"""
FORMULA = '((!"trap") U "a1") & ((!"trap") U "a2") & ((!"trap") U "a3")'
STORM = """
import sys, stormpy
model, (task,) = stormpy.build_model_from_drn("grid.drn"), stormpy.parse_properties(sys.argv[1])
result = stormpy.model_checking(model, task, environment=stormpy.environments.sound())
print(result.get_value(model.initial_states[0]))
"""
PATIENCE = 300  # seconds for Storm


def main():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "grid.spec").write_text(SPEC)
        bddabs.check(Path(folder, "grid.spec"), drn=Path(folder, "grid.drn"))
        command = [sys.executable, "-m", "bddabs", "check", "grid.drn", "--json", "--ltl"]
        timed([*command, "F trap & G !a1"], folder)  # fills the kernel cache
        ours = timed([*command, FORMULA.replace('"', "")], folder)
        report = ours.report
        print(
            f"bddabs {ours.seconds:6.1f} s {ours.megabytes:5.0f} MB {report['lower']:.9f} to "
            f"{report['upper']:.9f}, {report['product_states']:,} product states",
            {stage: round(seconds, 1) for stage, seconds in report["seconds"].items()},
            flush=True,
        )
        command = ["timeout", str(PATIENCE), sys.executable, "-c", STORM, f"Pmax=? [{FORMULA}]"]
        storm = timed(command, folder, may_fail=True)
        value = storm.output.split()[-1] if storm.output.strip() else "did not finish"
        print(f"Storm  {storm.seconds:6.1f} s {storm.megabytes:5.0f} MB {value}")
        print(f"ratio {storm.seconds / ours.seconds:.1f}")


if __name__ == "__main__":
    main()
