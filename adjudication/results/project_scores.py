"""The live scores of a project."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from adjudication.episodes.plays import unfinished_by_run
from adjudication.judges.grades import OWN_JUDGES
from adjudication.judges.llm_grades import current_grades
from adjudication.judges.verdicts import LlmGrades, with_verdicts
from adjudication.results.case_scores import CaseScores, gold_for_scoring, score_case
from adjudication.results.leaderboard.board import Board
from adjudication.results.leaderboard.cutoffs import cutoffs_of
from adjudication.results.leaderboard.slices import scores_document
from adjudication.results.scores import RunInfo, check_judge, sampled_runs
from adjudication.review.loading import each_case_data
from adjudication.review.reading_plans import current_plans
from adjudication.trajectories.runs import published_runs
from cases.revisions import active_cases
from projects.models import Project
from projects.transactions import snapshot
from scoring.sampling import Plan

# SQLite limits a query's parameters, and past this it is quicker to load all cases' grades anyway.
_MOST_NAMED = 500


def run_infos(project: Project) -> list[RunInfo]:
    retired = set(project.cases.filter(is_retired=True).values_list("key", flat=True))
    unfinished, plans = unfinished_by_run(project), current_plans(project)
    return [
        RunInfo(
            number=run.number,
            name=run.name,
            settings=run.settings,
            failures={case: error for case, error in run.failures.items() if case not in retired},
            own_failures=frozenset(run.own_failures) - retired,
            unfinished=unfinished.get(run.pk, 0),
            plan=plans.get(run.number, Plan()),
        )
        for run in published_runs(project)
    ]


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Scoring holds a great many records without cycles, and searching them for some doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@without_cycle_collection()
def score_cases(
    project: Project, wanted: Sequence[int], runs: Sequence[RunInfo], judge: str
) -> dict[int, CaseScores]:
    """By the case's primary key. Call this inside ``snapshot``."""
    sampled = sampled_runs(runs)
    # A sample corrects one automatic judge, which must have graded the whole run.
    judges = OWN_JUDGES if sampled and judge in ("best", "physicians") else (judge,)
    needs_llm = {"best", "llm"}.intersection(judges)
    llm = (
        current_grades(project, wanted if len(wanted) <= _MOST_NAMED else None) if needs_llm else LlmGrades()
    )
    return {
        pk: score_case(with_verdicts(gold_for_scoring(case_data), judges, llm), judge, sampled)
        for pk, case_data in each_case_data(project, wanted)
    }


def project_scores(project: Project, judge: str) -> dict[str, Any]:
    check_judge(judge)
    with snapshot():
        runs, wanted = run_infos(project), list(active_cases(project).values_list("pk", flat=True))
        cases = list(score_cases(project, wanted, runs, judge).values())
        cutoffs = cutoffs_of(project)
    return {"synthetic": project.is_synthetic, **scores_document(Board(judge, runs, cases), cutoffs)}
