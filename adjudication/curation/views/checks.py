"""The page of a project's findings, and the contact sheet."""

import io
import json
from collections import Counter
from urllib.parse import urlencode

import numpy as np
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from PIL import Image

from adjudication.curation.check_reports import findings_open_to, record_showing, without_licence
from adjudication.curation.contact_sheet import TITLES, recent_blackouts, sheet_for
from adjudication.curation.views.cases import find_case, templates_for
from adjudication.review.blinding.pictures import may_see_picture
from adjudication.review.blinding.visibility import references_shown
from cases.blackouts import apply_blackouts
from cases.checks.common import check_titles
from cases.project_checks import findings_for, waive, waive_everywhere
from cases.removed_images import owed_purges, shown_as
from cases.revisions import active_cases, benchmark_of
from cases.stacks import frame_values
from cases.text_search.findings import TextKind, text_findings
from cases.text_search.searching import search_progress
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.versions import StaleError
from projects.workers import has_worker
from scoring.errors import InputError

PAGE_SIZE = 50
_WAIVED = "waived"

_IMAGES_A_PAGE = 15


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
        "case_count": active_cases(me.project).count() - hidden,
    }
    return render(
        request, templates_for(benchmark_of(me.project), "checks.html"), context | search_context(me)
    )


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
        found = {each.fingerprint for each in findings_for(me.project, case.key, case.revision.record)}
        # Only the whole project's findings have those of tools' pictures and of earlier revisions.
        is_enough = fingerprint in found and "everywhere" not in request.POST
        texts = [] if is_enough else text_findings(me.project)
        in_images = {each.fingerprint: each for each in texts if each.case_id == case.pk}
        if fingerprint not in {*in_images, *found}:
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


@for_roles(*MANAGERS)
@require_safe
def sheet_page(request: HttpRequest, me: Member) -> HttpResponse:
    """With ``?part``, just what changes after a key."""
    if "part" not in request.GET:
        apply_blackouts(me.project)
    sheet = sheet_for(me)
    page = Paginator(sheet.entries, _IMAGES_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "images": sheet.shown(list(page), me),
        "titles": TITLES,
        "draft_keys": dict(me.project.drafts.values_list("pk", "key")),
        "hidden": sheet.hidden_cases,
        "recent": recent_blackouts(me),
        "owed": me.leads and len(owed_purges(me.project)),
    }
    template = "_contact_sheet" if "part" in request.GET else "contact_sheet"
    return render(request, f"curation/{template}.html", context | search_context(me))


@for_roles(*MANAGERS)
@require_POST
def act(request: HttpRequest, me: Member) -> JsonResponse:
    # Imported late, since Home shows a card from this module, and needs none of the API's libraries.
    from adjudication.curation.api import IMAGE_ACTIONS

    try:
        given = json.loads(request.body)
        serializer, action = IMAGE_ACTIONS[given["action"]]
    except (ValueError, LookupError, TypeError):
        return JsonResponse({"error": "Workup did not understand that. Reload the page."}, status=400)
    bound = serializer(data=given)
    if not bound.is_valid() or ("image" in given and "version" not in given):
        return JsonResponse(
            {"error": "Workup could not do that. Reload the page, and try again."}, status=400
        )
    try:
        return JsonResponse(action(me, **bound.validated_data))
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=409 if isinstance(error, StaleError) else 400)


@for_roles(*MANAGERS)
@require_safe
def frame_picture(request: HttpRequest, me: Member, sha256: str, frame: int) -> HttpResponse:
    """From its lowest value to its highest, since a window could hide the text."""
    if not may_see_picture(me, sha256):
        raise Http404
    stack = get_object_or_404(me.project.stacks, sha256=shown_as(me.project, sha256))
    if frame >= len(stack.manifest.frames):
        raise Http404
    values = frame_values(stack, frame)
    if stack.manifest.values != "rgb":
        true = (
            np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0) * stack.manifest.frames[frame].slope
        )
        grey = (true - true.min()) * (255 / (np.ptp(true) or 1))
        values = (255 - grey if stack.manifest.inverted else grey).round().astype(np.uint8)
    Image.fromarray(values).save(png := io.BytesIO(), "PNG", compress_level=1)
    return HttpResponse(png.getvalue(), content_type="image/png")


@for_roles(*MANAGERS)
@require_safe
def home_card(request: HttpRequest, me: Member) -> HttpResponse:
    """Home loads it afterwards, since finding what is open takes a moment."""
    kinds = Counter(each.kind for each in sheet_for(me).entries)
    context = {
        "count": kinds.total(),
        "identifying": kinds[TextKind.IDENTIFIER],
        "telling": kinds[TextKind.DIAGNOSIS],
    }
    return render(request, "curation/_text_card.html", context)
