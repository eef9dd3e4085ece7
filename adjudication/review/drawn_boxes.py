"""The boxes that readers have drawn, for a blackout to tell whether it hides a lesion."""

from collections.abc import Iterator

from django.db.models import Q

from adjudication.review.models import Answer, Ruling
from projects.models import Project


def boxes_drawn_on(project: Project, pixels: str) -> Iterator[dict[str, float]]:
    """Those of answers and rulings that nothing has superseded."""
    on_it = Q(question__case__project=project, question__subject__endswith=f":{pixels}")
    for model in (Answer, Ruling):
        rows = list(
            model.objects.filter(on_it, placement__isnull=False).values_list("pk", "supersedes", "value")
        )
        superseded = {earlier for _, earlier, _ in rows}
        for pk, _, value in rows:
            if pk not in superseded and isinstance(value, list):
                yield from value
