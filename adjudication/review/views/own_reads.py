"""A reader's own reads, and amending one."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from adjudication.review import amendments
from adjudication.review.blinding.identifiers import identifier_mask
from adjudication.review.blinding.pictures import unsearched_in
from adjudication.review.models import Amendment, Read
from adjudication.review.own_reads import own_answers, own_questions, reads_on_record
from adjudication.review.placing import HiddenBoxError
from adjudication.review.refreshing import refresh_stale
from adjudication.review.replies import Submission
from adjudication.review.views.awaiting_search import until_searched
from adjudication.review.views.room import go_to, with_submission
from projects.access import for_roles
from projects.models import Member, Role
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.wording import count_of

PAGE_SIZE = 100


def _submitted(me: Member, read_id: UUID) -> Read:
    reads = reads_on_record(me).select_related("case__current", "case__project", "revision")
    return get_object_or_404(reads, pk=read_id)


def _address(me: Member, read: Read) -> str:
    return reverse("own-read", args=[me.project.slug, read.pk])


@for_roles(Role.READER)
def own_reads(request: HttpRequest, me: Member) -> HttpResponse:
    reads = reads_on_record(me).select_related("revision", "case__current")
    page = Paginator(reads, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(read, identifier_mask(me, read.case)(read.revision.record.lead_in)) for read in page]
    return render(request, "review/own_reads.html", {"page": page, "rows": rows})


@for_roles(Role.READER)
def own_read(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    refresh_stale(me.project)
    read = _submitted(me, read_id)
    amendable = amendments.amendable_answers(read)
    context = {
        "read": read,
        "questions": [] if amendments.is_rereading(read) else own_questions(read),
        "refusal": amendments.why_not_amendable(read),
        "is_informed": amendments.is_informed(read),
        "has_unaided": own_answers(read).filter(proposal_hidden=True).exists(),
        "has_requests": any(read.kind(each.question.kind).told_by_later_turns for each in amendable.values()),
        "amendment": Amendment.objects.filter(read=read).first(),
        "amendable": list(amendable),
        "ruled": list(amendments.known_rulings(read)),
    }
    return render(request, "review/own_read.html", identifier_mask(me, read.case).over(context))


@for_roles(Role.READER)
def amendment_room(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    refresh_stale(me.project)
    read = _submitted(me, read_id)
    if request.method == "POST":
        try:
            amendments.begin(read, request.POST.get("reason", ""))
        except InputError as error:
            messages.error(request, str(error))
            return redirect(_address(me, read))
        return redirect(request.path)
    amendment = Amendment.objects.filter(read=read).first()
    is_open = bool(amendment) and not amendments.why_not_amendable(read)
    if waiting := until_searched(request, me.project, unsearched_in(read) if is_open else []):
        return waiting
    if not (amendment and is_open):
        return redirect(_address(me, read))
    amendment.read = read
    return render(request, "review/room.html", amendments.amendment_context(amendment))


@for_roles(Role.READER)
@require_POST
def save_draft(request: HttpRequest, me: Member, read_id: UUID) -> JsonResponse:
    read = _submitted(me, read_id)

    def save(submission: Submission) -> dict[str, Any]:
        return {"draft": amendments.save_draft(read, submission.replies)}

    return with_submission(request, save)


@for_roles(Role.READER)
@require_POST
def submit(request: HttpRequest, me: Member, read_id: UUID) -> JsonResponse:
    read = _submitted(me, read_id)

    def store(submission: Submission) -> dict[str, str]:
        try:
            changed = amendments.receive(read, submission)
        except HiddenBoxError as error:
            # The page loads again, with the new picture.
            messages.error(request, str(error))
            raise
        if changed:
            messages.success(request, f"Amended {count_of(changed, 'answer')} on case {read.case.blind_id}.")
        elif not submission.unattended:
            messages.info(request, "No answer differs from those on record.")
        return {"next": _address(me, read)}

    return with_submission(request, store)


@for_roles(Role.READER)
@require_POST
def leave(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    read = _submitted(me, read_id)
    room = reverse("amendment", args=[me.project.slug, read.pk])
    if "discard" in request.POST:
        try:
            seen = request.POST["discard"]
            amendments.discard(read, Submission.model_validate_json(seen) if seen else None)
        except (ValidationError, StaleError) as error:
            messages.error(request, str(error) if isinstance(error, StaleError) else "Try that again.")
            return go_to(request, room)
    return go_to(request, _address(me, read))
