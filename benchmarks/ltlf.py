"""Five families of LTLf formulas, beside MONA on the program that ltlf2dfa writes for each.

Needs `mona` on the path and `pip install ltlf2dfa`. Our time is a whole Python process.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from timing import timed

PATIENCE = 30  # seconds for MONA


def nested(template, innermost, n):
    text = innermost.format(n)
    for k in range(n - 1, 0, -1):
        text = template.format(k, text)
    return text


FAMILIES = {
    "eventualities": (lambda n: " & ".join(f"F(a{k})" for k in range(n)), (12, 14, 15, 16)),
    "sequence": (lambda n: nested("F(a{} & {})", "F(a{})", n), (12, 14, 15, 20)),
    "until": (lambda n: nested("(a{} U {})", "a{}", n), (12, 14, 15, 20)),
    "responses": (
        lambda n: " & ".join(f"G(a{k} -> F(b{k}))" for k in range(n)),
        (12, 14, 15, 16),
    ),
    "bounded response": (
        lambda n: f"G(a -> {nested('(b | X({1}))', 'b', n + 1)})",
        (12, 15, 17, 20),
    ),
}
OURS = "import sys, bddabs; print(bddabs.ltlf(sys.argv[1]).states)"


def mona(text, folder):
    from ltlf2dfa.base import MonaProgram
    from ltlf2dfa.parser.ltlf import LTLfParser

    program = Path(folder, "formula.mona")
    program.write_text(MonaProgram(LTLfParser()(text)).mona_program())
    # Without -w it builds the automaton and does not print it.
    timing = timed(["timeout", str(PATIENCE), "mona", "-u", program], folder, may_fail=True)
    return timing.seconds, bool(re.search("ANALYSIS", timing.output))


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, (family, sizes) in FAMILIES.items():
            for n in sizes:
                ours = timed([sys.executable, "-c", OURS, family(n)], folder)
                line = f"{name:<17}{n:>3} {int(ours.output):>7,} states {ours.seconds:6.2f} s"
                if shutil.which("mona"):
                    seconds, ended = mona(family(n), folder)
                    line += f"   MONA {seconds:6.2f} s, "
                    line += f"ratio {seconds / ours.seconds:.1f}" if ended else "did not finish"
                print(line, flush=True)


if __name__ == "__main__":
    main()
