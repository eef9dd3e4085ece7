"""The case editor's pages. They are here, and not in `cases`, because opening one is an exposure."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from adjudication.curation.changes import clashes_as_shown, comparer
from adjudication.curation.editor import EditorPage, SaveResult, save_from_editor
from adjudication.curation.forms import form_for
from adjudication.curation.impact import Impact, impacts
from adjudication.curation.reviewing import review_context
from adjudication.curation.views.cases import find_case, templates_for
from adjudication.review.blinding.visibility import (
    cases_read_blind,
    is_blind_to,
    reveal,
    reveal_curators_answers,
)
from adjudication.review.fragments import render_fragment
from adjudication.review.models import ExposureType
from adjudication.review.panes import unit_titles
from cases import draft_queue, drafts
from cases.benchmark_types import REGISTRY
from cases.checks.common import BURNED_IN
from cases.imaging import sources
from cases.models import Draft, Revision
from cases.pictures import images_in
from cases.project_checks import findings_for
from cases.records import BaseCase
from cases.revisions import published_revisions
from cases.tasks import start_image_import
from cases.text_search.searching import pending_hashes
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from projects.protocols import current_protocol
from projects.versions import StaleError, require_seen
from projects.workers import has_worker
from scoring.errors import InputError

_CHUNK = 2**20
# The queue's fields are drawn again at every save, since their marks and choices follow what is typed.
_REVIEW_PARTS = {
    "panel": "curation/_review_panel.html",
    "fields": "curation/_fields.html",
    "stage": "curation/_stage.html",
    "source": "curation/_source.html",
}


def open_draft(me: Member, draft_id: int) -> Draft:
    draft = get_object_or_404(me.project.drafts.select_related("case__current", "based_on"), pk=draft_id)
    if draft.case:
        reveal(me, [ExposureType.REFERENCE], draft.case)
    else:
        # There is no case to record an exposure on yet, so whoever opens the draft counts as an author.
        draft.editors.add(me)
    return draft


def _if_closed(request: HttpRequest, me: Member, draft_id: int) -> HttpResponse | None:
    """The back button and a second tab both lead to drafts that have been finished."""
    if me.project.drafts.filter(pk=draft_id).exists():
        return None
    return render(request, "curation/draft_gone.html", {"draft_id": draft_id}, status=404)


def _number(request: HttpRequest, name: str) -> int:
    text = request.POST.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _impact(me: Member, case_id: int, record: BaseCase) -> Impact:
    impact = impacts(me.project, {case_id: record})[case_id]
    return impact.for_a_blind_reader() if case_id in cases_read_blind(me) else impact


def _hides_own_answers(me: Member, draft: Draft) -> bool:
    if not draft.case:
        return False
    if draft.record == draft.record.without_own_answers():
        return is_blind_to(me, draft.case)
    return not reveal_curators_answers(me, draft.case)


def editor_context(me: Member, draft: Draft, *, is_review: bool = False) -> dict[str, Any]:
    record = draft.record
    form = form_for(None, draft.key, record)
    findings = findings_for(draft.project, draft.checked_as, record)
    context = {
        "draft": draft,
        "record": record,
        "form": form,
        "hides_own_answers": _hides_own_answers(me, draft),
        "lacks": drafts.lacks(draft),
        "findings": sorted(findings, key=lambda finding: (bool(finding.waived), not finding.blocks)),
        "has_text_in_images": any(each.check == BURNED_IN.name and not each.waived for each in findings),
        "cautions": list(form.cautions(draft.based_on.record if draft.based_on else None)),
        "unsearched": (unsearched := len(pending_hashes(draft.project, images_in(record)))),
        "is_stalled": unsearched and not has_worker(),
        **form.page_context(current_protocol(draft.project).settings),
    }
    if is_review:
        context |= review_context(draft, form, findings)
    if draft.case and draft.based_on:
        compare = comparer(draft.project)
        context |= {
            "changes": compare(draft.based_on.record, record),
            "impact": _impact(me, draft.case.pk, record),
            "is_stale": drafts.is_stale(draft),
            "since": compare(draft.based_on.record, draft.case.revision.record),
        }
    return context


@for_roles(*MANAGERS)
@require_POST
def new_case(request: HttpRequest, me: Member) -> HttpResponse:
    kind = next((each for each in REGISTRY if each == request.POST.get("kind")), None)
    try:
        return redirect("editor", me.project.slug, drafts.start_case(me, kind).pk)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("cases", me.project.slug)


@for_roles(*MANAGERS)
@require_POST
def edit_case(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case = find_case(me, case_id)
    back_to = published_revisions(me.project).filter(case=case, number=_number(request, "back_to")).first()
    try:
        draft = drafts.start_change(case, by=me, back_to=back_to)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("editor", me.project.slug, case.draft.pk)
    return redirect("publish" if back_to else "editor", me.project.slug, draft.pk)


@for_roles(*MANAGERS)
def editor(request: HttpRequest, me: Member, draft_id: int) -> HttpResponse:
    if closed := _if_closed(request, me, draft_id):
        return closed
    draft = open_draft(me, draft_id)
    finished = draft.case.revisions.exclude(from_draft=None) if draft.case else Revision.objects.none()
    context = {
        "shown": EditorPage.of(draft).sealed(me.project),
        "earlier_drafts": finished.values_list("from_draft", flat=True),
        "limits": sources,
        "drafts_left": draft_queue.waiting(me.project).count(),
    }
    if not draft.case:
        draft_queue.reserve(draft, me)
    return render(
        request, templates_for(draft.record.benchmark, "editor.html"), editor_context(me, draft) | context
    )


@for_roles(*MANAGERS)
@require_POST
def autosave(request: HttpRequest, me: Member, draft_id: int) -> JsonResponse:
    try:
        page = EditorPage.unsealed(request.POST.get("shown", ""), me.project, sent_to=draft_id)
        outcome = save_from_editor(page, request.POST, request.FILES.getlist("pictures"), by=me)
    except StaleError as error:
        open_draft(me, draft_id)
        return JsonResponse(_conflict(request, obstacle=str(error)))
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=400)
    if not (draft := outcome.draft):
        return JsonResponse({"closed": True, "complete": not outcome.problems, "rejected": outcome.rejected})
    if draft.case:
        reveal(me, [ExposureType.REFERENCE], draft.case)
    else:
        draft_queue.reserve(draft, me)
    answer = _fragments(request, me, draft, outcome)
    if draft.pk != draft_id:
        answer["moved"] = {"draft": draft.pk, "url": reverse("editor", args=[me.project.slug, draft.pk])}
    return JsonResponse(answer)


@for_roles(*MANAGERS)
@require_safe
def searched_panel(request: HttpRequest, me: Member, draft_id: int) -> HttpResponse:
    """The editor asks until the draft's images have been searched for text."""
    draft = get_object_or_404(me.project.drafts, pk=draft_id)
    if pending_hashes(me.project, images_in(draft.record)):
        return HttpResponse(status=204)
    is_review = "review" in request.GET
    context = editor_context(me, open_draft(me, draft_id), is_review=is_review)
    return render(request, _REVIEW_PARTS["panel"] if is_review else "curation/_panel.html", context)


def _conflict(request: HttpRequest, **context: object) -> dict[str, object]:
    return {"conflict": render_to_string("curation/_conflict.html", context, request)}


def _fragments(request: HttpRequest, me: Member, draft: Draft, outcome: SaveResult) -> dict[str, object]:
    if outcome.clashes or outcome.obstacle:
        # If it is the button's action that clashes, the typing has been saved.
        saved = {"sent": outcome.sent.sealed(me.project)} if outcome.refusal else {}
        clashes = clashes_as_shown(me.project, outcome.clashes)
        return _conflict(request, project=me.project, clashes=clashes, obstacle=outcome.obstacle) | saved
    is_review = "review" in request.GET
    context: dict[str, Any] = editor_context(me, draft, is_review=is_review) | {
        "problems": outcome.problems,
        "warnings": outcome.warnings,
    }
    parts = {"panel": "curation/_panel.html", **context["form"].fragments}
    if is_review:
        parts = _REVIEW_PARTS
    elif outcome.redraw:
        parts["fields"] = "curation/_fields.html"
    fragments = {part: render_to_string(template, context, request) for part, template in parts.items()}
    return {
        "shown": EditorPage.of(draft).sealed(me.project),
        "sent": outcome.sent.sealed(me.project),
        "complete": not outcome.problems,
        "problems": outcome.problems,
        "rejected": outcome.rejected,
        "refusal": outcome.refusal,
        "overtaken": outcome.overtaken,
        "notes": context["form"].notes(),
        **fragments,
    }


@for_roles(*MANAGERS)
def publish(request: HttpRequest, me: Member, draft_id: int) -> HttpResponse:
    """The last look before readers get it, with what the change costs."""
    if closed := _if_closed(request, me, draft_id):
        return closed
    draft = open_draft(me, draft_id)

    def check_cost() -> None:
        if draft.case:
            now = _impact(me, draft.case.pk, draft.record).version
            moved = (
                "Nothing was saved: answers or runs have arrived since you looked. See what it reopens now."
            )
            require_seen(request.POST.get("impact", ""), now, moved)

    if request.method == "POST":
        seen, reason = _number(request, "version"), request.POST.get("reason", "").replace("\0", "")[:2000]
        try:
            if "discard" in request.POST:
                drafts.discard(draft, by=me, seen=seen)
                messages.success(request, f"The draft of case {draft} is discarded.")
            else:
                case = drafts.publish(draft, by=me, seen=seen, reason=reason, check_cost=check_cost)
                state = "is saved and stays retired" if case.is_retired else "is open for reading"
                messages.success(request, f"Case {case} {state}, at revision {case.revision.number}.")
            return redirect("cases", me.project.slug)
        except InputError as error:
            messages.error(request, str(error))
        if closed := _if_closed(request, me, draft_id):
            return closed
    context = editor_context(me, draft)
    findings = context["findings"]
    advice = [each for each in findings if not (each.blocks or each.waived)]
    context |= {
        "obstacles": drafts.obstacles(draft),
        # A line for each watermark would bury the rest.
        "advice": [each for each in advice if not each.is_mark]
        + context["cautions"]
        + [each for each in advice if each.is_mark],
        "places": {each.message: each.fingerprint for each in findings}
        | {message: place for place, message in context["lacks"].items()},
    }
    return render(request, templates_for(draft.record.benchmark, "publish.html"), context)


@for_roles(*MANAGERS)
def revisions(request: HttpRequest, me: Member, case_id: int) -> HttpResponse:
    case = find_case(me, case_id)
    reveal(me, [ExposureType.REFERENCE], case)
    history = list(
        published_revisions(me.project).filter(case=case).select_related("author").order_by("number")
    )
    compare = comparer(me.project)
    rows = [
        (revision, compare(earlier.record, revision.record) if earlier else [])
        for earlier, revision in zip([None, *history], history, strict=False)
    ]
    return render(
        request,
        "curation/revisions.html",
        {"case": case, "rows": rows[::-1], "is_blind": case.pk in cases_read_blind(me)},
    )


@for_roles(*MANAGERS)
@require_POST
def upload(request: HttpRequest, me: Member, draft_id: int) -> JsonResponse:
    """The body is a line with the files' sizes, and then the files end to end.

    Unlike a form, that takes any number of files, and their folders' names never leave the browser.
    A picture, a NIfTI file or a zip has ``[size, name]``, to be described or called by.
    """
    draft = open_draft(me, draft_id)
    try:
        line = request.readline(_CHUNK)
        files = TypeAdapter(list[NonNegativeInt | tuple[NonNegativeInt, str]]).validate_json(line)
        sizes = [file if isinstance(file, int) else file[0] for file in files]
        names = ["" if isinstance(file, int) else file[1] for file in files]
        chunks = iter(lambda: request.read(_CHUNK), b"")
        job, places = start_image_import(
            draft, chunks, sizes, names=names, by=me, same_patient="same_patient" in request.GET
        )
    except ValidationError:
        return JsonResponse(
            {"error": "The upload was not understood. Reload the page, and try again."}, status=400
        )
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=400)
    return JsonResponse({"job": reverse("api-job", args=[me.project.slug, job.pk]), "places": places})


@for_roles(*MANAGERS)
def viewer(request: HttpRequest, me: Member, draft_id: int) -> HttpResponse:
    units = open_draft(me, draft_id).record.evidence
    context = {"project": me.project, "units": units, "titles": unit_titles(units), "curating": True}
    return HttpResponse(render_fragment("review/_viewer.jinja", context))
