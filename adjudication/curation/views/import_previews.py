"""The page on which an upload is checked, and then confirmed or cancelled."""

from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from adjudication.curation.imports.cases import fingerprint, plan_impacts, total
from adjudication.curation.imports.changes import changed_cases
from adjudication.curation.imports.sheets import Preview, as_chosen, first_rows, held_table, preview_of
from adjudication.curation.tasks import start_import
from cases.formats.encodings import encoding_choices
from cases.formats.whole_table import WholeTable
from cases.models import HeldUpload
from cases.uploads import discard, open_held, waiting_for
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError

CASES_A_PAGE = 25


@for_roles(*MANAGERS)
def import_preview(request: HttpRequest, me: Member, upload_id: int) -> HttpResponse:
    held = get_object_or_404(waiting_for(me), pk=upload_id)
    action = request.POST.get("action")
    if action == "cancel":
        discard(held)
        messages.info(request, f"{held.file_name} was discarded, and nothing was imported.")
        return redirect("imports", me.project.slug)
    try:
        preview = preview_of(held)
        if request.method != "POST":
            return render(request, "curation/import_preview.html", _context(request, me, held, preview))
        if (
            preview.encoding
            and (chosen := request.POST.get("encoding", preview.encoding)) != preview.encoding
        ):
            _choose_encoding(request, held, chosen)
        elif preview.table and _remap(request, held, preview.table, preview):
            if action == "confirm":
                messages.info(request, "The columns have changed. Check the preview, and confirm again.")
        elif action == "confirm" and not preview.error:
            return _confirm(me, held, request.POST.get("fingerprint", ""))
    except InputError as error:
        discard(held)
        messages.error(request, str(error))
        return redirect("imports", me.project.slug)
    return redirect("import-preview", me.project.slug, held.pk)


def _choose_encoding(request: HttpRequest, held: HeldUpload, chosen: str) -> None:
    try:
        held_table(held, chosen)
    except InputError as error:
        messages.error(request, str(error))
        return
    # The columns were chosen by their titles, which may read otherwise now.
    details = held.details | {"encoding": chosen, "columns": {}, "models": []}
    HeldUpload.objects.filter(pk=held.pk).update(details=details)
    if request.POST.get("action") == "confirm":
        messages.info(request, "The encoding has changed. Check the preview, and confirm again.")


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
    with open_held(held) as file:
        job = start_import(me, held.what, UploadedFile(file, held.file_name), confirmed=confirmed, **options)
    discard(held)
    return redirect("job", me.project.slug, job.pk)


def _context(request: HttpRequest, me: Member, held: HeldUpload, preview: Preview) -> dict[str, Any]:
    context: dict[str, Any] = {"held": held, "preview": preview, "first": first_rows(me, preview)}
    if preview.encoding:
        context["encodings"] = {preview.encoding: preview.encoding} | encoding_choices()
    if table := preview.table:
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
    return context
