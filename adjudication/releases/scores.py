"""The board of a release, with the runs that have been played against it since."""

from dataclasses import replace

from django.db.models import Count, Max

from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import gold_for_scoring
from adjudication.judges.models import LlmCall
from adjudication.judges.panel import current_grades
from adjudication.judges.verdicts import OWN_JUDGES, with_verdicts
from adjudication.judges.versions import latest_judge
from adjudication.releases.contents.manifest import MANIFEST
from adjudication.releases.models import Release
from adjudication.releases.stored import find_release, stored_document, stored_release_data
from adjudication.results.leaderboard import Board
from adjudication.results.project_scores import run_infos
from adjudication.results.scores import RunInfo, sampled_runs, score_case
from adjudication.results.stored_boards import BoardRows
from adjudication.review.loading import load_case_data
from adjudication.trajectories.runs import published_trajectories
from cases.revisions import benchmark_of, published_cases
from cases.terms.thesaurus import terms_version, thesaurus_of
from projects.models import Project
from projects.transactions import snapshot
from scoring.gold import Provenance
from scoring.plans import Plan
from scoring.terms.synonyms import NO_THESAURUS


def release_board(project: Project, version: str, judge: str, *, held_out: bool) -> Board:
    release = find_release(project, version)
    with snapshot():
        against = [run for run in run_infos(project) if run.settings.release == release.version]
        name = f"release {release.pk} by {judge}" + ", held out" * held_out
        rows = BoardRows(project, name, [release.stored_files, _played_since(project, against)])
        return rows.board(benchmark_of(project), judge, lambda: _scored(release, judge, held_out, against))


def _played_since(project: Project, against: list[RunInfo]) -> object:
    """It changes whenever the scores of these runs could."""
    if not against:
        return None
    played = published_trajectories(project).filter(run__number__in=[run.number for run in against])
    judge, calls = latest_judge(project), LlmCall.objects.filter(case__project=project).count()
    runs = [run.model_dump(mode="json") for run in against]
    return [runs, played.aggregate(Count("pk"), Max("pk")), judge, calls, terms_version(project)]


def _scored(release: Release, judge: str, held_out: bool, against: list[RunInfo]) -> Board:
    project, release_data = release.project, stored_release_data(release, held_out=held_out)
    frozen, keys = (
        {run.number for run in release_data.runs},
        {each.case_id for each in release_data.cases},
    )
    # Physicians' grades are the release's, so a sample that was drawn since has none here.
    later = [
        run.within((), keys).model_copy(update={"plan": Plan()})
        for run in against
        if run.number not in frozen
    ]
    numbers, llm = frozenset(run.number for run in later), current_grades(project, None if later else [])
    live = load_case_data(project, published_cases(project)).values() if later else ()
    trajectories = {each.case_id: tuple(a for a in each.trajectories if a.run in numbers) for each in live}

    # Runs are compared, so later ones get synonyms only if the release's own had some.
    had_terms = later and "terms" in stored_document(release.files, MANIFEST)
    thesaurus = thesaurus_of(project) if had_terms else NO_THESAURUS

    cases, sampled = [], sampled_runs(release_data.runs)
    for case_data in map(_as_imported, release_data.cases) if release.is_imported else release_data.cases:
        was_played = bool(case_data.trajectories)
        if added := trajectories.get(case_data.case_id):
            # Judged apart, since the release's own trajectories keep the verdicts that they were frozen with.
            apart = replace(case_data, trajectories=added, thesaurus=thesaurus)
            judged = with_verdicts(gold_for_scoring(apart), OWN_JUDGES, llm)
            case_data = replace(case_data, trajectories=(*case_data.trajectories, *judged.data.trajectories))
        scores = score_case(gold_for_scoring(case_data), judge, sampled)
        # The release has grades for the first impressions of just the cases that had a run.
        cases.append(scores if was_played else replace(scores, impressions=()))
    return Board(
        release_data.benchmark, judge, [*release_data.runs, *later], cases, numbers, release_data.reveal
    )


def _as_imported(case_data: CaseData) -> CaseData:
    """This server did not see its physicians answer, and a release is not signed."""

    def lowered(entries: tuple[AnswerData, ...]) -> tuple[AnswerData, ...]:
        return tuple(
            e._replace(source=Provenance.IMPORTED) if e.source == Provenance.PHYSICIANS else e
            for e in entries
        )

    return replace(case_data, answers=lowered(case_data.answers), rulings=lowered(case_data.rulings))
