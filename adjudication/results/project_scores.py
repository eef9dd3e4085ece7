"""A project's boards.

Each case's scores are stored, by judge, with the version of all that they rest on. A ruling then costs one
case, once, whichever process asks.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from adjudication.episodes.runs import unfinished_by_run
from adjudication.gold.labels import CaseGold, gold_for_scoring
from adjudication.judges.panel import check_judge, current_grades
from adjudication.judges.stored_verdicts import StoredVerdicts
from adjudication.judges.verdicts import OWN_JUDGES
from adjudication.judges.versions import judged_versions
from adjudication.results.cutoffs import cutoffs_of
from adjudication.results.leaderboard import Board
from adjudication.results.metrics import CaseScores
from adjudication.results.score_json import CasesInJson, case_to_json
from adjudication.results.scores import RunInfo, sampled_runs, score_case
from adjudication.results.signals import release_board_wanted
from adjudication.results.slices import scores_document
from adjudication.results.stored_boards import BoardRows
from adjudication.review.case_versions import case_versions
from adjudication.review.loading import each_case_data
from adjudication.review.reading_plans import current_plans
from adjudication.trajectories.runs import published_runs
from cases.caching import CaseCache
from cases.revisions import benchmark_of
from projects.cores import do_ahead
from projects.models import Project
from projects.protocols import current_protocol
from projects.transactions import snapshot
from scoring.plans import Plan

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


class _Scorer:
    """For these cases. Make it in the ``snapshot`` in which they are loaded."""

    def __init__(self, project: Project, wanted: Sequence[int], runs: Sequence[RunInfo], judge: str) -> None:
        self._judge, self._sampled = judge, sampled_runs(runs)
        # A sample corrects one automatic judge, which must have graded the whole run.
        self._judges = OWN_JUDGES if self._sampled and judge in ("best", "physicians") else (judge,)
        drawn_on = set(self._judges)
        if {"best", "llm"} & drawn_on:
            drawn_on |= {"llm", current_protocol(project).settings.fallback_judge or "llm"}
        self._llm = current_grades(project, wanted if len(wanted) <= _MOST_NAMED else None, drawn_on)
        self.verdicts = StoredVerdicts(project, wanted)

    def score(self, case_id: int, gold: CaseGold) -> CaseScores:
        # Under "best", a settled grade overrules the rules' anyway.
        only_unsettled = self._judges == ("best",)
        case = self.verdicts.judged(case_id, gold, self._judges, self._llm, only_unsettled=only_unsettled)
        return score_case(case, self._judge, self._sampled)


def score_cases(
    project: Project, wanted: Sequence[int], runs: Sequence[RunInfo], judge: str
) -> Iterator[tuple[int, CaseScores]]:
    """Each with its case's primary key. Call this inside ``snapshot``."""
    scorer = _Scorer(project, wanted, runs, judge)
    for pk, case_data in each_case_data(project, wanted):
        yield pk, scorer.score(pk, gold_for_scoring(case_data))
    scorer.verdicts.store()


class ScoreRows:
    """The default judge's scores of cases that are being derived anyway. Make it in their ``snapshot``."""

    def __init__(self, project: Project, of_cases: Mapping[int, object]) -> None:
        runs = run_infos(project)
        self._versions = _versions(project, runs, of_cases)
        self._cache = CaseCache(project, _name("best"), self._versions)
        self._scorer = _Scorer(project, list(of_cases), runs, "best")
        self._added: dict[int, str] = {}

    def add(self, case_id: int, case: CaseGold) -> None:
        if case_id in self._versions:
            self._added[case_id] = case_to_json(self._scorer.score(case_id, case))

    def store(self) -> None:
        self._cache.store(self._added)
        self._scorer.verdicts.store()


def project_scores(project: Project, judge: str) -> dict[str, Any]:
    check_judge(project, judge)
    with snapshot():
        board, cutoffs = live_board(project, judge), cutoffs_of(project)
    return {"synthetic": project.is_synthetic, **scores_document(board, cutoffs)}


def board_of_release(project: Project, version: str, judge: str, *, held_out: bool) -> Board:
    """It raises InputError if the project has no such release in force."""
    ((_, board),) = release_board_wanted.send(project, version=version, judge=judge, held_out=held_out)
    return cast(Board, board)


def live_board(project: Project, judge: str) -> Board:
    """As the project stands. Only the cases that have changed are scored again."""
    with snapshot():
        benchmark, runs = benchmark_of(project), run_infos(project)
        versions = _versions(project, runs, case_versions(project))
        stored = _stored_scores(project, judge, runs, versions)
        rule = current_protocol(project).settings.reveal
        whole = [list(versions.items()), [run.model_dump_json() for run in runs], rule]
        rows = BoardRows(project, _name(judge), whole)
    cases = CasesInJson(list(stored.values()), benchmark.metrics)
    return Board(benchmark, judge, runs, cases, reveal=rule).kept_by(rows.figures)


def score_ahead(project: Project, judge: str) -> None:
    """For a command, which can use every core."""

    def score(among: Sequence[int]) -> None:
        with snapshot():
            runs = run_infos(project)
            _stored_scores(project, judge, runs, _versions(project, runs, case_versions(project, among)))

    with snapshot():
        versions = _versions(project, run_infos(project), case_versions(project))
        stale = CaseCache(project, _name(judge), versions).stale
    do_ahead(score, stale)


def _name(judge: str) -> str:
    return f"scores by {judge}"


def _stored_scores(
    project: Project, judge: str, runs: Sequence[RunInfo], versions: Mapping[int, object]
) -> dict[int, str]:
    return CaseCache(project, _name(judge), versions).get(
        lambda stale: {pk: case_to_json(case) for pk, case in score_cases(project, stale, runs, judge)}
    )


def _versions(project: Project, runs: Sequence[RunInfo], of_cases: Mapping[int, object]) -> dict[int, object]:
    sampled = sorted(sampled_runs(runs))
    return {pk: [own, sampled] for pk, own in judged_versions(project, of_cases).items()}
