"""All that a doctor's page shows. Of the case it holds only what an `Observation` does."""

from adjudication.episodes.rules import Position
from adjudication.review.panes import belief_bars
from typing import Any


def room_context(position: Position) -> dict[str, Any]:
    seen = [position.observation(turn) for turn in range(1, position.turn + 1)]
    units = [
        {"pane": f"{observation.turn}-{place}", "granted": granted}
        for observation in seen
        for place, granted in enumerate(observation.evidence)
    ]
    replies = [turn.reply for turn in position.turns]
    differentials = [(), *(reply.differential for reply in replies)]
    turns = [
        {
            "bars": belief_bars(reply.differential, before),
            "request": reply.request,
            "came": [granted.description for granted in after.evidence],
            "pane": f"{after.turn}-0" if after.evidence else "",
        }
        for reply, before, after in zip(replies, differentials, seen[1:], strict=False)
    ]
    now = seen[-1]
    return {
        "now": now,
        "units": units,
        "turns": turns,
        "first_pane": f"{now.turn}-0" if len(now.evidence) == 1 else "",
    }
