"""The page on which a report is pasted."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from adjudication.drafting.model_drafts import LONGEST_MODEL, Drafter, report_on
from adjudication.drafting.pasting import IdentifiersFoundError, paste, pasted_pictures
from adjudication.drafting.report import KEPT_REPORT
from adjudication.drafting.tasks import draft_case_job, last_drafter, start_drafting
from adjudication.episodes.chat.endpoints import HOW_TO_ADD, configured
from adjudication.episodes.forms import ChatOptionsForm
from cases.revisions import benchmark_of
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Job, Member
from scoring.errors import InputError


class DrafterForm(ChatOptionsForm):
    endpoint = forms.CharField(required=False)
    model = forms.CharField(required=False, max_length=LONGEST_MODEL)
    send_pictures = forms.BooleanField(required=False)


@for_roles(*MANAGERS)
def paste_report(request: HttpRequest, me: Member) -> HttpResponse:
    """The page sends its form by script, so that a refusal leaves the text and the pictures in place."""
    if request.method == "POST":
        try:
            return JsonResponse({"next": _receive(request, me)})
        except InputError as error:
            found = error.found if isinstance(error, IdentifiersFoundError) else []
            refusal = {"error": error, "found": found, "kept": request.POST.getlist("keep")}
            return render(request, "drafting/_refusal.html", refusal, status=422)
    try:
        benchmark_of(me.project).require("A pasted report", lambda each: each.from_report)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("imports", me.project.slug)
    last = last_drafter(me.project)
    last["extra_fields"] = json.dumps(last["extra_fields"]) if last.get("extra_fields") else ""
    context: dict[str, Any] = {"last": last, "options": ChatOptionsForm(initial=last)}
    if (again := request.GET.get("again", "")).isdecimal() and len(again) < 10:
        # Only one that they have seen already.
        draft = me.project.drafts.filter(pk=again, case=None, editors=me).first()
        context["text"] = draft.record.extra.get(KEPT_REPORT, "") if draft else ""
    try:
        context |= {"endpoints": list(configured()), "no_endpoint": HOW_TO_ADD}
    except InputError as error:
        context["no_endpoint"] = str(error)
    return render(request, "drafting/paste.html", context)


def _receive(request: HttpRequest, me: Member) -> str:
    """Returns the page to go to."""
    form, project = DrafterForm(request.POST), me.project
    if not form.is_valid():
        raise InputError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    drafter = Drafter.taken_from(project, form.cleaned_data) if request.POST.get("by") == "model" else None
    if request.POST.get("by") == "model" and not drafter:
        raise InputError("Name the model, or draft by rules alone.")
    pictures = pasted_pictures(request.FILES.getlist("picture"), request.POST.getlist("figure"))
    text, keep = request.POST.get("text", ""), request.POST.getlist("keep")
    pasted = paste(project, text, pictures, redact="redact" in request.POST, keep=keep, by=me)
    if drafter and pasted.draft:
        return reverse("drafting", args=[project.slug, start_drafting(me, pasted, drafter).pk])
    return _to_queue(request, me, report_on(project, pasted))


@for_roles(*MANAGERS)
def drafting(request: HttpRequest, me: Member, job_id: int) -> HttpResponse:
    """Waits for the model, and then goes on to the draft."""
    job = get_object_or_404(me.project.jobs, pk=job_id, started_by=me)
    draft = job.arguments["pasted"]["draft"] if job.task == draft_case_job.name else None
    if not draft:
        return redirect("job", me.project.slug, job.pk)
    if job.state == Job.State.DONE:
        address = _to_queue(request, me, job.result)
        return HttpResponseClientRedirect(address) if request.headers.get("HX-Request") else redirect(address)
    context = {"job": job, "draft": draft, "queue": _queue_at(me, draft)}
    return render(request, "drafting/waiting.html", context)


def _to_queue(request: HttpRequest, me: Member, report: dict[str, Any]) -> str:
    messages.success(request, report["summary"])
    if report["warnings"]:
        messages.warning(request, " ".join(report["warnings"]))
    return _queue_at(me, report["draft"])


def _queue_at(me: Member, draft: int | None) -> str:
    slug = me.project.slug
    return reverse("review-draft", args=[slug, draft]) if draft else reverse("cases", args=[slug])
