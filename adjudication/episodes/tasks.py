"""A model's run as a background job, and what the page and the API can do to a run."""

from dataclasses import replace
from typing import Any

from adjudication.episodes import engine
from adjudication.episodes.chat.faults import unquoted
from adjudication.episodes.model_runs import RunOptions, options_of, prepare_run, set_options
from adjudication.episodes.models import ModelCall, Play, Runner
from adjudication.episodes.runner import cases_left, play_run
from adjudication.episodes.runs import plays_of, set_cancelled
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.models import Run
from adjudication.trajectories.runs import withdrawn_runs
from projects.jobs import start_job, waiting_job_task
from projects.models import Job, Member
from projects.progress import CancelledError, Progress
from projects.transactions import writing
from projects.versions import StaleError
from scoring.errors import InputError

ACTIONS = ("cancel", "resume", "retry")


@waiting_job_task("run_model")
def run_model_job(job: Job, progress: Progress) -> dict[str, Any]:
    play = plays_of(job.project, with_withdrawn=True).get(pk=job.arguments["play"])
    with writing(job.project):
        if not Runner.objects.filter(play=play, job=job).exists():
            return {"summary": "The run has gone on without this job."}
        # A long run may outlive many restarts. Only those between which it got nowhere count against it.
        if (
            job.attempts - job.attempts_before_retry > 1
            and ModelCall.objects.filter(episode__play=play, created_at__gt=job.created_at).exists()
        ):
            _queue(play, job.started_by)
            return {"summary": "The worker was restarted, and the run goes on in a new job."}
    try:
        play_run(play, progress)
    except CancelledError:
        raise
    except InputError as error:
        # A job is shown to those who read blind too. The run keeps the whole message.
        raise InputError(unquoted(str(error))) from None
    refresh_stale(job.project, progress)
    return {"summary": f"Run {play.run.number} is on the Runs page."}


def start_run(options: RunOptions, *, by: Member) -> Play:
    with writing(by.project):
        play = prepare_run(by.project, options, by=by)
        _queue_if_idle(play, by)
        return play


def act_on(run: Run, action: str, *, by: Member, max_tokens: int | None = None) -> None:
    """A resume plays all that is missing. A retry also gives the model's own failures a second chance."""
    if action not in ACTIONS:
        raise InputError(f"Choose one of: {', '.join(ACTIONS)}.")
    with writing(by.project):
        if withdrawn_runs(by.project).filter(pk=run.pk).exists():
            raise StaleError(f"Run {run.number} is withdrawn. Restore it first.")
        if not (play := plays_of(by.project).filter(run=run).first()):
            raise InputError(f"Run {run.number} was imported, so there is nothing to {action}.")
        if max_tokens is not None:
            if action == "cancel" or play.player != Play.Player.MODEL:
                raise InputError("A token limit goes only with resuming a model's run. Leave it out.")
            set_options(play.run, replace(options_of(play.run), max_tokens=max_tokens))
        if action != "cancel":
            engine.put_back(play, own_too=action == "retry")
        if cases_left(play):
            set_cancelled(play, action == "cancel", by=by)
        if action != "cancel" and play.player == Play.Player.MODEL:
            _queue_if_idle(play, by)


def _queue_if_idle(play: Play, by: Member) -> None:
    if cases_left(play) and not Runner.objects.get(play=play).is_active:
        _queue(play, by)


def _queue(play: Play, by: Member) -> None:
    job = start_job(run_model_job, by=by, title=f"Play run {play.run.number}", play=play.pk)
    Runner.objects.filter(play=play).update(job=job, error="")
