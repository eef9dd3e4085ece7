"""Withdrawing a run, whoever made it, and restoring it. Nothing is deleted.

A withdrawn run keeps its number and its rows, and blinding and purges still cover it, since it can be
restored. A question's `first_run` counts it too, so importing its answers again makes nobody blind to them.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

from django.utils import timezone

from adjudication.episodes.models import Episode, Play
from adjudication.episodes.runs import LONGEST_NAME, set_cancelled
from adjudication.review.models import Phase, Question, Read
from adjudication.review.refreshing import refresh_cases, refresh_stale_among
from adjudication.trajectories.models import Run
from adjudication.trajectories.runs import (
    find_run,
    published_runs,
    recorded_runs,
    runs_called,
    withdrawn_runs,
)
from cases.revisions import mark_changed
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import require_seen, version_of
from scoring.errors import InputError
from scoring.wording import some_of

LONGEST_REASON = 500


def run_version(run: Run) -> str:
    """It changes when a fuller file takes the run's place, and when the run is withdrawn or restored."""
    return version_of(run.pk, run.withdrawals.count())


def withdrawal_facts(run: Run) -> dict[str, Any]:
    """What a run's report says of this."""
    latest = run.withdrawals.select_related("member").latest("pk") if run.is_withdrawn else None
    return {
        "version": run_version(run),
        "withdrawn_at": latest and latest.created_at.isoformat(),
        "withdrawn_by": latest.member.name if latest and latest.member else None,
        "withdrawn_because": latest and latest.reason,
        **({"state": "withdrawn"} if latest else {}),
    }


def number_of(project: Project, name_or_number: str, *, restoring: bool) -> int:
    """A withdrawn run and one in use can have the same name. Restoring means the former."""
    withdrawn = runs_called(withdrawn_runs(project), name_or_number)
    if not withdrawn or (not restoring and runs_called(published_runs(project), name_or_number)):
        return find_run(project, name_or_number).number
    if restoring and len(withdrawn) > 1:
        numbers = some_of([str(run.number) for run in withdrawn])
        raise InputError(f"Several withdrawn runs have that name. Give one's number: {numbers}.")
    return withdrawn[-1].number


def withdraw(
    project: Project, number: int, *, reason: str, by: Member | None, seen: str | None = None
) -> str:
    """Returns what was done, in words that name no model."""
    if not (reason := checked_reason(reason)):
        raise InputError("Say why the run is withdrawn. The reason stays on record.")
    with writing(project):
        run = recorded_runs(project).get(number=number)
        if run.is_withdrawn:
            return f"Run {number} is withdrawn already."
        require_seen(seen, run_version(run), _changed(run))
        if play := _unfinished_play(run):
            set_cancelled(play, True, by=by)
        run.state = Run.State.WITHDRAWN
        _record(run, reason, by)
        _recall_reads(run)
    stopped = " It is played no further." if play else ""
    return f"Withdrew run {number}.{stopped} Answers stay on record, and it can be restored."


def restore(
    project: Project,
    number: int,
    *,
    reason: str = "",
    name: str = "",
    by: Member | None,
    seen: str | None = None,
) -> str:
    """Returns what was done. Without ``name`` it has its own, with its number added if that is taken."""
    reason, name = checked_reason(reason), name.strip()
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError(f"Give the run a name of at most {LONGEST_NAME} characters, on one line.")
    with writing(project):
        run = recorded_runs(project).get(number=number)
        if not run.is_withdrawn:
            return f"Run {number} is not withdrawn, so nothing has changed."
        require_seen(seen, run_version(run), _changed(run))
        taken = set(published_runs(project).values_list("name", flat=True))
        if name in taken:
            raise InputError("The project has a run of that name already. Give this one another name.")
        said = [f"Restored run {number}."]
        if not name and run.name in taken:
            name = _numbered_name(run, taken)
            said.append("Another run has taken its name, so its number was added to it.")
        run.state, run.name = Run.State.PUBLISHED, name or run.name
        _record(run, reason, by)
        if _unfinished_play(run):
            said.append("Resume it to play the rest.")
    return " ".join(said)


def checked_reason(reason: str) -> str:
    reason = " ".join(reason.split())
    if len(reason) > LONGEST_REASON or not reason.isprintable():
        raise InputError(f"Give the reason in at most {LONGEST_REASON} characters of plain text.")
    return reason


def _changed(run: Run) -> str:
    return f"Run {run.number} has changed since you looked at it. Check it, and try again."


def _unfinished_play(run: Run) -> Play | None:
    unfinished = (Episode.State.WAITING, Episode.State.PLAYING)
    return Play.objects.filter(run=run, episodes__state__in=unfinished).first()


def _numbered_name(run: Run, taken: set[str]) -> str:
    endings = (f" (run {run.number}{f', {again}' if again > 1 else ''})" for again in count(1))
    names = (run.name[: LONGEST_NAME - len(ending)] + ending for ending in endings)
    return next(name for name in names if name not in taken)


def _record(run: Run, reason: str, by: Member | None) -> None:
    run.save(update_fields=["state", "name"])
    run.withdrawals.create(restores=not run.is_withdrawn, reason=reason, member=by)
    mark_changed(run.project, run.trajectories.values_list("case", flat=True))
    action, verb = ("run.withdrawn", "Withdrew") if run.is_withdrawn else ("run.restored", "Restored")
    audit.record(run.project, by, action, f"{verb} run {run.number}")


def _recall_reads(run: Run) -> None:
    """End the hold of reads that ask what only this run raised. Their drafts carry over to the next."""
    held = Read.objects.filter(
        case__trajectories__run=run, phase=Phase.TRAJECTORY, state__in=(Read.State.DRAFT, Read.State.AHEAD)
    )
    asked = list(Question.objects.filter(reads__in=held, asked=True).values_list("pk", flat=True))
    refresh_cases(run.project, list(set(held.values_list("case", flat=True))))
    held.filter(questions__in=asked, questions__asked=False).update(lease_until=timezone.now())


NAME_HELP = "By default its own, with its number added if another run has taken that."


def apply_to_run(action: Callable[..., str], me: Member, number: int, given: dict[str, Any]) -> str:
    said = action(me.project, number, by=me, seen=given.pop("version", None), **given)
    refresh_stale_among(me.project)
    return said
