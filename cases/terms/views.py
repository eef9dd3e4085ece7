"""The route that autocompletion asks, and the lead's page of terminologies."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import escape
from django.views.decorators.http import require_GET, require_POST

from cases.models import Terminology
from cases.terms.suggestions import FIELDS, suggest
from cases.terms.term_files import MAX_BYTES
from cases.terms.terminologies import (
    change_synonym,
    listed_terms,
    load_terminology,
    remove_terminology,
    terminologies_version,
)
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member, Role
from scoring.errors import InputError

_GRADE_AGAIN = "Grades and scores follow when you next open them."


class TerminologyForm(forms.Form):
    file = forms.FileField(widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.obo"}))
    of = forms.ChoiceField(
        label="It lists",
        choices=[(Terminology.Of.DIAGNOSIS, "Diagnoses"), (Terminology.Of.SITE, "Sites")],
        initial=Terminology.Of.DIAGNOSIS,
        widget=forms.RadioSelect,
    )
    name = forms.CharField(
        max_length=100, required=False, help_text="By default, the file's. A name in use replaces that list."
    )

    def clean_file(self) -> UploadedFile:
        file: UploadedFile = self.cleaned_data["file"]
        if (file.size or 0) > MAX_BYTES:
            raise forms.ValidationError(f"The file is larger than {MAX_BYTES >> 20} MB. Split it.")
        return file


@for_roles(*MANAGERS)
@require_GET
def terms(request: HttpRequest, me: Member) -> JsonResponse:
    field = request.GET.get("field", "")
    if field not in FIELDS:
        return JsonResponse({"detail": f"field must be one of: {', '.join(FIELDS)}."}, status=400)
    found = suggest(me.project, field, request.GET.get("q", "")[:300], request.GET.get("within", "")[:300])
    return JsonResponse({"results": [{"text": e.text, "code": e.code, "source": e.source} for e in found]})


@for_roles(Role.LEAD)
def terminologies(request: HttpRequest, me: Member) -> HttpResponse:
    form = TerminologyForm(request.POST, request.FILES) if request.method == "POST" else TerminologyForm()
    if form.is_valid():
        file, seen = form.cleaned_data.pop("file"), request.POST.get("seen")
        try:
            report = load_terminology(
                me.project, file.read(), file_name=file.name, by=me, seen=seen, **form.cleaned_data
            )
        except InputError as error:
            form.add_error("file", str(error))
        else:
            return _told(request, me, report)
    context = {"form": form, "seen": terminologies_version(me.project), **listed_terms(me.project, me)}
    return render(request, "cases/terminologies.html", context)


@for_roles(Role.LEAD)
@require_POST
def remove(request: HttpRequest, me: Member, terminology_id: int) -> HttpResponse:
    terminology = get_object_or_404(me.project.terminologies, pk=terminology_id)
    remove_terminology(terminology, by=me)
    messages.success(request, f"Removed “{terminology}”. Cases keep the terms that were chosen from it.")
    return redirect("terminologies", me.project.slug)


@for_roles(Role.LEAD)
@require_POST
def synonym(request: HttpRequest, me: Member) -> HttpResponse:
    """From the page of terminologies, or from beside a grade."""
    sent, in_place = request.POST, "HX-Request" in request.headers
    of = Terminology.Of.SITE if sent.get("of") == Terminology.Of.SITE else Terminology.Of.DIAGNOSIS
    try:
        report = change_synonym(
            me.project, sent.get("term", ""), sent.get("synonym", ""), of=of, removes="remove" in sent, by=me
        )
    except InputError as error:
        if in_place:
            return HttpResponse(escape(error))
        messages.error(request, str(error))
        return redirect("terminologies", me.project.slug)
    if in_place:
        return HttpResponse(escape(" ".join([report["summary"], *report["warnings"], _GRADE_AGAIN])))
    return _told(request, me, report)


def _told(request: HttpRequest, me: Member, report: dict[str, Any]) -> HttpResponse:
    messages.success(request, report["summary"])
    for warning in report["warnings"]:
        messages.warning(request, warning)
    return redirect("terminologies", me.project.slug)
