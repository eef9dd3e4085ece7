"""The page on which raters' workbooks are gathered, mapped and confirmed."""

import re
from collections.abc import Sequence
from typing import Any, get_args

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from adjudication.curation.imports.ratings.importing import import_ratings
from adjudication.curation.imports.ratings.mapping import COLUMN_HOLDS, TAB_HOLDS, Mapping, parse_mapping
from adjudication.curation.imports.ratings.proposals import complete_mapping
from adjudication.curation.imports.ratings.tasks import RATINGS, held_workbooks, hold_files, start_ratings
from adjudication.curation.imports.ratings.workbooks import Workbook
from adjudication.review.blinding.masking import name_mask
from adjudication.review.eligibility import avoids_references
from adjudication.review.project_kinds import kinds_of
from adjudication.trajectories.runs import published_runs
from cases.models import HeldUpload
from cases.uploads import discard, waiting_for
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.purged_text import purged_texts
from projects.request_bodies import check_upload_size
from projects.versions import version_of
from scoring.errors import InputError
from scoring.own_questions import About

# The page has fields for what a command takes as flags.
_FLAGS = re.compile(r" \(--[^()]*\)")
_TYPES = {
    "yes_no": "Yes or no",
    "choice": "One choice",
    "multiple": "Several choices",
    "scale": "Scale",
    "number": "Number",
    "text": "Remark",
}


@for_roles(*MANAGERS)
def ratings_preview(request: HttpRequest, me: Member) -> HttpResponse:
    uploads = list(waiting_for(me).filter(what=RATINGS).order_by("pk"))
    here, posted = redirect("ratings-preview", me.project.slug), request.POST
    if posted.get("action") == "cancel":
        for held in uploads:
            discard(held)
        messages.info(request, "The workbooks were discarded, and nothing was imported.")
        return redirect("imports", me.project.slug)
    try:
        books = held_workbooks(uploads) if uploads else []
        chosen = parse_mapping(
            next((each.details["mapping"] for each in uploads if "mapping" in each.details), {})
        )
        mapping = complete_mapping(me.project, books, chosen)
        if request.method != "POST":
            return render(request, "curation/ratings_preview.html", _context(me, uploads, books, mapping))
        if "version" in posted:
            if posted["version"] != _version(uploads, mapping):
                raise InputError("The files or the project have changed. Check the preview again.")
            changes = _changes(mapping, posted)
            for held in uploads:
                held.details["mapping"] = changes.over(chosen).as_json()
                HeldUpload.objects.filter(pk=held.pk).update(details=held.details)
            if posted.get("action") == "confirm" and not changes.as_json():
                return redirect("job", me.project.slug, start_ratings(me, uploads, mapping).pk)
            if posted.get("action") == "confirm":
                messages.info(request, "The mapping has changed. Check the preview, and confirm again.")
        for held in (each for each in uploads if posted.get("remove") == str(each.pk)):
            discard(held)
        if files := request.FILES.getlist("files"):
            for file in files:
                check_upload_size(file)
            hold_files(me, files, posted.get("encoding", ""))
    except (InputError, ValidationError) as error:
        messages.error(request, " ".join(getattr(error, "messages", [str(error)])))
        if request.method != "POST":
            return render(request, "curation/ratings_preview.html", {"uploads": uploads})
    return here


def _version(uploads: Sequence[HeldUpload], mapping: Mapping) -> str:
    return version_of([held.pk for held in uploads], mapping.as_json())


def _changes(shown: Mapping, posted: QueryDict) -> Mapping:
    """The entries that the form has changed. It names them by position, since a title may name a model."""
    changes: dict[str, dict[str, Any]] = {}
    for part, entries in shown.model_dump().items():
        for at, (title, entry) in enumerate(entries.items()):
            fields = [*entry, "options"] if part == "questions" else entry
            sent: dict[str, Any] = {
                name: " ".join(str(posted[key]).split())
                for name in fields
                if (key := f"{part}-{at}-{name}") in posted
            }
            sent |= {flag: sent[flag] == "yes" for flag in ("adjudicator", "distinct") if flag in sent}
            if options := sent.pop("options", None):
                sent["options"] = [each.strip() for each in options.split(";") if each.strip()]
            if "options" in entry | sent and sent.get("type") in ("yes_no", "number", "text"):
                sent["options"] = []
            if entry | sent != entry:
                changes.setdefault(part, {})[title] = entry | sent
    return parse_mapping(changes)


def _context(
    me: Member, uploads: Sequence[HeldUpload], books: Sequence[Workbook], mapping: Mapping
) -> dict[str, Any]:
    if not uploads:
        return {}
    project, is_blind = me.project, avoids_references(me)
    context: dict[str, Any] = {
        "uploads": uploads,
        "version": _version(uploads, mapping),
        "is_blind": is_blind,
    }
    try:
        context["report"] = import_ratings(project, books, mapping, dry_run=True, by=me)
    except InputError as error:
        context["errors"] = purged_texts(project).cleaned(_FLAGS.sub("", str(error)).splitlines())
    mask, cleaned = name_mask(project), purged_texts(project).cleaned
    tables = [tab.table for book in books for tab in book.tabs]

    def column(at: int, title: str) -> dict[str, Any]:
        cells = dict.fromkeys(cell for table in tables for cell in table.column(title) if cell)
        own = mapping.columns[title]
        label = (f"Column {at + 1}" if own.run else mask(title)) if is_blind else title
        return {"label": cleaned(label), "is": own, "sample": [] if is_blind else cleaned(list(cells)[:3])}

    return context | {
        "files": list(mapping.files.items()),
        "tabs": list(mapping.tabs.items()),
        "questions": list(mapping.questions.items()),
        "columns": [column(at, title) for at, title in enumerate(mapping.columns)],
        "tab_holds": TAB_HOLDS,
        "column_holds": COLUMN_HOLDS,
        "types": _TYPES,
        "abouts": {each: each.capitalize() for each in get_args(About)},
        "known_questions": [kind.name for kind in kinds_of(project).values() if not kind.is_removed],
        "known_runs": [] if is_blind else published_runs(project).values_list("name", flat=True),
        "known_people": sorted(
            {*project.members.values_list("name", flat=True), *(f.reader for f in mapping.files.values())}
            - {""}
        ),
    }
