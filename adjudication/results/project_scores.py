"""A project's boards.

Each process keeps the scores of each case in memory, with the version of the records that they rest on. A
ruling then costs one case, and nothing has to be invalidated. The first view in a process scores everything.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from django.db.models import Max

from adjudication.episodes.runs import unfinished_by_run
from adjudication.gold.labels import gold_for_scoring
from adjudication.judges.models import LlmCall, current_grades, current_judge
from adjudication.judges.verdicts import OWN_JUDGES, LlmGrades, with_verdicts
from adjudication.results.cutoffs import cutoffs_of
from adjudication.results.leaderboard import Board
from adjudication.results.metrics import CaseScores
from adjudication.results.scores import RunInfo, check_judge, sampled_runs, score_case
from adjudication.results.signals import release_board_wanted
from adjudication.results.slices import scores_document
from adjudication.review.loading import each_case_data
from adjudication.review.models import Answer, CuratorDecision, Ruling
from adjudication.review.reading_plans import current_plans
from adjudication.trajectories.runs import published_runs
from cases.revisions import active_cases, benchmark_of
from projects.models import Project
from projects.protocols import current_protocol
from projects.transactions import snapshot
from scoring.sampling import Plan

# SQLite limits a query's parameters, and past this it is quicker to load all cases' grades anyway.
_MOST_NAMED = 500
# A trajectory's score takes about 3 KB.
_MOST_TRAJECTORIES = 20_000
_MOST_BOARDS = 32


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
    """Everything is scored afresh."""
    check_judge(judge)
    with snapshot():
        runs, wanted = run_infos(project), list(active_cases(project).values_list("pk", flat=True))
        cases = list(score_cases(project, wanted, runs, judge).values())
        board, cutoffs = Board(benchmark_of(project), judge, runs, cases), cutoffs_of(project)
    return {"synthetic": project.is_synthetic, **scores_document(board, cutoffs)}


def board_of_release(project: Project, version: str, judge: str, *, held_out: bool) -> Board:
    """It raises InputError if the project has no such release in force."""
    ((_, board),) = release_board_wanted.send(project, version=version, judge=judge, held_out=held_out)
    return cast(Board, board)


def live_board(project: Project, judge: str) -> Board:
    """As the project stands. Only the cases that have changed are scored again."""
    benchmark = benchmark_of(project)
    key = (project.pk, project.created_at, benchmark.name, judge)
    with snapshot():
        runs, llm = run_infos(project), current_judge(project)
        versions = _versions(project, (current_protocol(project).version, llm and llm.pk, sampled_runs(runs)))
        kept = cached_board(key) or CachedBoard(Board(benchmark, judge, [], []), {})
        if (kept.versions, kept.board.runs) == (versions, runs):
            return kept.board
        scores = dict(zip(kept.versions, kept.board.cases, strict=True))
        if changed := [pk for pk, version in versions.items() if kept.versions.get(pk) != version]:
            scores |= score_cases(project, changed, runs, judge)
    board = Board(benchmark, judge, runs, [scores[pk] for pk in versions])
    cache_board(key, CachedBoard(board, versions))
    return board


def _versions(project: Project, shared: Hashable) -> dict[int, Hashable]:
    """These records are only ever added. Revisions, trajectories and purges raise a case's own counter."""
    latest = [
        dict(model.objects.filter(**{f"{case}__project": project}).values_list(case).annotate(Max("pk")))
        for model, case in (
            (Answer, "question__case"),
            (Ruling, "question__case"),
            (CuratorDecision, "case"),
            (LlmCall, "case"),
        )
    ]
    return {
        pk: (shared, count, *(each.get(pk) for each in latest))
        for pk, count in active_cases(project).values_list("pk", "change_count")
    }


@dataclass(frozen=True)
class CachedBoard:
    board: Board
    # What the scores rest on, by primary key: of each case in order, or of the release.
    versions: Mapping[int, object]

    @property
    def size(self) -> int:
        return sum(len(case.by_run) for case in self.board.cases)


# Django's cache would pickle the boards on every use.
_cache: OrderedDict[Hashable, CachedBoard] = OrderedDict()
_lock = threading.Lock()


def cached_board(key: Hashable) -> CachedBoard | None:
    with _lock:
        if key in _cache:
            _cache.move_to_end(key)
        return _cache.get(key)


def cache_board(key: Hashable, entry: CachedBoard) -> None:
    with _lock:
        _cache[key] = entry
        _cache.move_to_end(key)
        while len(_cache) > _MOST_BOARDS or (
            len(_cache) > 1 and sum(each.size for each in _cache.values()) > _MOST_TRAJECTORIES
        ):
            _cache.popitem(last=False)
