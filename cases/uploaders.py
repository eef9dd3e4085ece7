"""Who uploaded each case. They had the file, with its answers."""

from bisect import bisect_left
from collections import defaultdict

from cases.revisions import published_revisions
from projects.models import Project


def case_uploaders(project: Project) -> dict[str, set[int]]:
    """The members' primary keys, by the case's id. An import by command has none."""
    # An import is entered in the audit trail in the transaction that publishes it.
    events = project.events.filter(action__in=("cases.imported", "release.imported"))
    imports = list(events.order_by("number").values_list("created_at", "actor"))
    times = [at for at, _ in imports]
    found: dict[str, set[int]] = defaultdict(set)
    imported = published_revisions(project).filter(imported_in__published_at__isnull=False)
    for key, at in imported.values_list("case__key", "imported_in__published_at"):
        place = bisect_left(times, at) if at else len(times)
        found[key].update(who for _, who in imports[place : place + 1] if who)
    accepted = project.draft_sources.filter(case__isnull=False, uploaded_by__isnull=False)
    for key, who in accepted.values_list("case__key", "uploaded_by"):
        found[key].add(who)
    return found
