"""How a run stands, as the page, the API and the command give it."""

import json
from dataclasses import asdict
from typing import Any

from django.db.models import Count, Min, Q, Sum, TextField
from django.db.models.functions import Cast
from django.shortcuts import get_object_or_404

from adjudication.episodes.chat.faults import CUT_OFF, unquoted, with_model
from adjudication.episodes.conversations import ASKS_PER_TURN
from adjudication.episodes.model_runs import options_of
from adjudication.episodes.models import Episode, ModelCall, Play, Runner
from adjudication.episodes.runs import counts, plays_of
from adjudication.episodes.withdrawals import withdrawal_facts
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from adjudication.trajectories.models import Run
from adjudication.trajectories.runs import recorded_runs
from cases.revisions import active_cases
from projects.models import Member
from scoring.wording import count_of

State = Episode.State
# A reader is told a run's number and progress. Any of these could say which model it is.
IDENTIFYING = ("name", "model", "endpoint", "sampling", "sent", "failures", "withdrawn_because")


def run_report(run: Run, *, named: bool = True) -> dict[str, Any]:
    play = plays_of(run.project, with_withdrawn=True).filter(run=run).first()
    report: dict[str, Any] = {
        "number": run.number,
        "name": run.name,
        "model": run.settings.model,
        "setting": run.settings.setting,
        **run.settings.stated_rule,
        "release": run.settings.release or None,
        "made_by": play.player if play else "import",
        "created_at": run.created_at.isoformat(),
        "failures": run.failures,
        **dict.fromkeys(("endpoint", "sampling", "prompt_version", "calls", "input_tokens", "output_tokens")),
        **dict.fromkeys(("unanswered", "sent", "replies_to_changed_pictures", "second_chances")),
        "own_failures": len(run.own_failures),
        "error": "",
        "last_error": "",
        "needs_higher_limit": False,
    }
    if play is None:
        finished, failed = run.trajectories.count(), len(run.failures)
        report |= {"state": "finished", "cases": finished + failed, "finished": finished, "failed": failed}
    else:
        report |= _progress(play)
    report |= withdrawal_facts(run)
    report["missing"] = report["cases"] - report["finished"] - report["own_failures"]
    tried = play.episodes if play else run.trajectories
    others = active_cases(run.project).exclude(pk__in=tried.values("case")).values_list("key", flat=True)
    report["omitted"] = len(set(others) - run.failures.keys())
    errors, model = {key: report[key] for key in ("error", "last_error")}, run.settings.model
    if not named:
        return report | dict.fromkeys(IDENTIFYING) | {key: unquoted(why) for key, why in errors.items()}
    report["failures"] = {key: with_model(why, model) for key, why in run.failures.items()}
    return report | {key: with_model(why, model) for key, why in errors.items()}


def in_force(run: Run) -> dict[str, Any]:
    """Of a model's run: the options that its replies were really given under."""
    replies = ModelCall.objects.filter(episode__play=run.pk, is_written_off=False).annotate(
        fields=Cast("request_fields", TextField()), pictures=Cast("changed_pictures", TextField())
    )
    groups = list(
        replies.values_list("fields")
        .annotate(Count("pk"), changed=Count("pk", filter=~Q(pictures="[]")), first=Min("pk"))
        .order_by("first")
    )
    sent = [{"replies": count, "request_fields": json.loads(fields)} for fields, count, *_ in groups]
    is_seeded = all("seed" in each["request_fields"] for each in sent)
    return {
        "sampling": asdict(options_of(run)) | ({} if is_seeded else {"seed": None}),
        "sent": sent,
        "replies_to_changed_pictures": sum(changed for _, _, changed, _ in groups),
    }


def summary_of(report: dict[str, Any]) -> str:
    parts = [f"Run {report['number']}: {report['finished']} of {count_of(report['cases'], 'case')} finished"]
    parts += [f", {report['own_failures']} failed and so wrong"] if report["own_failures"] else []
    parts += [f", {report['missing']} missing"] if report["missing"] else []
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
        "own_failures": play.episodes.filter(
            case__key__in=play.run.own_failures, case__is_retired=False
        ).count(),
    }
    if runner is None:
        return progress
    config = play.run.extra["run_config"]
    spent = ModelCall.objects.filter(episode__play=play).aggregate(
        calls=Count("pk"), input_tokens=Sum("input_tokens"), output_tokens=Sum("output_tokens")
    )
    error = runner.error or (runner.job.error if runner.job else "")
    faults = [why for key, why in play.run.failures.items() if key not in play.run.own_failures]
    return progress | {
        **spent,
        **in_force(play.run),
        "second_chances": config.get("second_chances", 0),
        "last_error": (runner.is_held and runner.trouble) or (faults[-1] if faults else ""),
        "needs_higher_limit": any(CUT_OFF.what in why for why in faults),
        "unanswered": _unanswered(play),
        "endpoint": runner.endpoint,
        "prompt_version": config["prompts"]["version"],
        "error": error if state == "stopped" else "",
    }


def _unanswered(play: Play) -> int:
    """The questions of finished cases that never got a usable reply. Only a script goes on without."""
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


def may_see_names(me: Member, *, asked: bool) -> bool:
    """Someone who also reads gets them only by asking, which is refused or recorded like any exposure."""
    if me.is_reader and asked:
        reveal(me, [ExposureType.RUN_IDENTITY])
    return asked or not me.is_reader


def report_for(me: Member, number: int) -> dict[str, Any]:
    return run_report(get_object_or_404(recorded_runs(me.project), number=number), named=not me.is_reader)
