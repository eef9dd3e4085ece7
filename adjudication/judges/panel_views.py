"""The page on which judges are added: a language model, a sheet of grades, and the jury."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from adjudication.episodes.chat import endpoints
from adjudication.episodes.forms import ChatOptionsForm, valid_options
from adjudication.judges.grade_sheets import plan_grades
from adjudication.judges.models import current_judge
from adjudication.judges.panel import Panel, set_jury
from adjudication.judges.tasks import admit_sheet, start_importing, start_judging
from adjudication.judges.withdrawals import withdraw_judge
from cases.formats.encodings import encoding_choices
from cases.revisions import benchmark_of
from cases.uploads import discard, hold, open_held, waiting_for
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member, Project, Role
from projects.request_bodies import check_upload_size
from scoring.errors import InputError
from scoring.judge_names import is_named

_PART_OF_VERSION = ("temperature", "reasoning_effort", "extra_fields")


class SheetForm(forms.Form):
    file = forms.FileField(validators=[check_upload_size])
    judge = forms.CharField()
    encoding = forms.CharField(required=False)


class JuryForm(forms.Form):
    version = forms.IntegerField()


def llm_form(project: Project, shown: str) -> dict[str, Any]:
    """What a page needs to offer a language-model judge. It is filled in for the one that is ``shown``."""
    try:
        names, problem = (
            list(endpoints.configured()),
            f"No model endpoint is configured. {endpoints.HOW_TO_ADD}",
        )
    except InputError as error:
        names, problem = [], str(error)
    judges = benchmark_of(project).judges
    judge = current_judge(project, shown if is_named(shown) and shown.startswith("llm:") else "llm")
    options = dict(judge.options) if judge else {}
    options["extra_fields"] = json.dumps(extra) if (extra := options.get("extra_fields")) else ""
    return {
        "sent_to_llm": judges and judges.llm and judges.llm.sent,
        "endpoints": names,
        "no_endpoint": problem,
        "llm_judge": judge,
        "llm_given": judge,
        "has_llm_options": any(options.get(name) not in (None, "") for name in _PART_OF_VERSION),
        "llm_options": ChatOptionsForm(initial=options, auto_id="llm-%s"),
    }


def _page(request: HttpRequest, me: Member, **more: Any) -> HttpResponse:
    panel = Panel.of(me.project)
    context = {
        "panel": panel.described(),
        "encodings": encoding_choices(),
        "is_llm_open": True,
        **llm_form(me.project, request.GET.get("judge", "")),
    }
    return render(request, "judges/judges.html", context | more)


@for_roles(*MANAGERS)
def judges(request: HttpRequest, me: Member) -> HttpResponse:
    return _page(request, me)


@for_roles(*MANAGERS)
@require_POST
def start_llm(request: HttpRequest, me: Member) -> HttpResponse:
    form = ChatOptionsForm(request.POST, auto_id="llm-%s")
    given: dict[str, Any] = {key: request.POST.get(key, "") for key in ("endpoint", "model", "name")}
    given["instructions"] = request.POST.get("instructions")
    try:
        job = start_judging(me, **given, **valid_options(form))
    except InputError as error:
        messages.error(request, str(error))
        if given["instructions"]:
            return _page(request, me, llm_given=given, llm_options=form)
        return redirect("results", me.project.slug)
    return redirect("job", me.project.slug, job.pk)


@for_roles(Role.LEAD)
@require_POST
def choose_jury(request: HttpRequest, me: Member) -> HttpResponse:
    form = JuryForm(request.POST)
    members = [] if "default" in request.POST else request.POST.getlist("member")
    try:
        set_jury(me.project, members, by=me, seen=form.cleaned_data["version"] if form.is_valid() else -1)
        messages.success(request, "The jury is saved.")
    except InputError as error:
        messages.error(request, str(error))
    return redirect("judges", me.project.slug)


@for_roles(*MANAGERS)
@require_POST
def withdraw(request: HttpRequest, me: Member) -> HttpResponse:
    judge, _, version = request.POST.get("judge", "").partition(" ")
    try:
        done = withdraw_judge(me.project, judge, request.POST.get("reason", ""), by=me, seen=version)
        messages.success(request, done["summary"])
    except InputError as error:
        messages.error(request, str(error))
    return redirect("judges", me.project.slug)


@for_roles(*MANAGERS)
@require_POST
def upload_grades(request: HttpRequest, me: Member) -> HttpResponse:
    form = SheetForm(request.POST, request.FILES)
    try:
        if not form.is_valid():
            raise InputError(" ".join(map(str, form.errors.get("file", ["Give the judge a name."]))))
        file, encoding = form.cleaned_data["file"], form.cleaned_data["encoding"]
        name = admit_sheet(me, **form.cleaned_data)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("judges", me.project.slug)
    held = hold(me, "grades", file, file.name, judge=name, encoding=encoding)
    return redirect("grades-preview", me.project.slug, held.pk)


@for_roles(*MANAGERS)
def grades_preview(request: HttpRequest, me: Member, upload_id: int) -> HttpResponse:
    if not (held := waiting_for(me).filter(pk=upload_id, what="grades").first()):
        if request.method != "POST":
            raise Http404
        messages.info(request, "That sheet has been imported or discarded already, perhaps in another tab.")
        return redirect("judges", me.project.slug)
    judge, encoding, action = held.details["judge"], held.details["encoding"], request.POST.get("action")
    try:
        with open_held(held) as file:
            if action == "confirm":
                regraded = "regraded" in request.POST
                job = start_importing(me, UploadedFile(file, held.file_name), judge, encoding, regraded)
                response: HttpResponse = redirect("job", me.project.slug, job.pk)
            elif action == "cancel":
                messages.info(request, f"{held.file_name} was discarded, and nothing was imported.")
                response = redirect("judges", me.project.slug)
            else:
                sheet = plan_grades(me.project, file.read(), held.file_name, judge, encoding)
                return render(request, "judges/grades_preview.html", {"held": held, "sheet": sheet.report()})
    except InputError as error:
        messages.error(request, str(error))
        response = redirect("judges", me.project.slug)
    discard(held)
    return response
