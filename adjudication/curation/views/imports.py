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
from cases.benchmark_types import BenchmarkType, benchmark_types
from cases.formats.detection import holds_sheet
from cases.formats.encodings import checked_encoding, decoding, encoding_choices
from cases.formats.spreadsheet import MEDIA_TYPES
from cases.revisions import benchmark_of, published_cases
from cases.uploads import hold, waiting_for
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.request_bodies import check_upload_size
from scoring.dates import checked_date
from scoring.errors import InputError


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
    benchmark = benchmark_of(me.project)
    context = {
        "has_cases": published_cases(me.project).exists(),
        "encodings": encoding_choices(),
        "files": _files_of(benchmark),
        "other_kinds": [each for each in benchmark_types() if each is not benchmark and each.case_formats],
        "waiting": waiting_for(me).defer("details"),
        "jobs": me.project.jobs.filter(started_by=me).order_by("-pk")[:10],
    }
    return render(request, "curation/imports.html", context)


def _files_of(benchmark: BenchmarkType) -> dict[str, str]:
    """What the page says that this kind takes, and which of the sheets to start from are of use."""
    of_cases = [each for each in (benchmark.case_sheet, *benchmark.case_formats) if each]
    return {
        "cases": ", or ".join(each.described for each in of_cases),
        "runs": ", or ".join(each.described for each in benchmark.all_run_formats),
        "cases_sheet": "cases" if benchmark.case_sheet else "",
        "runs_sheet": "answers" if benchmark.answer_sheet else "",
    }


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
        blank_sheet(benchmark_of(me.project), what, "xlsx" if ending == "xlsx" else "csv"),
        content_type=MEDIA_TYPES[ending],
        headers={"Content-Disposition": f'attachment; filename="{what}.{ending}"'},
    )


routes = [
    path("import/", imports, name="imports"),
    path("import/previews/<int:upload_id>/", import_preview, name="import-preview"),
    path("import/templates/<slug:what>.<slug:ending>", import_template, name="import-template"),
]
