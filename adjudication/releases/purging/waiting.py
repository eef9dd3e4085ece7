"""The images that wait to be purged, as the page, the API and the command list them."""

from typing import Any

from adjudication.releases.purging.holdings import Holdings
from projects.models import Project
from projects.transactions import snapshot


def waiting_images(project: Project) -> list[dict[str, Any]]:
    """``before`` and ``after`` are pictures to look at: for a stack, a key image."""
    with snapshot():
        holdings = Holdings(project)
        keys = dict(project.cases.values_list("pk", "key"))

    def picture_of(sha256: str | None, is_stack: bool) -> str | None:
        if not is_stack or not sha256:
            return sha256
        return next(iter(holdings.held[sha256].key_images), None) if sha256 in holdings.held else None

    return [
        {
            "image": each.sha256,
            "is_stack": each.held.is_stack,
            "replacement": each.replacement,
            "cases": [keys[pk] for pk in sorted(each.held.case_ids)],
            "before": picture_of(each.sha256, each.held.is_stack),
            "after": picture_of(each.replacement, each.held.is_stack),
        }
        for each in sorted(holdings.candidates(), key=lambda each: each.replacement is None)
    ]
