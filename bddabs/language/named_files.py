"""The files that a spec depends on, which no output may replace."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

from bddabs.core.files import require_writable
from bddabs.language.problem import Source

_COMMENT_OR_QUOTED = re.compile(r'#.*|"(.*?)"')


def require_not_an_input(path: Path, source: Source) -> None:
    files = [source.folder / Path(source.name).name]
    # The text is not parsed, so that a spec with a mistake in it keeps its files too.
    for quoted in filter(None, _COMMENT_OR_QUOTED.findall(source.text)):
        before = quoted.rpartition(":")[0]  # of a function's name, or of an environment's
        module = f"{before.replace('.', '/')}.py"
        files += [source.folder / name for name in (quoted, before, module)]
    if path.is_file() and path.resolve().suffix == ".py":
        scripts = [file for file in files if file.suffix == ".py" and os.path.isfile(file)]
        files += [module for script in scripts for module in _imported_beside(script)]
    require_writable(path, *files)


def _imported_beside(script: Path) -> list[Path]:
    from modulefinder import ModuleFinder

    finder = ModuleFinder([str(script.parent)])
    with contextlib.suppress(SyntaxError):
        finder.run_script(str(script))  # which only reads it
    found = (vars(module)["__file__"] for module in finder.modules.values())
    return [Path(file) for file in found if file]
