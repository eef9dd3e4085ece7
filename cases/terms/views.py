"""The route that autocompletion asks, and the lead's page of terminologies."""

from pathlib import PurePath

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from cases.formats.encodings import decoding
from cases.identifiers.file_names import title_name
from cases.models import Terminology
from cases.terms.suggestions import FIELDS, suggest
from cases.terms.terminologies import MAX_BYTES, load_terminology, remove_terminology, terminologies_version
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member, Role
from scoring.errors import InputError
from scoring.wording import count_of


class TerminologyForm(forms.Form):
    file = forms.FileField(widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}))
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
        file = form.cleaned_data["file"]
        name = form.cleaned_data["name"] or PurePath(title_name(file.name)).stem[:100]
        of = form.cleaned_data["of"]
        try:
            with decoding() as decodings:
                count = load_terminology(
                    file.read(), file_name=file.name, name=name, of=of, by=me, seen=request.POST.get("seen")
                )
        except InputError as error:
            form.add_error("file", str(error))
        else:
            messages.success(request, f"Loaded {count_of(count, 'term')} as “{name}”.")
            for note in decodings.notes(decodings.sample(decodings.words)):
                messages.warning(request, note)
            return redirect("terminologies", me.project.slug)
    loaded = me.project.terminologies.annotate(size=Count("terms")).order_by("name")
    context = {"form": form, "seen": terminologies_version(me.project), "terminologies": loaded}
    return render(request, "cases/terminologies.html", context)


@for_roles(Role.LEAD)
@require_POST
def remove(request: HttpRequest, me: Member, terminology_id: int) -> HttpResponse:
    terminology = get_object_or_404(me.project.terminologies, pk=terminology_id)
    remove_terminology(terminology, by=me)
    messages.success(request, f"Removed “{terminology}”. Cases keep the terms that were chosen from it.")
    return redirect("terminologies", me.project.slug)
