"""Three plants outside `specs/`, each at two sizes ten times apart, sampled and sound."""

import tempfile
from pathlib import Path

from timing import synth, timed

PLANTS = {
    "van der Pol": (
        (150, 474),
        """
        state x in [-3, 3] cells {n}
        state v in [-4, 4] cells {n}
        input u in [-2, 2] levels 9
        plant ode period 0.2 {{ x' = v, v' = (1 - x^2)*v - x + u }}
        spec reach x^2 + v^2 <= 0.1
        """,
    ),
    "cruise control": (
        (40, 86),
        """
        state gap in [0, 100] cells {n}
        state own in [0, 30] cells {n}
        state lead in [0, 30] cells {n}
        input force in [-4, 2] levels 7
        disturbance push in [-0.5, 0.5]
        plant ode period 1 {{
          gap' = lead - own, own' = force - 0.0004*own^2, lead' = 0.15*(15 - lead) + push
        }}
        spec stay gap >= 5 + 0.5*own
        """,
    ),
    "three tanks": (
        (36, 78),
        """
        state a in [0.05, 1] cells {n}
        state b in [0.05, 1] cells {n}
        state c in [0.05, 1] cells {n}
        input pump in [0, 0.1] levels 6
        plant ode period 5 {{
          a' = pump - 0.06*sqrt(a), b' = 0.06*(sqrt(a) - sqrt(b)), c' = 0.06*(sqrt(b) - sqrt(c))
        }}
        spec settle c in [0.35, 0.75]
        """,
    ),
}


def main():
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "plant.spec")
        for name, (sizes, text) in PLANTS.items():
            for method in ("sampled", "sound"):
                for n in sizes:
                    spec.write_text(f"{text.format(n=n)}\nabstraction {method}")
                    timed(synth(spec), folder)  # fills the kernel cache
                    timing = timed(synth(spec), folder)
                    report = timing.report
                    stage = max(report["seconds"], key=report["seconds"].get)
                    print(
                        f"{name:<15}{method:<8}{report['cells'] * report['inputs']:>10,} pairs "
                        f"{timing.seconds:6.2f} s {timing.megabytes:5.0f} MB "
                        f"{report['winning_cells'] / report['cells']:6.1%} {report['status']:<10}"
                        f"most in {stage}: {report['seconds'][stage]:.2f} s",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
