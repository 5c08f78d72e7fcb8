"""Where pairs may lead, in the form that each engine needs: listed, or as boxes of cells."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from bddabs.abstraction.structure import Group
from bddabs.abstraction.successors.base import AxisTable, Boxes, Listed
from bddabs.abstraction.successors.factors import FactorBoxes, FactorTable, ListedFactor
from bddabs.symbolic.bits.engine import BitEngine
from bddabs.symbolic.universe import Universe


def listed_successors(universe: Universe) -> Listed:
    """With none so far."""
    if isinstance(universe.engine, BitEngine):
        from bddabs.abstraction.successors.bit_lists import BitList

        return BitList(universe, universe.engine)
    return ListedFactor(universe)


def axis_table(universe: Universe, group: Group, axis: int, *, is_end: bool) -> AxisTable:
    if isinstance(universe.engine, BitEngine):
        from bddabs.abstraction.successors.bit_boxes import DenseTable

        return DenseTable(universe.engine, group, axis)
    return FactorTable(universe, group, axis, is_counted=is_end)


def boxes_of(universe: Universe, tables: Mapping[int, Sequence[Any]]) -> Boxes:
    """Along each axis, a successor lies in the range of one of that axis's tables."""
    if isinstance(universe.engine, BitEngine):
        from bddabs.abstraction.successors.bit_boxes import BitBoxes

        return BitBoxes(universe, universe.engine, tables)
    return FactorBoxes(universe, tables)
