"""A proof's relation with more pairs than any set could hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from bddabs.abstraction.relation import Relation
from bddabs.abstraction.successors.bit_boxes import BitBoxes
from bddabs.symbolic.bits.engine import BitEngine
from bddabs.symbolic.universe import Universe


class ImplicitRelation(Relation):
    """Every pair counts as allowed, since the predecessor itself drops those that may leave the
    domain. A controller from it has one input for each cell."""

    proves = True
    can_learn = False
    lists_pairs = False

    def __init__(
        self, universe: Universe, engine: BitEngine, tables: Mapping[int, Sequence[Any]], calls: int
    ) -> None:
        self._boxes = BitBoxes(universe, engine, tables)
        super().__init__(self._boxes, path_conditions=0)
        self.allowed = engine.true
        self.plant_calls = calls

    def facts(self) -> dict[str, Any]:
        layout = self.universe.layout
        pairs, (finite, inside, transitions) = (
            layout.grid.size * layout.inputs.size,
            self._boxes.totals(),
        )
        forbidden = {
            "left_domain": finite - inside,
            "hit_on_the_way": 0,
            "not_finite": pairs - finite,
        }
        return {
            "transitions": transitions,
            "bdd_nodes": 0,
            "plant_calls": self.plant_calls,
            "abstraction": {**self.method, "examined_pairs": pairs, "forbidden_pairs": forbidden},
            "permissive": False,
        }
