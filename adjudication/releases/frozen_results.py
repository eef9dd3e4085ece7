"""The board of a release, with the runs that have been played against it since."""

from dataclasses import replace

from django.db.models import Count, Max

from adjudication.gold.case_data import Dossier, Entry
from adjudication.judges.llm_grades import current_grades, current_judge
from adjudication.judges.verdicts import OWN_JUDGES, with_verdicts
from adjudication.releases.models import LlmCall, Release
from adjudication.releases.stored import stored_ledger
from adjudication.results.case_scores import gold_for_scoring, score_case
from adjudication.results.leaderboard import shelf
from adjudication.results.leaderboard.board import Board
from adjudication.results.project_scores import run_infos, without_cycle_collection
from adjudication.results.scores import RunInfo, sampled_runs
from adjudication.review.dossiers import load_dossiers
from adjudication.trajectories.runs import published_trajectories
from cases.revisions import published_cases
from projects.transactions import snapshot
from scoring.gold import Provenance
from scoring.reading_plan import Plan


def release_board(release: Release, judge: str, *, held_out: bool) -> Board:
    project = release.project
    key = (release.pk, release.created_at, judge, held_out)
    with snapshot():
        against = [run for run in run_infos(project) if run.settings.release == release.version]
        played = published_trajectories(project).filter(run__number__in=[run.number for run in against])
        stamp: tuple[object, ...] = ()
        if against:
            calls = LlmCall.objects.filter(case__project=project).aggregate(Max("pk"))
            stamp = (against, played.aggregate(Count("pk")), calls, current_judge(project))
        if (kept := shelf.take(key)) and kept.stamps == {release.pk: stamp}:
            return kept.board
        board = _scored(release, judge, held_out, against)
    shelf.put(key, shelf.Shelved(board, {release.pk: stamp}))
    return board


@without_cycle_collection()
def _scored(release: Release, judge: str, held_out: bool, against: list[RunInfo]) -> Board:
    project, ledger = release.project, stored_ledger(release, held_out=held_out)
    frozen, keys = {run.number for run in ledger.runs}, {each.case_id for each in ledger.dossiers}
    # Physicians' grades are the release's, so a sample that was drawn since has none here.
    later = [
        run.within((), keys).model_copy(update={"plan": Plan()})
        for run in against
        if run.number not in frozen
    ]
    numbers, llm = frozenset(run.number for run in later), current_grades(project, None if later else [])
    live = load_dossiers(project, published_cases(project)).values() if later else ()
    attempts = {each.case_id: tuple(a for a in each.attempts if a.run in numbers) for each in live}

    cases, sampled = [], sampled_runs(ledger.runs)
    for dossier in map(_as_imported, ledger.dossiers) if release.is_imported else ledger.dossiers:
        if added := attempts.get(dossier.case_id):
            # Judged apart, since the release's own trajectories keep the verdicts that they were frozen with.
            judged = with_verdicts(gold_for_scoring(replace(dossier, attempts=added)), OWN_JUDGES, llm)
            dossier = replace(dossier, attempts=(*dossier.attempts, *judged.dossier.attempts))
        cases.append(score_case(gold_for_scoring(dossier), judge, sampled))
    return Board(judge, [*ledger.runs, *later], cases, numbers)


def _as_imported(dossier: Dossier) -> Dossier:
    """This server did not see its physicians answer, and a release is not signed."""

    def lowered(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
        change = {"source": Provenance.IMPORTED}
        return tuple(e.model_copy(update=change) if e.source == Provenance.PHYSICIANS else e for e in entries)

    return replace(dossier, answers=lowered(dossier.answers), rulings=lowered(dossier.rulings))
