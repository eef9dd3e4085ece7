"""The contact sheet's page."""

import io
import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe
from PIL import Image
from rest_framework.serializers import Serializer

from adjudication.curation import contact_sheet
from adjudication.curation.api.contact_sheet import BlackoutSerializer, TextWaiverSerializer, UndoSerializer
from adjudication.curation.contact_sheet import TITLES, recent_blackouts, sheet_for
from adjudication.curation.views.checking import search_context
from adjudication.review.blinding.pictures import may_see_picture
from cases.blackouts import apply_blackouts
from cases.removed_images import owed_purges, shown_as
from cases.stacks import frame_values
from cases.text_search.findings import TextKind
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.versions import StaleError
from scoring.errors import InputError

PAGE_SIZE = 15
_ACTIONS: dict[str, tuple[type[Serializer[Any]], Callable[..., dict[str, Any]]]] = {
    "black-out": (BlackoutSerializer, contact_sheet.black_out_image),
    "waive": (TextWaiverSerializer, contact_sheet.waive_image),
    "undo": (UndoSerializer, contact_sheet.undo_action),
}


@for_roles(*MANAGERS)
@require_safe
def sheet_page(request: HttpRequest, me: Member) -> HttpResponse:
    """With ``?part``, just what changes after a key."""
    if "part" not in request.GET:
        apply_blackouts(me.project)
    sheet = sheet_for(me)
    page = Paginator(sheet.entries, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "images": sheet.shown(list(page), me),
        "titles": TITLES,
        "hidden": sheet.hidden_cases,
        "recent": recent_blackouts(me),
        "owed": me.leads and len(owed_purges(me.project)),
    }
    template = "_contact_sheet" if "part" in request.GET else "contact_sheet"
    return render(request, f"curation/{template}.html", context | search_context(me))


@for_roles(*MANAGERS)
@require_POST
def act(request: HttpRequest, me: Member) -> JsonResponse:
    try:
        given = json.loads(request.body)
        serializer, action = _ACTIONS[given["action"]]
    except (ValueError, LookupError, TypeError):
        return JsonResponse({"error": "That is not an action. Reload the page."}, status=400)
    bound = serializer(data=given)
    if not bound.is_valid() or ("image" in given and "version" not in given):
        return JsonResponse({"error": "That could not be done as it was sent. Reload the page."}, status=400)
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


routes = [
    path("checks/images/", sheet_page, name="contact-sheet"),
    path("checks/images/act/", act, name="contact-sheet-act"),
    path("checks/images/card/", home_card, name="contact-sheet-card"),
    path("checks/images/<slug:sha256>/<int:frame>/", frame_picture, name="contact-sheet-frame"),
]
