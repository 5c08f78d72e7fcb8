"""Write a commented spec that solves as it stands, with any file that its plant needs.

Example: bddabs init cart --plant python
"""

from __future__ import annotations

import json
import re
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bddabs.core.errors import FileError, UsageError, extra
from bddabs.core.files import require_writable, write_atomically

_TEMPLATES = Path(__file__).parent.parent / "templates"
_LOG_ROWS = 200_000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", type=Path, metavar="NAME")
    kinds = ("ode", "map", "python", "gym", "fmu", "log")
    parser.add_argument("--plant", choices=kinds, default=kinds[0], help="default: ode")


def run(arguments: Namespace) -> int:
    name = arguments.name.name.removesuffix(".spec")
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise UsageError(f"'{name}' is no good as a name: use letters, digits, - and _")
    spec = (_TEMPLATES / f"{arguments.plant}.spec").read_text(encoding="utf-8")
    contents = {".spec": spec.replace('"NAME', f'"{name}').encode()}
    if arguments.plant == "python":
        contents["_plant.py"] = (_TEMPLATES / "plant.txt").read_bytes()
    elif arguments.plant == "fmu":
        contents[".fmu"] = _unit()
    elif arguments.plant == "log":
        contents["_log.csv"] = _log()
    files = {arguments.name.with_name(name + end): content for end, content in contents.items()}
    for path in files:
        if path.exists():
            raise FileError(f"{path} exists already; choose another name")
        require_writable(path)
    for path, content in files.items():
        write_atomically(path, content)
    names = list(map(str, files))
    text = f"Wrote {' and '.join(names)}. Next: bddabs synth {names[0]}"
    print(json.dumps({"output": names}) if arguments.json else text)
    return 0


def _unit() -> bytes:
    builder = extra("pythonfmu", "fmu").FmuBuilder
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "bddabs_cart.py")).write_bytes(
            (_TEMPLATES / "unit.txt").read_bytes()
        )
        return Path(builder.build_FMU(script, dest=folder)).read_bytes()


def _log() -> bytes:
    """Random steps of the cart."""
    import numpy as np

    rng = np.random.default_rng(0)
    x, v = rng.uniform([0, -1.5], [4, 1.5], (_LOG_ROWS, 2)).round(4).T
    force = rng.choice(np.linspace(-1, 1, 5), _LOG_ROWS)
    columns = x, v, force, x + 0.6 * v + 0.18 * force, v + 0.6 * force
    rows = map("{:g},{:g},{:g},{:.5g},{:.5g}\n".format, *(column.tolist() for column in columns))
    return "".join(["position,speed,force,next_position,next_speed\n", *rows]).encode()
