"""The board of a project as it stands. Only the cases that have changed are scored again."""

from collections.abc import Hashable

from django.db.models import Max

from adjudication.judges.llm_grades import current_judge
from adjudication.judges.models import LlmCall
from adjudication.results.leaderboard import shelf
from adjudication.results.leaderboard.board import Board
from adjudication.results.project_scores import run_infos, score_cases
from adjudication.results.scores import sampled_runs
from adjudication.review.models import Answer, CuratorDecision, Ruling
from cases.revisions import active_cases
from projects.models import Project
from projects.protocols import current_protocol
from projects.transactions import snapshot


def live_board(project: Project, judge: str) -> Board:
    key = (project.pk, project.created_at, judge)
    with snapshot():
        runs, llm = run_infos(project), current_judge(project)
        stamps = _stamps(project, (current_protocol(project).version, llm and llm.pk, sampled_runs(runs)))
        kept = shelf.take(key) or shelf.Shelved(Board(judge, [], []), {})
        if (kept.stamps, kept.board.runs) == (stamps, runs):
            return kept.board
        scores = dict(zip(kept.stamps, kept.board.cases, strict=True))
        if changed := [pk for pk, stamp in stamps.items() if kept.stamps.get(pk) != stamp]:
            scores |= score_cases(project, changed, runs, judge)
    board = Board(judge, runs, [scores[pk] for pk in stamps])
    shelf.put(key, shelf.Shelved(board, stamps))
    return board


def _stamps(project: Project, shared: Hashable) -> dict[int, Hashable]:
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
