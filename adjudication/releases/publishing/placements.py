"""Which cases the next releases export, hold out on the server, or leave out."""

import random
from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from adjudication.releases.models import Placement
from adjudication.releases.stored import stored_document
from cases.models import Case
from cases.revisions import active_cases, published_cases
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from scoring.errors import InputError
from scoring.wording import count_of, some_of

Part = Placement.Part
EXPORTED = "exported"
PARTS = {EXPORTED: "Exported", **dict(Part.choices)}
LONGEST_REASON = 500


def releasable_cases(project: Project) -> QuerySet[Case]:
    return active_cases(project).exclude(placement__part=Part.LEFT_OUT)


def keys_in(project: Project, part: str) -> set[str]:
    return set(project.cases.filter(placement__part=part).values_list("key", flat=True))


def left_out_of(project: Project) -> dict[str, str]:
    """With their reasons. A held-out case is never named, even once it is retired."""
    cases = published_cases(project).filter(Q(is_retired=True) | Q(placement__part=Part.LEFT_OUT))
    rows = cases.exclude(placement__part=Part.HELD_OUT).values_list(
        "key", "retired_because", "placement__reason"
    )
    return {key: retired_because or reason for key, retired_because, reason in rows}


def place(
    project: Project,
    part: str,
    *,
    cases: Sequence[str] = (),
    at_random: int | None = None,
    reason: str = "",
    by: Member | None = None,
) -> dict[str, Any]:
    """``at_random`` draws that many from the exported cases that no public release has."""
    reason = " ".join(reason.replace("\0", "").split())
    if part not in PARTS:
        raise InputError(f"“{part}” is not a part. Choose one of: {', '.join(PARTS)}.")
    if bool(cases) == (at_random is not None):
        raise InputError("Give either the ids of some cases, or how many to draw at random.")
    if (part == Part.LEFT_OUT and not reason) or len(reason) > LONGEST_REASON:
        raise InputError(
            f"Say why they are left out, in up to {LONGEST_REASON} characters. Releases state it."
        )
    known = _published_before(project)
    with writing(project):
        ids = dict(active_cases(project).values_list("key", "pk"))
        if unknown := [key for key in cases if key not in ids]:
            raise InputError(f"The project has no active case {some_of(unknown)}. Check the ids.")
        keys = list(dict.fromkeys(cases)) or _drawn(project, at_random or 0, known)
        Placement.objects.filter(case__in=[ids[key] for key in keys]).delete()
        if part != EXPORTED:
            Placement.objects.bulk_create(
                Placement(case_id=ids[key], part=part, reason=reason) for key in keys
            )
        summary = (
            f"{count_of(len(keys), 'case is', 'cases are')} {PARTS[part].lower()} from the next release on"
        )
        audit.record(project, by, "cases.placed", f"{summary}: {some_of(keys, 50)}")
    spoiled = sorted(known.intersection(keys)) if part == Part.HELD_OUT else []
    warning = f"A public release has {some_of(spoiled)} already, so holding out comes too late."
    return {"cases": keys, "warnings": [warning] * bool(spoiled), "summary": f"{summary}."}


def _published_before(project: Project) -> set[str]:
    public = project.releases.filter(is_public=True, withdrawn_at=None).values_list("files", flat=True)
    return {row["case_id"] for files in public for row in stored_document(files, "references.jsonl")}


def _drawn(project: Project, count: int, published: set[str]) -> list[str]:
    keys = active_cases(project).filter(placement=None).values_list("key", flat=True)
    free = [key for key in keys if key not in published]
    if not 1 <= count <= len(free):
        raise InputError(
            f"{count_of(len(free), 'case')} can be drawn: those exported, and in no public release yet."
        )
    return random.SystemRandom().sample(free, count)
