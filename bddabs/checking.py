"""The greatest probability of a task: on a spec's plant, or on a model from a file."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.abstraction.job import open_job
from bddabs.abstraction.ordering import plain_universe
from bddabs.certify.guarantee import Evidence, Guarantee, decide
from bddabs.certify.reporting import probabilities, report_of
from bddabs.control.controller import Controller
from bddabs.core.errors import FileError, UsageError, did_you_mean
from bddabs.core.files import require_writable, write_atomically
from bddabs.core.progress import Progress
from bddabs.core.resources import Resources
from bddabs.formats.drn import read_drn, write_drn
from bddabs.formats.hoa import hoa_text, parse_hoa
from bddabs.language.edits import Editor
from bddabs.language.problem import Certify, Problem
from bddabs.language.reader import load_problem, read_problem
from bddabs.language.requirements import BuchiAutomaton
from bddabs.language.syntax import read_source
from bddabs.language.temporal import parse_formula
from bddabs.logic.buchi import Tableau, limit_deterministic
from bddabs.logic.explicit import ExplicitBuchi
from bddabs.logic.formulas import atoms_of
from bddabs.logic.monitor import Labels
from bddabs.logic.traces import with_negations
from bddabs.result import Result
from bddabs.solvers.mdp.optimum import Optimum
from bddabs.solvers.policy_table import PolicyTable
from bddabs.solvers.tabular import MdpSolver
from bddabs.space.regions import Rounding
from bddabs.symbolic.rounding import cells_of
from bddabs.synthesis import solve_and_certify
from bddabs.tasks.compiler import buchi_task, formula_task
from bddabs.tasks.labelling import Monitored
from bddabs.tasks.task import Task

File = str | os.PathLike[str]

_AUDIT_RISK = 0.02  # sets the runs that test a plant's own table, where no policy is asked for


@dataclass(frozen=True)
class Checked:
    """Averages over the start states. `report` is what `bddabs check --json` prints.

    There is no `probability` if the status is "unknown".
    """

    guarantee: Guarantee
    report: dict[str, Any]
    controller: Controller | None = None  # for a spec, if a policy was asked for

    @property
    def status(self) -> str:
        return self.guarantee.status.value

    @property
    def probability(self) -> float | None:
        return self.report["probability"]

    @property
    def lower(self) -> float:
        return self.report["lower"]

    @property
    def upper(self) -> float:
        return self.report["upper"]


def check(
    model: File,
    *,
    ltl: str | None = None,
    ltlf: str | None = None,
    hoa: File | None = None,
    policy: File | None = None,
    drn: File | None = None,
    seed: int = 0,
    **resources: Any,
) -> Checked:
    """The greatest probability of a task, for a spec or a `.drn` file.

    `ltl`, `ltlf` or the automaton in the file `hoa` gives the task, or replaces the spec's.
    `policy` is a file to write: a certified controller for a spec, and else a CSV table. `drn` is a
    file for a spec's MDP. `resources` are as for `synthesize`.
    """
    outputs = [policy, drn, *resources.pop("outputs", ())]
    given, path = Resources.of(outputs=outputs, **resources), Path(model)
    tasks = [task for task in (ltl, ltlf, hoa) if task is not None]
    from_file = path.suffix.lower() == ".drn"
    if len(tasks) > 1 or (from_file and not tasks):
        raise UsageError("give one task: --ltl FORMULA, --ltlf FORMULA or --hoa FILE")
    if (from_file and drn) or (hoa and policy and not from_file):
        raise UsageError("--write-drn needs a spec, and a spec's controller cannot come from --hoa")
    for output in given.outputs:
        require_writable(output, path, Path(hoa or path))
    with given.memory_limit():
        automaton = None if hoa is None else parse_hoa(read_source(Path(hoa)).text, str(hoa))
        words = f"ltl {ltl}" if ltl else f"ltlf {ltlf}"
        if hoa:
            words = f"the automaton in {hoa}"
        if from_file:
            with given.progress.stage("automaton"):
                if automaton:
                    task, atoms = buchi_task(automaton), list(automaton.atoms)
                else:
                    task, atoms = formula_task(ltl, ltlf)
            return _check_file(path, task, atoms, words, policy, given.progress)
        problem = load_problem(path, given.progress)
        if automaton:
            problem = _with_automaton(problem, automaton, words)
        elif tasks:
            problem = _with_formula(problem, "ltlf" if ltl is None else "ltl", str(tasks[0]))
        return _check_spec(problem.with_runs(), policy, drn, seed, given)


def _require_known(atoms: Collection[str], known: Collection[str], kind: str) -> None:
    for atom in sorted(set(atoms) - set(known)):
        hint = did_you_mean(atom, known) or f"; there are: {', '.join(known)[:200]}"
        raise UsageError(f"the model has no {kind} '{atom}'{hint}")


def _with_formula(problem: Problem, keyword: str, text: str) -> Problem:
    _require_known(atoms_of(parse_formula(text)), [r.text for r in problem.regions], "region")
    return read_problem(Editor(problem).task(f"{keyword} ({text}\n)"))


def _with_automaton(problem: Problem, automaton: ExplicitBuchi, words: str) -> Problem:
    """Like a formula, it replaces the spec's task and keeps its `avoid`."""
    named = {region.text: region for region in problem.regions}
    _require_known(automaton.atoms, named, "region")
    regions = tuple(named[name] for name in automaton.atoms)
    requirement = BuchiAutomaton(regions, problem.checks_path, automaton)
    avoid = f" avoid {problem.avoid.text}" if problem.avoid else ""
    return replace(problem, requirement=requirement, task_text=words + avoid)


def _check_file(
    path: Path, task: Task, atoms: list[str], words: str, policy: File | None, progress: Progress
) -> Checked:
    with progress.stage("read"):
        mdp, marked = read_drn(path)
    if "init" not in marked:
        raise FileError(f"{path} has no state with the label 'init'")
    _require_known(atoms, marked, "label")
    with progress.stage("automaton"):
        literals = with_negations({a: marked[a] for a in atoms})
        starts = np.flatnonzero(marked["init"])
        monitored = Monitored.of(task, literals, np.ones(mdp.states, bool), starts)
    transitions, mdp = len(mdp.targets), mdp.with_sinks()
    optimum = Optimum(mdp, monitored, starts, progress)
    odds = optimum.odds()
    evidence = Evidence(exact=odds)
    guarantee = decide(evidence)
    if policy and guarantee.succeeded:
        write_atomically(Path(policy), _rows_of(optimum.table()))
    report = {
        **guarantee.facts(),
        "task": words,
        **probabilities(odds, evidence),
        **optimum.facts(),
        "abstraction": {"kind": "exact"},
        "transitions": transitions,
        "seconds": progress.seconds,
    }
    return Checked(guarantee, report)


def _rows_of(table: PolicyTable) -> Iterator[str]:
    yield "memory,state,action,next memory\n"
    for memory, (answers, later) in enumerate(zip(table.answers, table.later)):
        states = np.flatnonzero(answers >= 0)
        columns = states.tolist(), answers[states].tolist(), later[states].tolist()
        yield "".join(map(f"{memory},{{}},{{}},{{}}\n".format, *columns))


def _check_spec(
    problem: Problem, policy: File | None, drn: File | None, seed: int, resources: Resources
) -> Checked:
    with open_job(problem, resources, seed) as job:
        solver = MdpSolver(job)
        model = solver.abstraction
        if model.is_exact and not (policy or model.needs_audit):
            optimum, odds = solver.optimum(solver.monitored.starts)
            evidence = Evidence(exact=odds)
            guarantee = decide(evidence)
            report = guarantee.facts() | report_of(job, model, evidence, odds)
            checked = Checked(guarantee, report | optimum.facts())
        else:
            if model.is_exact and not policy:
                audit = Certify(_AUDIT_RISK, horizon=problem.horizon)
                job = replace(job, problem=replace(problem, certify=audit))
            checked = _with_runs(solve_and_certify(job, solver), wants_policy=bool(policy))
    if drn:
        _write_model(Path(drn), problem, solver)
    if policy and checked.controller and checked.guarantee.succeeded:
        checked.controller.save(policy)
    return checked


def _with_runs(result: Result, *, wants_policy: bool) -> Checked:
    """The runs give the status, unless the model is exact and they agree with it."""
    guarantee, odds = result.guarantee, result.solution.odds
    if odds and odds.is_exact and (guarantee.succeeded or not wants_policy):
        guarantee = decide(replace(result.evidence, exact=odds))
    controller = result.controller if wants_policy else None
    return Checked(guarantee, result.report | guarantee.facts(), controller)


def _write_model(path: Path, problem: Problem, solver: MdpSolver) -> None:
    """The state after the cells, "failed", stands for leaving the domain or an unsafe path."""
    mdp, universe = solver.abstraction.whole(), plain_universe(problem.grid)
    labels = {}
    for region in problem.regions:
        inside = universe.flags(cells_of(universe, region.predicate, Rounding.INWARD))
        labels[region.text] = np.append(inside, [False, False])
    for name, states in (("init", solver.monitored.starts), ("failed", [problem.grid.size])):
        if name in labels:
            raise UsageError(f"the label '{name}' is taken in a DRN file; rename that region")
        labels[name] = np.bincount(states, minlength=mdp.states) > 0
    write_drn(path, replace(mdp, targets=mdp.targets % mdp.states), labels)


def write_hoa(formula: str, path: File) -> None:
    """Write the limit-deterministic Buchi automaton of an LTL formula."""
    tableau = Tableau(parse_formula(formula))
    monitor = limit_deterministic(tableau, Labels.all_over(tableau.atoms))
    write_atomically(Path(path), hoa_text(monitor, tableau.atoms))
