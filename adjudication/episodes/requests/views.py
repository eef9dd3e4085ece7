"""The page of unmatched requests."""

from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from adjudication.curation.views.cases import find_case
from adjudication.episodes.requests.unmatched import unmatched_requests
from adjudication.episodes.workup_pages import for_workups
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from cases.revisions import add_alias
from projects.access import for_roles
from projects.audit import purge_count
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError

PAGE_SIZE = 30


@for_roles(*MANAGERS)
@require_safe
@for_workups("The list of unmatched requests", "checks")
def unmatched(request: HttpRequest, me: Member) -> HttpResponse:
    purges = purge_count(me.project)
    groups, hidden = unmatched_requests(me)
    chosen = next((group for group in groups if group.reading == request.GET.get("reading")), None)
    wordings = [(group, wording) for group in ([chosen] if chosen else groups) for wording in group.wordings]
    context = {
        "frequent": groups[:12],
        "chosen": chosen,
        "total": sum(group.count for group in groups),
        "page": Paginator(wordings, PAGE_SIZE).get_page(request.GET.get("page")),
        "hidden": hidden,
        "purges": purges,
    }
    return render(request, "episodes/unmatched.html", context)


@for_roles(*MANAGERS)
@require_POST
@for_workups("Another wording of a request", "checks")
def new_alias(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case, given = find_case(me, case_id), request.POST
    reveal(me, [ExposureType.REFERENCE], case)
    revision = given.get("revision", "")
    based_on = int(revision) if revision.isdecimal() and len(revision) < 10 else 0
    try:
        add_alias(
            case,
            given.get("unit", ""),
            given.get("wording", ""),
            based_on=based_on,
            by=me,
            purges=given.get("purges"),
        )
    except InputError as error:
        messages.error(request, str(error))
    else:
        key = case.revision.record.keys[given["unit"]]
        messages.success(request, f"In case {case}, that request now gets {key}.")
    place = urlencode({name: given[name] for name in ("reading", "page") if name in given})
    return redirect(reverse("unmatched", args=[me.project.slug]) + (f"?{place}" if place else ""))
