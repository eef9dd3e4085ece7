"""What the latest release lacks, as far as one member may know."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from adjudication.review.blinding.visibility import Scope
from adjudication.review.models import Answer, CuratorDecision, Purpose, Ruling
from adjudication.trajectories.runs import published_runs
from cases.revisions import active_cases, published_revisions

# Changes that only the audit trail dates.
_OF_CASES = ("case.retired", "case.restored", "cases.placed")
_OF_RUNS = ("run.withdrawn", "run.restored")


class Frozen(NamedTuple):
    version: str
    is_provisional: bool
    # What has been added or changed since, such as "answers".
    news: list[str]


def latest_release(scope: Scope) -> Frozen | None:
    standing = scope.project.releases.filter(withdrawn_at=None).order_by("pk")
    if not (latest := standing.values_list("version", "provisional", "snapshot_at", "created_at").last()):
        return None
    version, is_provisional, snapshot_at, created_at = latest
    return Frozen(version, is_provisional, _news(scope, snapshot_at or created_at))


def _news(scope: Scope, since: datetime) -> list[str]:
    project, later = scope.project, Q(created_at__gt=since)
    cases = active_cases(project).filter(left_out_because="")
    # That a colleague has amended an answer, or that one needed a ruling, is a hint.
    said = later & Q(question__case__in=cases) & (scope.shown("question__") | Q(member=scope.me))
    decided = CuratorDecision.objects.filter(later, case__in=cases).exclude(case__in=scope.whole)
    events = project.events.filter(later)
    sources: dict[str, list[QuerySet[Any]]] = {
        "cases": [published_revisions(project).filter(later), decided, events.filter(action__in=_OF_CASES)],
        "runs": [published_runs(project).filter(later), events.filter(action__in=_OF_RUNS)],
        "answers": [Answer.objects.filter(said).exclude(purpose=Purpose.TRAINING)],
        "rulings": [Ruling.objects.filter(said)],
        "protocol": [project.protocols.filter(later)],
    }
    return [name for name, each in sources.items() if any(rows.exists() for rows in each)]
