"""The purge page. The text travels only in the bodies of requests and responses."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from adjudication.purge.images import ALL_OWED, waiting_images
from adjudication.purge.pending_deletions import UNFINISHED, finish_purges
from adjudication.purge.purging import LONGEST_REASON, forget_text, preview, purge
from adjudication.review.blinding.pictures import may_see_picture
from adjudication.trajectories.played_pictures import conversations
from cases.removed_images import owed_purges
from projects.access import for_roles
from projects.models import Member, Role
from projects.purged_text import purged_texts
from scoring.errors import InputError


class ConfirmationForm(forms.Form):
    text = forms.CharField(required=False, widget=forms.HiddenInput)
    image = forms.CharField(required=False, widget=forms.HiddenInput)
    releases = forms.CharField(required=False, widget=forms.HiddenInput)
    reason = forms.CharField(
        max_length=LONGEST_REASON,
        help_text="It stays in the audit trail and beside each withdrawn release, so name no patient.",
    )


@for_roles(Role.LEAD)
def purge_page(request: HttpRequest, me: Member) -> HttpResponse:
    context: dict[str, Any] = {}
    if request.method == "POST":
        try:
            if "forget" in request.POST:
                messages.success(request, forget_text(me.project, request.POST["forget"], by=me)["summary"])
                return redirect("purge", me.project.slug)
            return _preview_or_purge(request, me)
        except InputError as error:
            context["error"] = str(error)
    context["unfinished"] = "" if finish_purges() else UNFINISHED
    context["remembered"] = purged_texts(me.project)
    context["page"] = Paginator(waiting_images(me.project), 20).get_page(request.GET.get("page"))
    context["unseen"] = _unseen(me, [each["image"] for each in context["page"]])
    context["owed"] = len(owed_purges(me.project))
    context["has_conversations"] = conversations(me.project).exists()
    return render(request, "purge/purge.html", context)


def _unseen(me: Member, hashes: list[str]) -> set[str]:
    """Those of cases that this lead may still read blind."""
    return {each for each in hashes if not may_see_picture(me, each)}


def _preview_or_purge(request: HttpRequest, me: Member) -> HttpResponse:
    text, image = (request.POST.get(name, "").strip() for name in ("text", "image"))
    # The address of a picture has its hash.
    image = found[0] if (found := re.search("[0-9a-f]{64}", image)) else image
    form = ConfirmationForm(request.POST if "confirm" in request.POST else None)
    error = ""
    if form.is_valid():
        reason, shown = form.cleaned_data["reason"], form.cleaned_data["releases"].split()
        try:
            report = purge(me.project, text=text, image=image, reason=reason, by=me, may_withdraw=shown)
        except InputError as refusal:
            error = str(refusal)
        else:
            messages.success(request, report["summary"])
            for warning in (each for each in report["warnings"] if each != UNFINISHED):
                messages.warning(request, warning)
            return redirect("purge", me.project.slug)
    elif form.is_bound:
        error = f"Say why, in at most {LONGEST_REASON} characters."
    report = preview(me.project, text=text, image=image, by=me)
    given = {"text": text, "image": image, "reason": request.POST.get("reason", "")}
    context = {
        "form": ConfirmationForm(initial=given | {"releases": " ".join(report["releases"])}),
        "report": report,
        "error": error,
        "text": text,
        "picture": image != ALL_OWED and image,
        "unseen": _unseen(me, [image] if image else []),
        "image": image
        and next((each for each in waiting_images(me.project) if each["image"] == image), None),
    }
    return render(request, "purge/purge_preview.html", context)
