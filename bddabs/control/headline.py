"""A report's first line, which every summary, export and picture carries."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any


def headline(report: Mapping[str, Any]) -> str:
    figure = figure_of(report)
    return f"{report['status']}: {report['task']}" + (f"; {figure}" if figure else "")


def figure_of(report: Mapping[str, Any]) -> str | None:
    """The number that goes with the status."""
    if report["status"] == "measured":
        text = f"succeeds with probability at least {report['success']:g}"
    elif report["status"] == "certified":
        text = f"fails with probability at most {rounded_up(report['certificate']['risk']):g}"
    else:
        return None
    if not report["endless"]:
        return text
    steps = report["certificate"]["steps"]
    text += f" over {steps:,} steps"
    if period := report.get("period"):
        text += f" ({steps * period:,.6g} s)"
    return text


def rounded_up(risk: float) -> float:
    return float(Context(2 if risk < 0.01 else 3, ROUND_CEILING).create_decimal(risk))


def rounded_down(probability: float) -> float:
    return float(Context(4, ROUND_FLOOR).create_decimal(probability))
