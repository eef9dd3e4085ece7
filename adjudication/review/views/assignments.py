"""The lead's page of who holds what, and a physician's own recusal."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from adjudication.review import queue
from adjudication.review.allocation import assigning, recusing
from adjudication.review.allocation.holdings import holdings
from adjudication.review.api import assignments as api_assignments
from cases.revisions import published_cases
from projects.access import for_roles
from projects.models import Member, Project, Role
from scoring.errors import InputError
from scoring.wording import count_of

PHYSICIANS = (Role.READER, Role.ADJUDICATOR)


def assignees(project: Project) -> dict[str, str]:
    """The choices of a person in a role, as `who_in` reads them."""
    return {
        f"{role}-{member.number}": f"{member}, as {role}"
        for member in project.members.filter(user__isnull=False)
        for role in PHYSICIANS
        if member.has(role)
    }


def who_in(request: HttpRequest, me: Member) -> tuple[Member, str]:
    chosen = re.fullmatch(r"(reader|adjudicator)-([0-9]{1,9})", request.POST.get("who", ""))
    if chosen and (member := me.project.members.filter(number=chosen[2]).first()):
        return member, chosen[1]
    raise InputError("Choose a reader or an adjudicator.")


def assign_cases(request: HttpRequest, me: Member, case_ids: Sequence[int]) -> str:
    member, role = who_in(request, me)
    count = assigning.assign(member, role, case_ids, by=me)
    return f"Assigned {count_of(count, 'case')} to {member}." if count else f"Assigned to {member} already."


@for_roles(Role.LEAD)
def assignments(request: HttpRequest, me: Member) -> HttpResponse:
    if request.method == "POST":
        try:
            messages.success(request, _act(request, me))
            return redirect("assignments", me.project.slug)
        except InputError as error:
            messages.error(request, str(error))
    held = holdings(me)
    person = itemgetter("member", "role")
    context = {
        **held,
        "assigned": [list(rows) for _, rows in groupby(sorted(held["assignments"], key=person), person)],
        "assignees": assignees(me.project),
        "typed": request.POST,
    }
    return render(request, "review/assignments.html", context)


def _act(request: HttpRequest, me: Member) -> str:
    typed = request.POST.get("all_cases") or request.POST.get("cases", "")
    keys = _typed_ids(me.project, typed) + request.POST.getlist("case")
    cases = assigning.cases_called(me.project, [key.replace("\x00", "") for key in keys])
    member, role = who_in(request, me)
    match request.POST.get("action"):
        case "assign":
            return assign_cases(request, me, cases)
        case "take_back":
            count = assigning.take_back(member, role, cases, by=me)
            return f"Took {count_of(count, 'case')} back from {member}."
        case "release":
            count = assigning.release(member, role, cases, by=me)
            return f"Released {count_of(count, 'lease')}. {member}'s draft is kept."
        case "recuse":
            count = recusing.recuse(member, cases, request.POST.get("reason", ""), by=me)
            return f"Recused {member} from {count_of(count, 'case')}."
    raise InputError("Choose what to do with the cases.")


def _typed_ids(project: Project, text: str) -> list[str]:
    """Lines, commas and spaces all part ids, except inside an id that has them."""
    known = set(published_cases(project).values_list("key", flat=True))
    parts = [text]
    for separator in (r"[\r\n]+", r"[,;]", r"\s+"):
        split = ([part] if part in known else re.split(separator, part) for part in parts)
        parts = [piece.strip() for pieces in split for piece in pieces if piece.strip()]
    return parts


@for_roles(*PHYSICIANS)
@require_POST
def recuse_myself(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    read = get_object_or_404(me.reads.filter(role__in=me.roles), pk=read_id)
    try:
        recusing.recuse(me, [read.case_id], request.POST.get("reason", ""), by=me)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("read", me.project.slug, read.pk)
    messages.success(request, f"You are recused from case {read.case}.")
    following = queue.next_read(me, read.role, unasked=True)
    return (
        redirect("read", me.project.slug, following.pk) if following else redirect("project", me.project.slug)
    )


routes = [
    path("assignments/", assignments, name="assignments"),
    path("reads/<uuid:read_id>/recuse/", recuse_myself, name="recuse"),
]
endpoints = [
    path("assignments/", api_assignments.Assignments.as_view(), name="api-assignments"),
    path("assignments/take-back/", api_assignments.TakeBack.as_view(), name="api-take-back"),
    path("leases/release/", api_assignments.ReleaseLeases.as_view(), name="api-release-leases"),
    path("recusals/", api_assignments.Recusals.as_view(), name="api-recusals"),
]
