"""Tells a model's own failures from its endpoint's faults, in the runs that were played before."""

import re
from typing import Any

from django.db import migrations

_CUT_OFF = "The reply was cut off at the limit on output tokens."
_FILTERED = "content filter withheld the reply"
_THOUGHT = "think|thinking|thought|reasoning"
_THOUGHTS = re.compile(rf"^.*</({_THOUGHT})>|<({_THOUGHT})>.*$", re.DOTALL | re.IGNORECASE)
_ASKS_PER_TURN = 3


def classify(apps: Any, schema_editor: Any) -> None:
    plays = apps.get_model("episodes", "Play").objects.using(schema_editor.connection.alias)
    for play in list(plays.filter(player="model").select_related("run")):
        run = play.run
        sent = {
            name: value for name, value in run.extra["run_config"]["sampling"].items() if value is not None
        }
        for episode in list(play.episodes.select_related("case")):
            episode.calls.update(request_fields=sent)
            _classify_episode(run, episode, sent.get("max_tokens"))
        run.save(update_fields=["failures", "own_failures"])


def _classify_episode(run: Any, episode: Any, limit: int | None) -> None:
    key, is_staged = episode.case.key, run.values["setting"] == "staged"
    if episode.state == "finished" and not is_staged:
        # Physicians may have graded it.
        return
    if episode.state == "failed" and " unusable replies. " in run.failures.get(key, ""):
        # These were written off when the case failed.
        last = list(episode.calls.order_by("-pk").values_list("pk", flat=True)[:_ASKS_PER_TURN])
        episode.calls.filter(pk__in=last).update(is_written_off=False)
    calls = list(episode.calls.filter(is_written_off=False).order_by("pk"))
    spoilt = [call for call in calls if _what_befell(call, limit)]
    episode.calls.filter(pk__in=[call.pk for call in spoilt]).update(is_written_off=True)

    answered = {call.turn for call in calls if not call.problem and call not in spoilt}
    if turn := min({call.turn for call in spoilt} - answered, default=None):
        if not is_staged:
            # A later turn follows from this one, whereas a later question stays the same.
            episode.calls.filter(turn__gt=turn).update(is_written_off=True)
        episode.turns = episode.turns[: turn - 1]
        if episode.state in ("finished", "failed"):
            # No answer rests on a staged trajectory, and the calls keep every reply that it held.
            run.trajectories.filter(case=episode.case).delete()
            episode.state = "failed"
            last_in_turn = [call for call in spoilt if call.turn == turn][-1]
            run.failures[key] = f"In turn {turn}, the endpoint {_what_befell(last_in_turn, limit)}."
    elif episode.state == "failed" and " unusable replies. " in run.failures.get(key, ""):
        run.own_failures.append(key)
    episode.has_failed = episode.state == "failed"
    episode.save(update_fields=["state", "turns", "has_failed"])


def _what_befell(call: Any, limit: int | None) -> str:
    """Empty if the reply was the model's own."""
    if call.problem.startswith("It was a refusal"):
        return "withheld the reply" if _FILTERED in call.problem else ""
    if call.problem == _CUT_OFF or (limit is not None and (call.output_tokens or 0) >= limit):
        return "cut the reply off at the limit on output tokens"
    return "" if _THOUGHTS.sub("", call.text).strip() else "sent an empty reply"


class Migration(migrations.Migration):
    dependencies = [("episodes", "0003_what_was_sent"), ("trajectories", "0002_own_failures")]

    operations = [migrations.RunPython(classify, migrations.RunPython.noop)]
