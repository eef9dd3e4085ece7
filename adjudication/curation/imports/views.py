"""The pages on which cases, runs and reads are uploaded, and an upload is checked and confirmed."""

from contextlib import suppress
from typing import Any
from zipfile import BadZipFile, ZipFile

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from adjudication.curation.imports.case_mapping import own_files_in
from adjudication.curation.imports.cases import changed_cases, fingerprint, plan_impacts, total
from adjudication.curation.imports.preview_pictures import held_picture, picture_context
from adjudication.curation.imports.previews import (
    Preview,
    as_chosen,
    drafting_of,
    first_rows,
    has_columns_to_map,
    preview_of,
    read_sheet,
)
from adjudication.curation.imports.ratings.tasks import RATINGS
from adjudication.curation.imports.tasks import IMPORTS, start_import
from adjudication.trajectories.formats import answer_sheet_for
from cases.benchmark_types import BenchmarkType, benchmark_types
from cases.formats.case_format import case_sheet_for
from cases.formats.detection import holds_sheet
from cases.formats.encodings import checked_encoding, decoding, encoding_choices
from cases.formats.spreadsheet import MEDIA_TYPES, SheetFormat, write_sheet
from cases.formats.whole_table import WholeTable
from cases.mapping.evidence_rows import evidence_template
from cases.models import HeldUpload
from cases.revisions import benchmark_of, expected_benchmark, published_cases
from cases.teaching.sources import is_teaching_file
from cases.uploads import discard, hold, is_quarantined, open_held, waiting_for
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.request_bodies import check_upload_size
from scoring.dates import checked_date
from scoring.errors import InputError

_TEMPLATES = ("cases", "evidence", "answers", "reads")
_EXAMPLE_ID = "example-1"
_READS = ("case_id", "reader", "question", "subject", "value", "ruling", "note")

_DRAFTING = {
    "incomplete": "Cases that are incomplete, or must be fixed before opening",
    "blocked": "Only those that must be fixed: open incomplete cases as they are",
    "all": "Every new case",
    "none": "None: open every case, whatever the checks find",
}

CASES_A_PAGE = 25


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
    benchmark = expected_benchmark(me.project)
    context = {
        "benchmark": benchmark,
        "has_cases": published_cases(me.project).exists(),
        "has_drafts": me.project.drafts.filter(case=None).exists,
        "encodings": encoding_choices(),
        "files": _files_of(benchmark),
        "other_kinds": [each for each in benchmark_types() if each is not benchmark and each.case_formats],
        "waiting": waiting_for(me).filter(what__in=IMPORTS).defer("details"),
        "ratings_wait": me.held_uploads.filter(what=RATINGS).exists(),
        "jobs": me.project.jobs.filter(started_by=me).order_by("-pk")[:10],
    }
    return render(request, "curation/imports.html", context)


def _files_of(benchmark: BenchmarkType) -> dict[str, str]:
    """What the page says that this kind takes, and which of the sheets to start from are of use."""
    of_cases = [each for each in (benchmark.case_sheet, *benchmark.case_formats) if each]
    return {
        "cases": ", or ".join(each.described for each in of_cases),
        "runs": ", or ".join(each.described for each in benchmark.all_run_formats),
        "teaching": "yes" if benchmark.teaching_case else "",
        "cases_sheet": "cases" if benchmark.case_sheet else "",
        "runs_sheet": "answers" if benchmark.answer_sheet else "",
    }


def _receive(
    me: Member, what: str, file: UploadedFile, name: str, published: str, encoding: str
) -> HttpResponse:
    file_name = file.name or "upload"
    options = {"name": name, "published": checked_date(published), "encoding": checked_encoding(encoding)}
    if what == "cases" and _is_release(file) and not published_cases(me.project).exists():
        # Once the project had its cases, it could no longer take the rest.
        raise InputError(
            f"{file_name} is a release. A lead imports it under Releases, with its labels and runs. "
            "For its cases alone, zip just their file and the images folder."
        )
    is_teaching = what == "cases" and is_teaching_file(file, file_name)
    is_sheet = what != "reads" and not is_teaching and holds_sheet(file.open(), file_name)
    file.seek(0)
    # A file that is no table at all is refused here, and not kept.
    with decoding(encoding):
        if is_sheet:
            is_previewed = has_columns_to_map(me, what, read_sheet(me, what, file.read(), file_name))
        else:
            is_previewed = what == "cases" and not is_teaching and _holds_own_files(me, file, file_name)
    file.seek(0)
    if is_previewed:
        return redirect("import-preview", me.project.slug, hold(me, what, file, file_name, **options).pk)
    # With nothing confirmed, the job holds a file that would change existing cases.
    asking: dict[str, Any] = {"drafting": "incomplete", "asks": True} if what == "cases" else {}
    job = start_import(me, what, file, confirmed="", **options, **asking)
    return redirect("job", me.project.slug, job.pk)


def _is_release(file: UploadedFile) -> bool:
    names: set[str] = set()
    # The job says what is wrong with a damaged zip.
    with suppress(BadZipFile, NotImplementedError, OSError, ValueError), ZipFile(file) as archive:
        names = {name.rpartition("/")[2] for name in archive.namelist()}
    file.seek(0)
    return names >= {"SHA256SUMS", "manifest.json", "labels.jsonl"}


def _holds_own_files(me: Member, file: UploadedFile, name: str) -> bool:
    """The job says what is wrong with anything else."""
    with suppress(InputError), own_files_in(me, file, name) as own:
        return own is not None and benchmark_of(me.project).case_sheet is not None
    return False


@for_roles(*MANAGERS)
def import_template(request: HttpRequest, me: Member, what: str, ending: str) -> HttpResponse:
    if what not in _TEMPLATES or ending not in MEDIA_TYPES:
        raise Http404
    return HttpResponse(
        _blank_sheet(benchmark_of(me.project), what, "xlsx" if ending == "xlsx" else "csv"),
        content_type=MEDIA_TYPES[ending],
        headers={"Content-Disposition": f'attachment; filename="{what}.{ending}"'},
    )


def _blank_sheet(benchmark: BenchmarkType, what: str, format: SheetFormat) -> bytes:
    """A sheet to start from. The example rows import, in the order of ``_TEMPLATES``."""
    cases = case_sheet_for(benchmark)
    if what == "cases":
        return cases.write({_EXAMPLE_ID: cases.example}, format)
    if what == "evidence":
        return evidence_template(_EXAMPLE_ID, format)
    if what == "reads":
        return write_sheet(
            [_READS, *((_EXAMPLE_ID, "R1", *row, "", "") for row in cases.example_reads)], format
        )
    titles, *rows = answer_sheet_for(benchmark).example
    return write_sheet([("case_id", *titles), *((_EXAMPLE_ID, *row) for row in rows)], format)


@for_roles(*MANAGERS)
def import_preview(request: HttpRequest, me: Member, upload_id: int) -> HttpResponse:
    held = get_object_or_404(waiting_for(me), what__in=IMPORTS, pk=upload_id)
    if "picture" in request.GET:
        if not (picture := held_picture(held, request.GET["picture"])):
            raise Http404
        return HttpResponse(picture, content_type="image/jpeg", headers={"Cache-Control": "no-store"})
    action = request.POST.get("action")
    if action == "cancel":
        discard(held)
        messages.info(request, f"{held.file_name} was discarded, and nothing was imported.")
        return redirect("imports", me.project.slug)
    try:
        preview = preview_of(held)
        if request.method != "POST":
            return render(request, "curation/import_preview.html", _context(request, me, held, preview))
        if held.what == "cases" and request.POST.get("drafting") in _DRAFTING:
            held.details["drafting"] = request.POST["drafting"]
            HeldUpload.objects.filter(pk=held.pk).update(details=held.details)
        if (
            preview.encoding
            and (chosen := request.POST.get("encoding", preview.encoding)) != preview.encoding
        ):
            _choose_encoding(request, held, chosen)
        elif _is_remapped(request, held, preview):
            if action == "confirm":
                messages.info(request, "The columns have changed. Check the preview, and confirm again.")
        elif action == "confirm" and not preview.error:
            # What was shown is what is imported, whatever the project remembers by then.
            held.details |= {"columns": dict(preview.form.columns)} if preview.form else {}
            return _confirm(me, held, request.POST.get("fingerprint", ""))
    except InputError as error:
        discard(held)
        messages.error(request, str(error))
        return redirect("imports", me.project.slug)
    return redirect("import-preview", me.project.slug, held.pk)


def _choose_encoding(request: HttpRequest, held: HeldUpload, chosen: str) -> None:
    try:
        preview_of(held, chosen)
    except InputError as error:
        messages.error(request, str(error))
        return
    # The columns were chosen by their titles, which may read otherwise now.
    details = held.details | {"encoding": chosen, "columns": {}, "models": []}
    HeldUpload.objects.filter(pk=held.pk).update(details=details)
    if request.POST.get("action") == "confirm":
        messages.info(request, "The encoding has changed. Check the preview, and confirm again.")


def _is_remapped(request: HttpRequest, held: HeldUpload, shown: Preview) -> bool:
    if not shown.form:
        return shown.table is not None and _remap(request, held, shown.table, shown)
    if (columns := shown.form.changed_by(request.POST)) is not None:
        HeldUpload.objects.filter(pk=held.pk).update(details=held.details | {"columns": columns})
    return columns is not None


def _remap(request: HttpRequest, held: HeldUpload, table: WholeTable, shown: Preview) -> bool:
    """Store the form's mapping, and say whether it differs from the one that was previewed."""
    sent = {
        name: request.POST[f"column-{name}"] for name in shown.columns if f"column-{name}" in request.POST
    }
    columns = {name: title for name, title in as_chosen(table, sent).items() if title != shown.columns[name]}
    ticked = as_chosen(table, {each: each for each in request.POST.getlist("model")}).values()
    models = [title for title in ticked if title]
    if columns:
        # A column that is given to one field is taken from the field that had it.
        taken = {name: "" for name, title in shown.columns.items() if title and title in columns.values()}
        held.details |= {"columns": held.details.get("columns", {}) | taken | columns, "models": []}
    elif "lists-models" in request.POST and set(models) != set(shown.models):
        if not models:
            messages.error(request, "Tick at least one model's column.")
            return True
        held.details["models"] = models
    else:
        return False
    HeldUpload.objects.filter(pk=held.pk).update(details=held.details)
    return True


def _confirm(me: Member, held: HeldUpload, confirmed: str) -> HttpResponse:
    wanted = ("name", "columns", "models", "published", "encoding")
    options = {name: value for name, value in held.details.items() if name in wanted}
    options |= {"drafting": drafting_of(held)} if held.what == "cases" else {}
    with open_held(held) as file:
        job = start_import(
            me, held.what, UploadedFile(file, held.file_name, size=file.size), confirmed=confirmed, **options
        )
    discard(held)
    return redirect("job", me.project.slug, job.pk)


def _context(request: HttpRequest, me: Member, held: HeldUpload, preview: Preview) -> dict[str, Any]:
    context: dict[str, Any] = {"held": held, "preview": preview, "first": first_rows(me, preview)}
    context["is_quarantined"] = is_quarantined(held)
    created = preview.plan.report()["created"] if preview.plan else 0
    if held.what == "cases" and (not preview.plan or preview.plan.drafts or created):
        context["arrival"] = {"choices": _DRAFTING, "chosen": drafting_of(held), "opening": created}
    if preview.encoding:
        context["encodings"] = {preview.encoding: preview.encoding} | encoding_choices()
    if preview.form:
        context["cards"] = preview.form.cards(me)
    elif table := preview.table:
        context["fields"] = [(name, name.replace("_", " "), title) for name, title in preview.columns.items()]
        context["columns"] = [
            {
                "title": title,
                "label": table.label(title),
                "is_model": title in preview.models,
                "left_out": preview.left_out.get(title),
            }
            for title in table.titles
        ]
    if (plan := preview.plan) and plan.updates:
        costs = plan_impacts(me.project.slug, plan, me)
        # The costliest first, since they are the ones to think about.
        order = sorted(costs, key=lambda pk: (-costs[pk].answers, -len(costs[pk].runs), pk))
        page, updates = Paginator(order, CASES_A_PAGE).get_page(request.GET.get("page")), plan.updates
        context |= {
            "fingerprint": fingerprint(plan, costs),
            "impact": total(costs),
            "page": page,
            "changed": changed_cases(me, [updates[pk] for pk in page], costs),
        }
        context |= picture_context(
            held, (change for each in context["changed"] for change in each.changes or ())
        )
    return context
