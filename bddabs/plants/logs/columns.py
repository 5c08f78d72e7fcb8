"""The columns of a log, matched to the spec's names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bddabs.core.errors import did_you_mean

Block = dict[str, Any]  # by the spec's names, `x'` for a next state, "episode", "time", LINE

LINE = "line of the file"

ROWS_AT_ONCE = 2**16
_EPISODES = ("episode", "episodeid", "run", "runid", "trajectory", "traj", "trial")
_TIMES = (
    *(f"time{unit}" for unit in ("", "s", "sec", "ms", "min", "h")),
    *(
        "t",
        "step",
        "timestep",
        "timestamp",
        "stamp",
        "datetime",
        "tout",
        "elapsed",
        "seconds",
        "date",
    ),
)


def plain(title: str) -> str:
    """Without case, spacing, or a unit in brackets."""
    title = re.sub(r"\s*[(\[].*[)\]]\s*$", "", title.casefold()).replace("’", "'")
    return re.sub(r"[^\w'+]|_", "", title)


@dataclass(frozen=True)
class Columns:
    path: Path
    states: Sequence[str]
    inputs: Sequence[str]
    aliases: Mapping[str, str]
    titles: dict[str, str] = field(default_factory=dict)  # of the columns that were matched

    def match(self, titles: Sequence[str], *, strict: bool = True) -> dict[str, int]:
        """The place of each name that `titles` has."""
        spellings: dict[str, Sequence[str]] = {
            name: [name] for name in (*self.states, *self.inputs)
        }
        for name in self.states:
            own = self.aliases.get(name, name)
            stem = re.sub(r"\s*[(\[].*", "", own)
            spellings[f"{name}'"] = [f"{stem}'", f"next {stem}", f"{stem} next", f"{stem}+"]
        spellings = {"episode": _EPISODES, "time": _TIMES} | spellings
        spellings |= {name: [title] for name, title in self.aliases.items()}
        places: dict[str, int] = {}
        for name in sorted(spellings, key=lambda name: name not in (*self.states, *self.inputs)):
            free = [(k, title) for k, title in enumerate(titles) if k not in places.values()]
            for spelling in spellings[name]:
                found = [k for k, title in free if title.strip() == spelling]
                found = found or [k for k, title in free if plain(title) == plain(spelling)]
                if strict and len(found) > 1:
                    raise ValueError(f"columns {found[0] + 1} and {found[1] + 1} both fit '{name}'")
                if found:
                    places[name] = found[0]
                    break
        if strict and f"{self.states[0]}'" in places:  # each row is a step of its own
            places.pop("time", None)
        return places

    def require_all(self, places: Mapping[str, Any], titles: Sequence[str]) -> None:
        primed = [f"{name}'" for name in self.states]
        primed = primed if any(name in places for name in primed) else []
        for name in (*self.states, *self.inputs, *primed, *self.aliases):
            if name not in places:
                hint = (
                    did_you_mean(name, set(titles) - set(places))
                    or f", among: {', '.join(titles)[:200]}."
                )
                raise ValueError(
                    f"it has no column for {name}{hint} Name one with "
                    f'plant log "{self.path.name}" {{ {name} = "..." }}'
                )
