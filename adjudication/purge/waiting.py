"""The images that wait to be purged, as the page, the API and the command list them."""

from typing import Any

from adjudication.purge.holdings import Held, Holdings
from cases.removed_images import owed_purges
from cases.text_search.places import from_tools
from projects.models import Project
from projects.transactions import snapshot


def waiting_images(project: Project) -> list[dict[str, Any]]:
    """Those that are ``owed`` come first. ``before`` and ``after`` are pictures: for a stack, a key image."""
    with snapshot():
        holdings, owed = Holdings(project), owed_purges(project)
        keys = dict(project.cases.values_list("pk", "key"))
        played = from_tools(project, holdings.blacked_out.keys() - holdings.held.keys())
    removed = holdings.removed
    half_cleaned = {
        each
        for sha256 in holdings.blacked_out
        if (found := removed.successor(sha256))
        for each in found.replaces[1:]
    }

    def listed(sha256: str) -> dict[str, Any]:
        held = holdings.held.get(sha256) or Held(
            False, case_ids={pk for pk, each in played if each == sha256}
        )
        before = next(iter(held.key_images), None) if held.is_stack else sha256
        has_copy = sha256 in holdings.blacked_out
        return {
            "image": sha256,
            "is_stack": held.is_stack,
            "replacement": removed.shown_as(sha256) if has_copy else None,
            "owed": sha256 in owed,
            "cases": [keys[pk] for pk in sorted(held.case_ids)],
            "before": before,
            "after": removed.shown_as(before) if before and has_copy else None,
        }

    waiting = [*(each for each in holdings.blacked_out if each not in half_cleaned), *holdings.taken_out()]
    return sorted(map(listed, waiting), key=lambda each: not each["owed"])
