"""What a finished agent is told of its run: means over cases that are not held out, and nothing by case."""

from typing import Any

from adjudication.episodes.agents import token_maker
from adjudication.episodes.engine import OutOfTurnError
from adjudication.episodes.models import Play
from adjudication.episodes.runs import unfinished_by_run
from adjudication.results.leaderboard import Board
from adjudication.results.project_scores import board_of_release, live_board
from adjudication.review.blinding.visibility import StillBlindError, reveal
from adjudication.review.models import Exposure, ExposureType
from cases.models import Case
from projects.transactions import writing
from scoring.wording import count_of

# A mean of fewer is as good as the grade of each.
FEWEST_CASES = 5
_JUDGE = "best"
# Named one by one, so that a figure by case which is added to the summary is not passed on.
_TOLD = ("name", "model", "setting", "judge", "judge_versions", "provisional", "grade_sources")
_FIGURES = ("mean", "low", "high", "n", "ungraded", "at_least", "at_most")
_ASK = "Ask the project's lead for them."


def own_scores(play: Play) -> dict[str, Any]:
    """Held-out cases are left out altogether, since two runs that differ in one answer would grade it."""
    run, project = play.run, play.run.project
    if left := unfinished_by_run(project).get(run.pk):
        raise OutOfTurnError(f"The run has {count_of(left, 'case')} to play. Its scores come after that.")
    played = dict(project.cases.filter(trajectories__run=run, is_held_out=False).values_list("key", "pk"))
    board = _board(play).where(lambda case, _: case.case_id in played)
    info, cases = board.run(run.number), [played[key] for key in board.scores(run.number)]
    if info is None or len(cases) < FEWEST_CASES:
        raise OutOfTurnError(f"Scores need at least {FEWEST_CASES} cases that are not held out. {_ASK}")
    _reveal_to_maker(play)
    _record(play, cases)
    summary = board.summary(info)
    return {
        "run": run.number,
        "release": run.settings.release or None,
        "synthetic": project.is_synthetic,
        **{name: summary[name] for name in _TOLD},
        **run.settings.stated_rule,
        "cases": len(cases),
        "left_out": run.trajectories.count() - len(cases),
        "metrics": {name: _told(estimate) for name, estimate in summary["metrics"].items()},
    }


def _board(play: Play) -> Board:
    project, version = play.run.project, play.run.settings.release
    if not version:
        return live_board(project, _JUDGE)
    if not project.releases.filter(version=version, withdrawn_at=None).exists():
        raise OutOfTurnError(f"Release {version} has been withdrawn, so this run has no scores on it.")
    return board_of_release(project, version, _JUDGE, held_out=False)


def _reveal_to_maker(play: Play) -> None:
    """They may have kept the token, so the scores count as their seeing the results."""
    try:
        if maker := token_maker(play):
            reveal(maker, [ExposureType.RUN_IDENTITY, ExposureType.CASE_ANSWERS])
    except StillBlindError:
        raise OutOfTurnError(
            "The lead who made this token still has cases to read blind, and scores would give them away. "
            "Wait for that, or ask a lead who does not read for a new token."
        ) from None


def _record(play: Play, cases: list[int]) -> None:
    """The difference between a mean with a case and one without is that case's grade."""
    of, number = ExposureType.RUN_IDENTITY, play.run.number
    with writing(play.run.project):
        earlier = Exposure.objects.filter(member=play.member_id, of=of).values_list("case", flat=True)
        if Case.objects.filter(pk__in={*cases, *earlier}, is_held_out=True).exists():
            raise OutOfTurnError(f"A case in this run's scores has been held out since. {_ASK}")
        Exposure.objects.bulk_create(
            (Exposure(member=play.member, case_id=pk, of=of, through_run=number) for pk in cases),
            ignore_conflicts=True,
        )


def _told(estimate: dict[str, Any]) -> dict[str, Any]:
    figures = {name: estimate[name] for name in _FIGURES if name in estimate}
    if estimate["n"] >= FEWEST_CASES:
        return figures
    # The mean follows from the bounds.
    return {name: value if name in ("n", "ungraded") else None for name, value in figures.items()}
