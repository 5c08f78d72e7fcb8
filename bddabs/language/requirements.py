"""What a spec asks of a run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bddabs.logic.automaton import Automaton
from bddabs.logic.formulas import Formula, atoms_of, conjuncts, is_temporal, without_negation
from bddabs.logic.ltlf import translate
from bddabs.logic.machines import Machine
from bddabs.space.expressions import FALSE, Expr, any_of, apply, constant, walk
from bddabs.space.regions import Region


@dataclass(frozen=True)
class Task:
    regions: tuple[Region, ...]  # one, for reach, stay and settle

    @property
    def forbidden(self) -> Expr:
        """Where the task itself lets no run be."""
        return FALSE

    @property
    def stages(self) -> int:
        """How many points of progress a controller must tell apart."""
        return 1


@dataclass(frozen=True)
class Reach(Task):
    deadline: int | None


class Stay(Task):
    @property
    def forbidden(self) -> Expr:
        return ~self.regions[0].predicate


class Settle(Task):
    pass


class Patrol(Task):
    @property
    def stages(self) -> int:
        return len(self.regions)


@dataclass(frozen=True)
class Mission(Task):
    """An LTLf formula. The text of each region is its atom."""

    formula: Formula

    @cached_property
    def literals(self) -> Mapping[str, Expr]:
        """The predicates of `a` and `!a`, which are rounded to cells separately."""
        return {
            sign + region.text: ~region.predicate if sign else region.predicate
            for region in self.regions
            for sign in ("", "!")
        }

    @cached_property
    def _positive(self) -> Formula:
        return without_negation(self.formula)

    @cached_property
    def automaton(self) -> Automaton:
        """Its atoms are `literals`."""
        return translate(self._positive)

    @property
    def wanted(self) -> list[Region]:
        """The regions that a run may need to be in."""
        return [region for region in self.regions if region.text in atoms_of(self._positive)]

    @cached_property
    def forbidden(self) -> Expr:
        always = [part for part in conjuncts(self._positive) if part.op == "G" and not part.value]
        conditions = (part.args[0] for part in always if not is_temporal(part.args[0]))
        return any_of(~self._predicate(condition) for condition in conditions)

    @property
    def stages(self) -> int:
        return self.automaton.states

    def _predicate(self, condition: Formula) -> Expr:
        built: dict[Formula, Expr] = {}
        for node in walk([condition]):
            if node.args:
                built[node] = apply(node.op, *(built[arg] for arg in node.args))
            else:
                built[node] = self.literals.get(node.value, constant(node.op == "true"))
        return built[condition]


@dataclass(frozen=True)
class Ltl(Task):
    """A formula over endless runs. The text of each region is its atom."""

    formula: Formula


@dataclass(frozen=True)
class Rewards(Task):
    """The text of each region is an atom of the machine."""

    machine: Machine
