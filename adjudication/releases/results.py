"""The live scores of a project."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from adjudication.episodes.plays import unfinished_by_run
from adjudication.releases.judging.llm_grades import current_grades
from adjudication.releases.judging.verdicts import OWN_JUDGES, LlmGrades, with_verdicts
from adjudication.releases.scores import RunInfo, check_judge, score_runs
from adjudication.review.derivation.dossier import Dossier
from adjudication.review.derivation.labels import CaseGold, derive
from adjudication.review.dossiers import load_dossiers
from adjudication.review.plans import current_plans
from adjudication.trajectories.runs import published_runs
from cases.revisions import active_cases
from projects.models import Project
from projects.transactions import snapshot
from scoring.reading_plan import Plan


def run_infos(project: Project) -> list[RunInfo]:
    retired = set(project.cases.filter(is_retired=True).values_list("key", flat=True))
    unfinished, plans = unfinished_by_run(project), current_plans(project)
    return [
        RunInfo(
            number=run.number,
            name=run.name,
            settings=run.settings,
            failures={case: error for case, error in run.failures.items() if case not in retired},
            unfinished=unfinished.get(run.pk, 0),
            plan=plans.get(run.number, Plan()),
        )
        for run in published_runs(project)
    ]


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Scoring holds a great many records without cycles, and searching them for some doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_cycle_collection()
def project_scores(project: Project, judge: str, only_run: int | None = None) -> dict[str, Any]:
    check_judge(judge)
    with snapshot():
        runs = [run for run in run_infos(project) if only_run in (None, run.number)]
        dossiers = load_dossiers(project, active_cases(project), only_run)
        # A sample corrects one automatic judge, which must have graded the whole run.
        corrects = judge in ("best", "physicians") and any(run.plan.reach for run in runs)
        judges = OWN_JUDGES if corrects else (judge,)
        llm = current_grades(project) if {"best", "llm"}.intersection(judges) else LlmGrades()
    cases = [
        with_verdicts(gold_for_scoring(each), judges, llm) for each in dossiers.values() if each.attempts
    ]
    return {"synthetic": project.is_synthetic, **score_runs(cases, runs, judge)}


def gold_for_scoring(dossier: Dossier) -> CaseGold:
    """The reference and every settled grade, without the many trajectory questions that have no answer."""
    return replace(derive(replace(dossier, attempts=())), dossier=dossier)
