"""The page of a project's findings."""

from collections import Counter
from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST, require_safe

from adjudication.curation.check_reports import findings_open_to, record_showing, without_licence
from adjudication.curation.views.cases import find_case
from adjudication.review.blinding.visibility import references_shown
from cases.checks.common import check_titles
from cases.project_checks import findings_for, waive, waive_everywhere
from cases.revisions import active_cases, kind_of
from cases.text_search.findings import text_findings
from cases.text_search.searching import search_progress
from projects.access import for_roles
from projects.jobs import has_worker
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError

PAGE_SIZE = 50
_WAIVED = "waived"


@for_roles(*MANAGERS)
@require_safe
def checks(request: HttpRequest, me: Member) -> HttpResponse:
    rows, hidden = findings_open_to(me)
    groups = [_WAIVED if row.finding.waived else row.finding.check for row in rows]
    counts, titles = Counter(groups), check_titles() | {_WAIVED: "Waived"}
    chosen = request.GET.get("check", "")
    chosen = chosen if counts[chosen] else ""
    wanted = {chosen} if chosen else titles.keys() - {_WAIVED}
    listed = [row for row, group in zip(rows, groups, strict=True) if group in wanted]
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    record_showing(me, page)
    context = {
        "page": page,
        "chosen": chosen,
        "groups": [(name, title, counts[name]) for name, title in titles.items() if counts[name]],
        "open_count": len(rows) - counts[_WAIVED],
        "hidden": hidden,
        "unlicensed": without_licence(rows),
        "has_requests": kind_of(me.project) == "workup",
        "case_count": active_cases(me.project).count() - hidden,
    }
    return render(request, "curation/checks.html", context | search_context(me))


def search_context(me: Member) -> dict[str, object]:
    """For `cases/_text_search.html`."""
    found = search_progress(me.project)
    return {"text_search": found, "is_stalled": found["pending"] and not has_worker()}


@for_roles(*MANAGERS)
@require_safe
def text_search(request: HttpRequest, me: Member) -> HttpResponse:
    return render(request, "curation/_text_search.html", search_context(me) | {"is_update": True})


@for_roles(*MANAGERS)
@require_POST
def waive_finding(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case, fingerprint = find_case(me, case_id), request.POST.get("fingerprint", "")
    reason = request.POST.get("reason", "")
    try:
        if not references_shown(me, [case]):
            raise InputError(f"You may still read case {case} blind. Leave its findings to another curator.")
        found = findings_for(me.project, case.key, case.revision.record)
        # With those of tools' pictures and of earlier revisions, which the record does not hold.
        in_images = {each.fingerprint: each for each in text_findings(me.project) if each.case_id == case.pk}
        if fingerprint not in {*in_images, *(finding.fingerprint for finding in found)}:
            raise InputError(f"Case {case} has changed, and no longer has that finding. Nothing was waived.")
        if is_everywhere := "everywhere" in request.POST and fingerprint in in_images:
            waive_everywhere(me.project, in_images[fingerprint], by=me, reason=reason)
        else:
            waive(me.project, case.key, fingerprint, by=me, reason=reason)
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(
            request,
            "Waived that text in every picture." if is_everywhere else f"Waived a finding of case {case}.",
        )
    place = urlencode({name: request.POST[name] for name in ("check", "page") if request.POST.get(name)})
    return redirect(reverse("checks", args=[me.project.slug]) + (f"?{place}" if place else ""))


routes: list[URLPattern] = [
    path("checks/", checks, name="checks"),
    path("checks/search/", text_search, name="text-search"),
    path("cases/<int:case_id>/waive/", waive_finding, name="waive"),
]
