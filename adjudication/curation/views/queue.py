"""The queue of drafts. Its screen is another layout of the editor, and saves through the same view."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from adjudication.curation import reviewing
from adjudication.curation.editor import EditorPage
from adjudication.curation.views.editor import editor_context, open_draft
from cases import draft_queue, drafts
from cases.imaging import sources
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError


def _place(request: HttpRequest, name: str) -> int:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 19 else 0


@for_roles(*MANAGERS)
@require_safe
def next_draft(request: HttpRequest, me: Member) -> HttpResponse:
    # Whoever sees a draft cannot read its case, so a reader is told before the first.
    must_be_told = me.is_reader and not request.GET
    after, before = _place(request, "after"), _place(request, "before")
    if not must_be_told and (draft := draft_queue.take_next(me, after=after, before=before)):
        return redirect("review-draft", me.project.slug, draft.pk)
    context = {"left": draft_queue.waiting(me.project).count(), "must_be_told": must_be_told}
    return render(request, "curation/queue.html", context)


@for_roles(*MANAGERS)
@require_safe
def review(request: HttpRequest, me: Member, draft_id: int) -> HttpResponse:
    if not me.project.drafts.filter(pk=draft_id).exists():
        return render(request, "curation/draft_gone.html", {"draft_id": draft_id}, status=404)
    draft = open_draft(me, draft_id)
    form = draft.record.benchmark.pages.case_form
    if draft.case or not (form and form.review_template):
        return redirect("editor", me.project.slug, draft.pk)
    context = {
        "shown": EditorPage.of(draft).sealed(me.project),
        "limits": sources,
        "left": draft_queue.waiting(me.project).count(),
        "is_taken": not draft_queue.reserve(draft, me),
    }
    return render(request, "curation/review.html", editor_context(me, draft, is_review=True) | context)


@for_roles(*MANAGERS)
@require_POST
def finish(request: HttpRequest, me: Member, draft_id: int) -> JsonResponse:
    """Accepts or discards the draft as the page shows it. Sent twice, it only leads on again."""
    onward = JsonResponse({"next": f"{reverse('draft-queue', args=[me.project.slug])}?after={draft_id}"})
    try:
        page = EditorPage.unsealed(request.POST.get("shown", ""), me.project, sent_to=draft_id)
        if not (draft := me.project.drafts.filter(pk=draft_id).first()):
            raise drafts.GoneError
        seen = page.version if page.draft == draft_id else 0
        if "discard" in request.POST:
            drafts.discard(draft, by=me, seen=seen)
            messages.success(request, f"The draft of case {draft} is discarded.")
        else:
            messages.success(
                request, f"Case {reviewing.accept(draft, by=me, seen=seen)} is open for reading."
            )
    except drafts.GoneError:
        messages.info(request, "That draft had been accepted or discarded already.")
    except reviewing.UnfinishedError as error:
        return JsonResponse({"missing": [each._asdict() for each in error.missing]})
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=400)
    return onward
