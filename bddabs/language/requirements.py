"""What a spec asks of a run, in the spec's own terms. Solvers read the compiled `Task` instead."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from bddabs.core import limits
from bddabs.logic.explicit import ExplicitBuchi
from bddabs.logic.formulas import (
    TOP,
    Formula,
    conjunction,
    conjuncts,
    is_always,
    is_temporal,
    opposite,
    with_negation,
)
from bddabs.logic.ltlf import translate
from bddabs.logic.machines import Machine
from bddabs.logic.paths import FormulaOnPaths, PathAtoms
from bddabs.space.expressions import FALSE, Expr, any_of, apply, constant, walk
from bddabs.space.regions import Region


@dataclass(frozen=True)
class Requirement:
    form: ClassVar[str]  # its name in a report

    regions: tuple[Region, ...]  # one, for reach, stay and settle
    between_samples: bool  # whether the plant shows its paths, and the spec does not ignore them

    @property
    def ends(self) -> bool:
        """Whether a run that meets it is done at some point."""
        return False

    @property
    def deadline(self) -> int | None:
        return None

    @property
    def forbidden(self) -> Expr:
        """Where it lets no run be, at any stage."""
        return FALSE

    @property
    def path_conditions(self) -> Mapping[str, Expr]:
        """What it asks of the way between two samples at some stages, by the atom for that."""
        return {}

    @property
    def unchecked(self) -> str | None:
        """What it may ask between samples that is not checked there."""
        return None

    def is_satisfiable(self) -> bool:
        """False only if no plant could meet it, whatever its regions are."""
        return True


@dataclass(frozen=True)
class Reach(Requirement):
    form = "reach"

    within: int | None

    @property
    def ends(self) -> bool:
        return True

    @property
    def deadline(self) -> int | None:
        return self.within


class Stay(Requirement):
    form = "stay"

    @property
    def forbidden(self) -> Expr:
        return ~self.regions[0].predicate


class Settle(Requirement):
    form = "settle"

    @property
    def path_conditions(self) -> Mapping[str, Expr]:
        (region,) = self.regions
        return {f"{region.text}, on the way": region.predicate} if self.between_samples else {}


class Patrol(Requirement):
    form = "patrol"


class OverAtoms(Requirement):
    """The text of each region is its atom."""

    @cached_property
    def literals(self) -> Mapping[str, Expr]:
        """The predicates of `a` and `!a`, which are rounded to cells separately."""
        inside = {region.text: region.predicate for region in self.regions}
        return inside | {opposite(name): ~predicate for name, predicate in inside.items()}

    @property
    def _path_atoms(self) -> PathAtoms:
        raise NotImplementedError

    @cached_property
    def path_conditions(self) -> Mapping[str, Expr]:
        conditions = self._path_atoms.conditions if self.between_samples else {}
        what, advice = "conditions between samples", "Merge some regions, or use 'avoid'."
        limits.require(len(conditions), limits.PATH_CONDITIONS, what, advice)
        return {name: self._predicate(condition) for name, condition in conditions.items()}

    def _predicate(self, condition: Formula) -> Expr:
        built: dict[Formula, Expr] = {}
        for node in walk([condition]):
            if node.args:
                built[node] = apply(node.op, *(built[arg] for arg in node.args))
            else:
                built[node] = self.literals.get(node.value, constant(node is TOP))
        return built[condition]


@dataclass(frozen=True)
class Temporal(OverAtoms):
    stated: Formula  # in negation normal form

    @cached_property
    def _invariants(self) -> list[Formula]:
        always = filter(is_always, conjuncts(self.stated))
        return [part for part in always if not is_temporal(part.args[0])]

    @cached_property
    def forbidden(self) -> Expr:
        return any_of(~self._predicate(part.args[0]) for part in self._invariants)

    @cached_property
    def _path_atoms(self) -> FormulaOnPaths:
        rest = (part for part in conjuncts(self.stated) if part not in self._invariants)
        return FormulaOnPaths(conjunction(rest))

    @cached_property
    def formula(self) -> Formula:
        """Over literals, and the atoms of `path_conditions`."""
        if not self.path_conditions:
            return self.stated
        return conjunction([self._path_atoms.formula, *self._invariants])

    @property
    def unchecked(self) -> str | None:
        parts = []
        if self.path_conditions and self._path_atoms.begins_on_the_way:
            parts.append("a condition that a path enters, until the next sample")
        if self.between_samples and self._path_atoms.skips_the_way:
            parts.append("what X asks of the next sample")
        return " and ".join(parts) or None


class Ltlf(Temporal):
    form = "mission"

    def is_satisfiable(self) -> bool:
        return bool(translate(with_negation(self.stated)).accepting.any())

    @property
    def ends(self) -> bool:
        return True


class Ltl(Temporal):
    form = "ltl"

    @property
    def ends(self) -> bool:
        return not any(node.op == "R" or is_always(node) for node in walk([self.stated]))


Graph = TypeVar("Graph", Machine, ExplicitBuchi)


@dataclass(frozen=True)
class _ByEdges(OverAtoms, Generic[Graph]):
    stated: Graph

    @cached_property
    def _on_paths(self) -> tuple[Graph, PathAtoms]:
        atoms = PathAtoms()
        return self.stated.on_paths(atoms), atoms

    @property
    def _path_atoms(self) -> PathAtoms:
        return self._on_paths[1]

    @property
    def automaton(self) -> Graph:
        """Over the regions, and the atoms of `path_conditions`."""
        return self._on_paths[0] if self.path_conditions else self.stated

    @property
    def unchecked(self) -> str | None:
        return "edges that do not lose the run" if self.between_samples else None


class RewardMachine(_ByEdges[Machine]):
    form = "rewards"

    @property
    def ends(self) -> bool:
        return True


class BuchiAutomaton(_ByEdges[ExplicitBuchi]):
    form = "ltl"

    @property
    def ends(self) -> bool:
        return self.stated.ends
