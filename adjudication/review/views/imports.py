"""The page for uploading cases, runs and spreadsheets of reads."""

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from adjudication.review.previews.blank_sheets import TEMPLATES, blank_sheet
from adjudication.review.previews.sheets import read_sheet
from adjudication.review.tasks import IMPORTS, start_import
from adjudication.review.views.import_previews import import_preview
from cases.formats.detection import holds_sheet
from cases.formats.sheet_writing import MEDIA_TYPES
from cases.held_uploads import hold, waiting_for
from cases.revisions import published_cases
from projects.access import for_roles
from projects.forms import check_upload_size
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError


class UploadForm(forms.Form):
    what = forms.ChoiceField(choices=[(name, name) for name in IMPORTS])
    file = forms.FileField(validators=[check_upload_size])
    name = forms.CharField(max_length=200, required=False)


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
    context = {
        "has_cases": published_cases(me.project).exists(),
        "waiting": waiting_for(me).defer("details"),
        "jobs": me.project.jobs.filter(started_by=me).order_by("-pk")[:10],
    }
    return render(request, "review/imports.html", context)


def _receive(me: Member, what: str, file: UploadedFile, name: str) -> HttpResponse:
    file_name = file.name or "upload"
    is_previewed = what != "reads" and holds_sheet(file.open(), file_name)
    file.seek(0)
    if not is_previewed:
        # With nothing confirmed, the job holds a file that would change existing cases.
        return redirect("job", me.project.slug, start_import(me, what, file, name, confirmed="").pk)
    # A file that is no table at all is refused here, and not kept.
    read_sheet(me, what, file.read(), file_name)
    file.seek(0)
    return redirect("import-preview", me.project.slug, hold(me, what, file, file_name, name=name).pk)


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
