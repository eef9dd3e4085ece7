"""A lead's pages on the team's work: who holds what, reminders, and whether two accounts are one person."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from adjudication.review import assignments, reminders, same_person
from adjudication.review.assignments import holdings
from adjudication.review.forms import PairForm
from adjudication.review.reminders import reminder_overview
from cases.revisions import published_cases
from projects.access import find_person, for_roles
from projects.declarations import LONGEST_REASON
from projects.models import Member, Project, Role
from scoring.errors import InputError
from scoring.wording import count_of

_OUTCOMES = {
    "sent": (messages.SUCCESS, "Reminded: {}."),
    "reminded_lately": (messages.INFO, "Already reminded in the last hour: {}."),
    "unreachable": (messages.WARNING, "Work waits, but they have no address or want no reminders: {}."),
    "refused": (messages.ERROR, "The mail server refused the address of: {}. Ask them to correct it."),
}


def assignees(project: Project) -> dict[str, str]:
    """The choices of a person in a role, as `who_in` reads them."""
    return {
        f"{role}-{member.number}": f"{member}, as {role}"
        for member in project.members.filter(user__isnull=False)
        for role in (Role.READER, Role.ADJUDICATOR)
        if member.has(role)
    }


def _who_in(request: HttpRequest, me: Member) -> tuple[Member, str]:
    chosen = re.fullmatch(r"(reader|adjudicator)-([0-9]{1,9})", request.POST.get("who", ""))
    if chosen and (member := me.project.members.filter(number=chosen[2]).first()):
        return member, chosen[1]
    raise InputError("Choose a reader or an adjudicator.")


def assign_cases(request: HttpRequest, me: Member, case_ids: Sequence[int]) -> str:
    member, role = _who_in(request, me)
    count = assignments.assign(member, role, case_ids, by=me)
    return f"Assigned {count_of(count, 'case')} to {member}." if count else f"Assigned to {member} already."


@for_roles(Role.LEAD)
def assignments_page(request: HttpRequest, me: Member) -> HttpResponse:
    if request.method == "POST":
        try:
            messages.success(request, _change_assignments(request, me))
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


def _change_assignments(request: HttpRequest, me: Member) -> str:
    typed = request.POST.get("all_cases") or request.POST.get("cases", "")
    keys = _typed_ids(me.project, typed) + request.POST.getlist("case")
    cases = assignments.cases_called(me.project, [key.replace("\x00", "") for key in keys])
    member, role = _who_in(request, me)
    match request.POST.get("action"):
        case "assign":
            return assign_cases(request, me, cases)
        case "take_back":
            count = assignments.take_back(member, role, cases, by=me)
            return f"Took {count_of(count, 'case')} back from {member}."
        case "release":
            count = assignments.release(member, role, cases, by=me)
            return f"Ended {count_of(count, 'reservation')}. {member}'s draft is kept."
        case "recuse":
            count = assignments.recuse(member, cases, request.POST.get("reason", ""), by=me)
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


@for_roles(Role.LEAD)
def reminders_page(request: HttpRequest, me: Member) -> HttpResponse:
    if request.method != "POST":
        context = reminder_overview(me.project) | {"max_days": reminders.MAX_DAYS}
        return render(request, "review/reminders.html", context)
    try:
        if (days := request.POST.get("every_days")) is not None:
            every_days = int(days) if days.isdecimal() and len(days) < 4 else -1
            reminders.set_schedule(me, every_days, seen=request.POST.get("seen", ""))
            messages.success(request, "Saved.")
        else:
            _report_reminders(request, reminders.remind_now(me))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("reminders", me.project.slug)


def _report_reminders(request: HttpRequest, outcome: reminders.ReminderOutcome) -> None:
    groups = {name: people for name, people in asdict(outcome).items() if people}
    for name, people in groups.items():
        level, text = _OUTCOMES[name]
        messages.add_message(request, level, text.format(", ".join(people)))
    if not groups:
        messages.info(request, "No work waits for anyone, so nobody was reminded.")


def _chosen(request: HttpRequest, me: Member) -> QueryDict | dict[str, int] | None:
    """Of ``either`` of two accounts, the one that was used last is offered as the one to keep."""
    numbers = [each for each in request.GET.getlist("either") if each.isdecimal() and len(each) < 10]
    either = me.project.members.filter(number__in=numbers)
    latest = either.order_by(F("user__last_login").desc(nulls_last=True), F("user").desc(nulls_last=True))
    return (
        dict(zip(("member", "other"), latest.values_list("number", flat=True), strict=False))
        or request.GET
        or None
    )


@for_roles(Role.LEAD)
def same_person_page(request: HttpRequest, me: Member) -> HttpResponse:
    form = PairForm(me, _chosen(request, me))
    context: dict[str, Any] = {
        "form": form,
        "reason": request.POST.get("reason", ""),
        "longest": LONGEST_REASON,
    }
    if form.is_valid():
        member, other = (find_person(me, form.cleaned_data[name]) for name in ("member", "other"))
        is_same = not form.cleaned_data["undo"]
        if request.method == "POST" and _declared(request, me, member, other, is_same):
            me.refresh_from_db()
            return redirect("team", me.project.slug) if me.leads else redirect("home")
        try:
            effect = same_person.preview(member, other, is_same=is_same, by=me).figures()
            context |= {"member": member, "other": other, "is_same": is_same, "effect": effect}
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "review/same_person.html", context)


def _declared(request: HttpRequest, me: Member, member: Member, other: Member, is_same: bool) -> bool:
    # Saying that namesakes are two people changes no label, so it needs no figures.
    is_dismissal = "different" in request.POST and not (member.same_as or other.same_as)
    is_same, seen = (False, None) if is_dismissal else (is_same, request.POST.get("version", ""))
    try:
        same_person.declare(
            member, other, is_same=is_same, reason=request.POST.get("reason", ""), by=me, seen=seen
        )
    except InputError as error:
        messages.error(request, str(error))
        return False
    verdict = "one person" if is_same else "two people"
    messages.success(request, f"{member.described} and {other.described} count as {verdict}.")
    return True
