"""Who holds what, as a lead may see it. A repeat is listed as any other read."""

from typing import Any

from django.db.models import Count, Exists, F, OuterRef, QuerySet

from adjudication.review.allocation.places import running_leases
from adjudication.review.caches.sync import refresh_stale
from adjudication.review.eligibility import without_anyone
from adjudication.review.models import Assignment, Read, Recusal
from adjudication.review.visibility import blind_spots
from projects.models import Member, Project
from projects.transactions import snapshot

Row = dict[str, Any]


def holdings(lead: Member) -> dict[str, list[Row]]:
    project = lead.project
    refresh_stale(project)
    with snapshot():
        return {
            "leases": _rows(running_leases(project), "role", "phase", "started_at", "lease_until"),
            "assignments": _assignments(project),
            "recusals": _recusals(lead),
            "stranded": stranded_cases(project),
        }


def stranded_cases(project: Project) -> list[Row]:
    """Cases with questions that nobody on the team may read or rule on."""
    counts = without_anyone(project).values_list("case__key").annotate(Count("pk")).order_by("case__key")
    return [{"case": key, "questions": count} for key, count in counts]


def _assignments(project: Project) -> list[Row]:
    submitted = Read.objects.filter(
        member=OuterRef("member"), role=OuterRef("role"), case=OuterRef("case"), state=Read.State.SUBMITTED
    )
    assignments = Assignment.objects.filter(member__project=project, case__is_retired=False)
    return _rows(assignments.annotate(has_submitted=Exists(submitted)), "role", "has_submitted")


def _recusals(lead: Member) -> list[Row]:
    blind = {case_id for case_id, _ in blind_spots(lead)}
    recusals = Recusal.objects.filter(member__project=lead.project).annotate(by=F("recorded_by__name"))
    rows = _rows(recusals, "reason", "by", "created_at", "case_id", "recorded_by")
    for row in rows:
        case_id, author = row.pop("case_id"), row.pop("recorded_by")
        # A reason may say what the case is.
        if case_id in blind and author != lead.pk:
            row["reason"] = None
    return rows


def _rows(held: QuerySet[Any], *fields: str) -> list[Row]:
    found = held.order_by("member__number", "case__key")
    return [
        dict(zip(("member", "name", "case", *fields), row, strict=True))
        for row in found.values_list("member__number", "member__name", "case__key", *fields)
    ]
