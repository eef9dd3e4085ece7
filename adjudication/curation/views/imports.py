"""The page for uploading cases, runs and spreadsheets of reads."""

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from adjudication.curation.imports.blank_sheets import TEMPLATES, blank_sheet
from adjudication.curation.imports.sheets import has_columns_to_map, read_sheet
from adjudication.curation.tasks import IMPORTS, start_import
from adjudication.curation.views.import_previews import import_preview
from cases.formats.decodings import checked_encoding, decoding, encoding_choices
from cases.formats.detection import holds_sheet
from cases.formats.sheet_writing import MEDIA_TYPES
from cases.held_uploads import hold, waiting_for
from cases.revisions import kind_of, published_cases
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.request_bodies import check_upload_size
from scoring.dates import checked_date
from scoring.errors import InputError

# What the page says that each kind of benchmark takes, and which of its templates are of use.
_FILES = {
    "workup": {
        "cases": "A spreadsheet with a row for each case, or DDx-TRACE's case file. Zip it with its images.",
        "runs": "A run's benchmark_full.json, a zip with any number of run folders, "
        "or a spreadsheet of models' final answers.",
        "cases_sheet": "cases",
        "runs_sheet": "answers",
    },
    "staged": {
        "cases": "LiveClin's JSON Lines, in a zip with its images.",
        "runs": "A results file of LiveClin's, or a zip of several.",
    },
    "explained": {
        "cases": "A workbook or CSV with the columns of Open-XDDx.",
        "runs": "A CSV with the columns that Dual-Inf writes, or a zip of several.",
    },
    "tools": {
        "cases": "ChestAgentBench's JSON Lines, in a zip with its images, or an agent's log.",
        "runs": "A log of tool-calling conversations, or a zip of logs with the pictures that they name.",
    },
}


class UploadForm(forms.Form):
    what = forms.ChoiceField(choices=[(name, name) for name in IMPORTS])
    file = forms.FileField(validators=[check_upload_size])
    name = forms.CharField(max_length=200, required=False)
    published = forms.CharField(max_length=40, required=False)
    encoding = forms.CharField(max_length=40, required=False)


@for_roles(*MANAGERS)
def imports(request: HttpRequest, me: Member) -> HttpResponse:
    if request.method == "POST":
        form = UploadForm(request.POST, request.FILES)
        if form.is_valid():
            try:
                return _receive(me, **form.cleaned_data)
            except InputError as error:
                form.add_error("file", str(error))
        messages.error(request, " ".join(str(error) for errors in form.errors.values() for error in errors))
    has_cases = published_cases(me.project).exists()
    context = {
        "has_cases": has_cases,
        "encodings": encoding_choices(),
        "files": _FILES[kind_of(me.project) if has_cases else "workup"],
        "waiting": waiting_for(me).defer("details"),
        "jobs": me.project.jobs.filter(started_by=me).order_by("-pk")[:10],
    }
    return render(request, "curation/imports.html", context)


def _receive(
    me: Member, what: str, file: UploadedFile, name: str, published: str, encoding: str
) -> HttpResponse:
    file_name = file.name or "upload"
    options = {"name": name, "published": checked_date(published), "encoding": checked_encoding(encoding)}
    is_sheet = what != "reads" and holds_sheet(file.open(), file_name)
    file.seek(0)
    # A file that is no table at all is refused here, and not kept.
    with decoding(encoding):
        is_previewed = is_sheet and has_columns_to_map(me, what, read_sheet(me, what, file.read(), file_name))
    file.seek(0)
    if is_previewed:
        return redirect("import-preview", me.project.slug, hold(me, what, file, file_name, **options).pk)
    # With nothing confirmed, the job holds a file that would change existing cases.
    return redirect("job", me.project.slug, start_import(me, what, file, confirmed="", **options).pk)


@for_roles(*MANAGERS)
def import_template(request: HttpRequest, me: Member, what: str, ending: str) -> HttpResponse:
    if what not in TEMPLATES or ending not in MEDIA_TYPES:
        raise Http404
    return HttpResponse(
        blank_sheet(what, "xlsx" if ending == "xlsx" else "csv"),
        content_type=MEDIA_TYPES[ending],
        headers={"Content-Disposition": f'attachment; filename="{what}.{ending}"'},
    )


routes = [
    path("import/", imports, name="imports"),
    path("import/previews/<int:upload_id>/", import_preview, name="import-preview"),
    path("import/templates/<slug:what>.<slug:ending>", import_template, name="import-template"),
]
