"""How a run stands, as the page, the API and the command give it."""

from typing import Any

from django.db.models import Count, Sum

from adjudication.episodes.models import Episode, ModelCall, Play, Runner
from adjudication.episodes.plays import counts, plays_of
from adjudication.episodes.runner.calls import ASKS_PER_TURN
from adjudication.episodes.withdrawing import withdrawal_facts
from adjudication.trajectories.models import Run
from scoring.wording import count_of

State = Episode.State
# A reader is told a run's number and progress. Any of these could say which model it is.
IDENTIFYING = ("name", "model", "endpoint", "sampling", "failures", "withdrawn_because")


def run_report(run: Run, *, named: bool = True) -> dict[str, Any]:
    play = plays_of(run.project, with_withdrawn=True).filter(run=run).first()
    report: dict[str, Any] = {
        "number": run.number,
        "name": run.name,
        "model": run.settings.model,
        "setting": run.settings.setting,
        "release": run.settings.release or None,
        "made_by": play.player if play else "import",
        "created_at": run.created_at.isoformat(),
        "failures": run.failures,
        **dict.fromkeys(("endpoint", "sampling", "prompt_version", "calls", "input_tokens", "output_tokens")),
        "unanswered": None,
        "error": "",
    }
    if play is None:
        finished, failed = run.trajectories.count(), len(run.failures)
        report |= {"state": "finished", "cases": finished + failed, "finished": finished, "failed": failed}
    else:
        report |= _progress(play)
    report |= withdrawal_facts(run)
    return report if named else report | dict.fromkeys(IDENTIFYING)


def summary_of(report: dict[str, Any]) -> str:
    parts = [f"Run {report['number']}: {report['finished']} of {count_of(report['cases'], 'case')} finished"]
    parts += [f", {report['failed']} failed"] if report["failed"] else []
    parts += [f", and then it was {report['state']}"] if report["state"] in ("cancelled", "withdrawn") else []
    if unanswered := report["unanswered"]:
        parts.append(f". {count_of(unanswered, 'question')} got no usable reply, which counts as wrong")
    if report["input_tokens"] is not None:
        parts.append(f". {report['input_tokens']:,} tokens in, {report['output_tokens'] or 0:,} out")
    return f"{''.join(parts)}."


def _progress(play: Play) -> dict[str, Any]:
    found = counts(play)
    runner = Runner.objects.select_related("job").filter(play=play).first()
    state = _state(play, runner, found[State.WAITING] + found[State.PLAYING])
    progress = {
        "state": state,
        "cases": sum(found.values()) - found[State.DROPPED],
        "finished": found[State.FINISHED],
        "failed": found[State.FAILED],
    }
    if runner is None:
        return progress
    config = play.run.extra["run_config"]
    spent = ModelCall.objects.filter(episode__play=play).aggregate(
        calls=Count("pk"), input_tokens=Sum("input_tokens"), output_tokens=Sum("output_tokens")
    )
    error = runner.error or (runner.job.error if runner.job else "")
    return progress | {
        **spent,
        "unanswered": _unanswered(play),
        "endpoint": runner.endpoint,
        "sampling": config["sampling"],
        "prompt_version": config["prompts"]["version"],
        "error": error if state == "stopped" else "",
    }


def _unanswered(play: Play) -> int:
    """The questions of finished cases that never got a usable reply. Only a staged case goes on without."""
    unusable = ModelCall.objects.filter(
        episode__play=play,
        episode__state=State.FINISHED,
        episode__case__is_retired=False,
        is_written_off=False,
    ).exclude(problem="")
    by_turn = unusable.values("episode", "turn").annotate(asks=Count("pk")).order_by()
    return by_turn.filter(asks__gte=ASKS_PER_TURN).count()


def _state(play: Play, runner: Runner | None, left: int) -> str:
    if not left:
        return "finished"
    if play.is_cancelled:
        return "cancelling" if runner and runner.is_held else "cancelled"
    if runner is None:
        return "open"
    if runner.is_held:
        return "running"
    return "queued" if runner.is_active else "stopped"
