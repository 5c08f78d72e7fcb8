"""From each form of requirement to its `Task`."""

from __future__ import annotations

from dataclasses import replace

from bddabs.language.problem import Problem
from bddabs.language.requirements import (
    BuchiAutomaton,
    Ltl,
    Ltlf,
    Patrol,
    Reach,
    RewardMachine,
    Settle,
    Stay,
    Temporal,
)
from bddabs.language.temporal import parse_formula
from bddabs.logic.buchi import Buchi, Tableau
from bddabs.logic.formulas import TEMPORAL, Formula, atoms_of
from bddabs.logic.ltlf import translate
from bddabs.logic.machines import Machine
from bddabs.space.expressions import walk
from bddabs.tasks.stages import Stages
from bddabs.tasks.task import Acceptance, Task

_OF_REGIONS = {
    Reach: Acceptance.REACH,
    Stay: Acceptance.SAFETY,
    Settle: Acceptance.CO_BUCHI,
    Patrol: Acceptance.BUCHI,
}


def compile_task(problem: Problem) -> Task:
    requirement = problem.requirement
    match requirement:
        case Ltlf():
            task = _with_formula(ltlf_task(requirement.formula), requirement)
        case Ltl():
            task = buchi_task(Tableau(requirement.formula), may_end=not problem.avoid)
            task = _with_formula(task, requirement)
        case BuchiAutomaton():
            task = buchi_task(requirement.automaton, may_end=not problem.avoid)
            task = replace(task, literals=requirement.literals)
        case RewardMachine():
            task = replace(machine_task(requirement.automaton), literals=requirement.literals)
        case _:
            task = Task(
                Stages.visiting([region.text for region in requirement.regions]),
                _OF_REGIONS[type(requirement)],
                literals={region.text: region.predicate for region in requirement.regions},
                deadline=requirement.deadline,
                goals=requirement.regions,
                needs_every_goal=True,
            )
    return replace(task, invariant=~problem.unsafe, path_conditions=requirement.path_conditions)


def ltlf_task(formula: Formula) -> Task:
    return Task(Stages.of_automaton(translate(formula)), Acceptance.REACH)


def machine_task(machine: Machine) -> Task:
    return Task(machine, Acceptance.REACH, has_own_rewards=True)


def buchi_task(automaton: Buchi, *, may_end: bool = True) -> Task:
    acceptance = Acceptance.BUCHI if automaton.sets else Acceptance.SAFETY
    if may_end and automaton.ends:
        acceptance = Acceptance.REACH
    return Task(automaton, acceptance, may_end=may_end)


def formula_task(ltl: str | None, ltlf: str | None) -> tuple[Task, list[str]]:
    """The task of the one formula that is given, and its atoms."""
    formula = parse_formula(str(ltlf), ltlf_task=True) if ltl is None else parse_formula(ltl)
    atoms = list(dict.fromkeys(literal.lstrip("!") for literal in atoms_of(formula)))
    return ltlf_task(formula) if ltl is None else buchi_task(Tableau(formula)), atoms


def _with_formula(task: Task, requirement: Temporal) -> Task:
    wanted = atoms_of(requirement.stated)
    operators = (node for node in walk([requirement.stated]) if node.op in TEMPORAL)
    return replace(
        task,
        literals={
            a: requirement.literals[a]
            for a in atoms_of(requirement.formula)
            if a in requirement.literals
        },
        goals=tuple(region for region in requirement.regions if region.text in wanted),
        counts_steps=any(node.op in ("X", "WX") or node.value for node in operators),
    )
