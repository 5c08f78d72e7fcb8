"""The greatest probability of a task: on a spec's plant, or on a model from a file."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bddabs.control.controller import Controller
from bddabs.core.errors import FileError, UsageError, did_you_mean
from bddabs.core.files import write_atomically
from bddabs.core.progress import Progress
from bddabs.core.resources import Resources
from bddabs.formats.drn import read_drn
from bddabs.formats.hoa import Hoa, hoa_text
from bddabs.language.edits import Editor
from bddabs.language.problem import Problem
from bddabs.language.reader import read_problem
from bddabs.language.syntax import read_source
from bddabs.language.temporal import parse_formula
from bddabs.logic.buchi import Buchi, Tableau, limit_deterministic
from bddabs.logic.formulas import atoms_of
from bddabs.logic.ltlf import translate
from bddabs.logic.monitor import Labels, Monitor, with_negations
from bddabs.solvers.mdp.analysis import Analysis, Optimum
from bddabs.solvers.tabular import Table

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Checked:
    """Averages over the start states. `report` is what `bddabs check --json` prints."""

    probability: float
    lower: float
    upper: float
    report: dict[str, Any]
    controller: Controller | None  # for a spec, if a policy was asked for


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
    given, path = Resources.of(**resources), Path(model)
    tasks = [task for task in (ltl, ltlf, hoa) if task is not None]
    from_file = path.suffix.lower() == ".drn"
    if len(tasks) > 1 or (from_file and not tasks):
        raise UsageError("give one task: --ltl FORMULA, --ltlf FORMULA or --hoa FILE")
    if (from_file and drn) or (hoa and policy and not from_file):
        raise UsageError("--write-drn needs a spec, and a spec's controller cannot come from --hoa")
    with given.memory_limit():
        automaton = None if hoa is None else Hoa(read_source(Path(hoa)).text, str(hoa))
        if from_file:
            report, controller = (
                _check_file(path, automaton, ltl, ltlf, policy, given.progress),
                None,
            )
        else:
            problem = read_problem(read_source(path))
            if (text := ltlf if ltl is None else ltl) is not None:
                _require_known(
                    atoms_of(parse_formula(text)), [r.text for r in problem.regions], "region"
                )
                problem = read_problem(
                    Editor(problem).task(f"{'ltl' if ltl else 'ltlf'} ({text}\n)")
                )
            report, controller = _check_spec(problem, automaton, policy, drn, seed, given)
    report = {"status": "checked", **report, "seconds": given.progress.seconds}
    if hoa:
        report["task"] = f"the automaton in {hoa}"
    return Checked(report["probability"], report["lower"], report["upper"], report, controller)


def _require_known(atoms: Collection[str], known: Collection[str], kind: str) -> None:
    for atom in set(atoms) - set(known):
        hint = did_you_mean(atom, known) or f"; there are: {', '.join(known)[:200]}"
        raise UsageError(f"the model has no {kind} '{atom}'{hint}")


def _check_file(
    path: Path,
    automaton: Buchi | None,
    ltl: str | None,
    ltlf: str | None,
    policy: File | None,
    progress: Progress,
) -> dict[str, Any]:
    with progress.stage("read"):
        finite = None if ltlf is None else translate(parse_formula(ltlf))
        task = finite or automaton or Tableau(parse_formula(ltl or ""))
        mdp, marked = read_drn(path)
    if "init" not in marked:
        raise FileError(f"{path} has no state with the label 'init'")
    _require_known(task.atoms, marked, "label")
    with progress.stage("automaton"):
        labels, letters = Labels.of(with_negations({a: marked[a] for a in task.atoms}), mdp.states)
        monitor = (
            limit_deterministic(task, labels)
            if isinstance(task, Buchi)
            else Monitor.of_automaton(task, labels)
        )
    if policy:
        mdp, letters = mdp.with_sinks(), np.append(letters, [0, 0])
    optimum = Optimum(mdp, letters, monitor, np.flatnonzero(marked["init"]), progress)
    if policy:
        write_atomically(Path(policy), _rows_of(optimum.table()))
    facts = {"task": f"ltl {ltl}" if ltl else f"ltlf {ltlf}", "abstraction": {"kind": "exact"}}
    return {**optimum.figures(), **facts, "transitions": len(mdp.targets) - 2 * bool(policy)}


def _rows_of(table: Table) -> Iterator[str]:
    yield "memory,state,action,next memory\n"
    for memory, (answers, later) in enumerate(zip(table.answers, table.later)):
        states = np.flatnonzero(answers >= 0)
        columns = states.tolist(), answers[states].tolist(), later[states].tolist()
        yield "".join(map(f"{memory},{{}},{{}},{{}}\n".format, *columns))


def _check_spec(
    problem: Problem,
    automaton: Buchi | None,
    policy: File | None,
    drn: File | None,
    seed: int,
    resources: Resources,
) -> tuple[dict[str, Any], Controller | None]:
    if automaton:
        _require_known(automaton.atoms, [region.text for region in problem.regions], "region")
    with Analysis(problem, seed, resources, automaton, everywhere=bool(policy)) as analysis:
        certified = analysis.certified() if policy else None
    if drn:
        analysis.write(Path(drn))
    report = {**problem.facts(), **analysis.facts, **analysis.confidence()}
    if policy and certified:
        report |= {key: certified.report[key] for key in ("reason", "certificate", "steps")}
        report["status"] = certified.report["status"] if report["reason"] else "checked"
        if not report["reason"]:
            certified.controller.save(policy)
    return report, certified.controller if certified else None


def write_hoa(formula: str, path: File) -> None:
    """Write the limit-deterministic Buchi automaton of an LTL formula."""
    tableau = Tableau(parse_formula(formula))
    monitor = limit_deterministic(tableau, Labels.all_over(tableau.atoms))
    write_atomically(Path(path), hoa_text(monitor, tableau.atoms))
