"""The reading room, for reads and for disputes."""

from collections.abc import Callable
from typing import Any
from uuid import UUID, uuid4

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from adjudication.review import assignments, drafts, leases, queue, regrading, submitting
from adjudication.review.blinding.first_looks import (
    Impression,
    impression_due,
    unaided_due,
)
from adjudication.review.blinding.pictures import unsearched_in
from adjudication.review.blinding.visibility import record_points
from adjudication.review.concerns import raise_on_leaving
from adjudication.review.disputes import DisputeAction, act_on_dispute, page_version
from adjudication.review.drafts import ReadClosedError, reopen
from adjudication.review.models import Phase, Purpose, Read, find_read
from adjudication.review.placing import HiddenBoxError
from adjudication.review.quick_grading import is_quick, left_after
from adjudication.review.refreshing import refresh_cases, refresh_stale_among
from adjudication.review.replies import Submission
from adjudication.review.room import blind_page, room_context, unaided_page
from adjudication.review.training import unread_instructions
from adjudication.review.unaided import lock_answers, lock_requests, locked_words
from adjudication.review.views.awaiting_search import is_poll, until_searched
from cases.models import Case
from cases.text_search.searching import is_searching
from cases.text_search.withholding import WAITS
from projects.access import for_roles
from projects.models import Member, Role
from projects.protocols import remembering_protocols
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.wording import count_of

PHYSICIANS = (Role.READER, Role.ADJUDICATOR)
# Where the session keeps the phase that a reader asked to have first.
_FIRST = "first-phase:{}"
_LOCKED_ELSEWHERE = "You answered that request differently in another tab, and that stands. Amend it later."


def _own_read(me: Member, read_id: UUID) -> Read:
    if not (read := find_read(me, read_id)):
        raise Http404
    if read.role not in me.roles:
        raise PermissionDenied(f"You no longer have the role of {read.role}.")
    return read


def _address(me: Member, read: Read | None) -> str:
    return (
        reverse("read", args=[me.project.slug, read.pk])
        if read
        else reverse("project", args=[me.project.slug])
    )


def _first_phase(request: HttpRequest, me: Member) -> Phase:
    return Phase(request.session.get(_FIRST.format(me.pk), Phase.CASE))


def _following(request: HttpRequest, me: Member, role: str, unless: Case | None = None) -> Read | None:
    """The read that follows by itself."""
    return queue.next_read(me, role, unless=unless, unasked=True, first=_first_phase(request, me))


def _onward(request: HttpRequest, me: Member, role: str, unless: Case | None = None) -> str:
    return _address(me, _following(request, me, role, unless))


@for_roles(Role.READER)
@require_POST
def start_reading(request: HttpRequest, me: Member) -> HttpResponse:
    first = Phase.TRAJECTORY if "grading" in request.POST else Phase.CASE
    if first != _first_phase(request, me):
        request.session[_FIRST.format(me.pk)] = first.value
        leases.release_ahead(me)
    opened = queue.open_read(me, Role.READER)
    if first == Phase.TRAJECTORY and opened and opened.phase != first:
        leases.set_aside(opened)
    return redirect(_address(me, queue.next_read(me, Role.READER, first=first)))


@for_roles(Role.ADJUDICATOR)
@require_POST
def start_ruling(request: HttpRequest, me: Member) -> HttpResponse:
    return redirect(_address(me, queue.next_read(me, Role.ADJUDICATOR)))


@for_roles(*PHYSICIANS)
@remembering_protocols()
def room(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    read = _own_read(me, read_id)
    refresh_stale_among(me.project, [read.case_id])
    if read.state == Read.State.AHEAD:
        queue.take_up_if_wanted(read)
    if read.state == Read.State.SET_ASIDE and "resume" in request.GET:
        reopen(read)
    if waiting := _until_searched(request, me, read):
        return waiting
    if read.state == Read.State.AHEAD:
        return redirect(_onward(request, me, read.role))
    if read.state != Read.State.DRAFT:
        messages.info(
            request, "That read is submitted." if read.submitted_at else "That read went back to the queue."
        )
        is_wanted = read.submitted_at and "resume" in request.GET
        return redirect(_address_on_record(me, read) if is_wanted else _address(me, None))
    if not leases.is_still_valid(read):
        if leases.is_withheld(read):
            # Whatever the queue has stored, it must not hand the case straight back.
            refresh_cases(me.project, [read.case_id])
            messages.info(request, leases.WITHHELD if read.draft else WAITS)
        elif leases.has_ended_dispute(read):
            kept = " Your draft is kept wherever it still applies." if read.draft else ""
            messages.info(request, f"A dispute on case {read.case.blind_id} has ended meanwhile.{kept}")
        elif read.draft:
            messages.info(
                request, "That case has changed meanwhile. Your draft is kept wherever it still applies."
            )
        return redirect(_onward(request, me, read.role))
    return _page(request, me, read)


def _until_searched(request: HttpRequest, me: Member, read: Read) -> HttpResponse | None:
    pending = unsearched_in(read) if read.state == Read.State.DRAFT else []
    if pending and not leases.is_still_valid(read):
        pending = []
    if pending and not is_poll(request):
        # The worker takes the latest lease first.
        leases.renew(read)
    return until_searched(request, me.project, pending, read)


def _address_on_record(me: Member, read: Read) -> str:
    """Where a submitted read can be seen."""
    if read.role == Role.READER:
        return reverse("own-read", args=[me.project.slug, read.pk])
    # The case's page shows every answer, which would take a reader off what is left of it.
    return _address(me, None) if me.is_reader else reverse("case", args=[me.project.slug, read.case_id])


@for_roles(*PHYSICIANS)
@require_POST
@remembering_protocols()
def ahead(request: HttpRequest, me: Member, read_id: UUID) -> JsonResponse:
    """The page of the read that follows this one, just as `room` would give it."""
    was_searching = is_searching(me.project)
    read = queue.hold_next(_own_read(me, read_id), _first_phase(request, me))
    # It stays held, so the worker searches it next. A search may also have ended since the queue chose it.
    if not read or unsearched_in(read) or (was_searching and leases.is_withheld(read)):
        return JsonResponse({})
    about = {"url": _address(me, read)} | ({"version": page_version(read)} if read.is_ruling else {})
    return JsonResponse(about | {"html": _page(request, me, read).content.decode()})


def _wants_page(request: HttpRequest) -> bool:
    """A script that has no page to go on to asks for it with its answers, which saves a round trip."""
    return "X-With-Page" in request.headers


def _carried(request: HttpRequest, me: Member, read: Read) -> dict[str, str]:
    """The page of an open, valid read. The script fetches one that must wait from `room`.

    A dispute that the script holds, and that has not changed, is only named by its version.
    """
    if unsearched_in(read):
        return {}
    held = request.headers.get("X-Held-Page")
    if held and held == page_version(read) and not unread_instructions(me):
        return {"version": held}
    return {"html": _page(request, me, read).content.decode()}


def _page(request: HttpRequest, me: Member, read: Read) -> HttpResponse:
    if unread := unread_instructions(me):
        return render(request, "review/instructions.html", {"read": read, "unread": unread})
    if unaided := unaided_due(read):
        return render(request, *unaided_page(read, unaided))
    if question := impression_due(read):
        return render(request, *blind_page(read, question))
    context = room_context(read)
    if any(step.point for step in context["steps"]):
        record_points(me, read.case_id)
    context["submission_key"] = uuid4().hex
    if is_quick(read):
        return render(request, "review/quick.html", context | {"left": left_after(read)})
    return render(request, "review/room.html", context | {"locked": locked_words(read)})


@for_roles(Role.READER)
@require_POST
@remembering_protocols()
def first_impression(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    read = _own_read(me, read_id)
    is_json = request.content_type == "application/json"
    try:
        given = Impression.read_from(request.body if is_json else request.POST.dict())
        if "unaided" in given.fields:
            lock_answers(read, given.fields, active_seconds=given.active_seconds)
        else:
            submitting.give_impression(
                read,
                given.answer_in(read),
                basis=given.basis,
                active_seconds=given.active_seconds,
                subject=given.subject,
            )
    except InputError as error:
        if is_json:
            return _refusal(error)
        messages.error(request, str(error))
    if not is_json:
        return redirect(_address(me, read))
    if "unaided" in given.fields and not given.unattended:
        refresh_stale_among(me.project, [read.case_id])
        # The answers may have ended the read, or settled a diagnosis on which the rest of it rests.
        if read.state == Read.State.SUBMITTED or not leases.is_still_valid(read):
            return JsonResponse({"next": _onward(request, me, read.role)})
    if _wants_page(request) and read.state == Read.State.DRAFT:
        refresh_stale_among(me.project, [read.case_id])
        if leases.is_still_valid(read):
            return JsonResponse(_carried(request, me, read))
    return JsonResponse({})


def _refusal(error: InputError) -> JsonResponse:
    is_stale = isinstance(error, StaleError)
    status = 409 if is_stale or isinstance(error, ReadClosedError) else 400
    redraw = {"redraw": error.question_id} if isinstance(error, HiddenBoxError) else {}
    return JsonResponse({"error": str(error), "stale": is_stale, **redraw}, status=status)


def with_submission(request: HttpRequest, act: Callable[[Submission], dict[str, Any]]) -> JsonResponse:
    try:
        return JsonResponse(act(Submission.model_validate_json(request.body)))
    except ValidationError:
        return JsonResponse({"error": "The answers could not be read. Is a note very long?"}, status=400)
    except InputError as error:
        return _refusal(error)


@for_roles(*PHYSICIANS)
@require_POST
def save_draft(request: HttpRequest, me: Member, read_id: UUID) -> JsonResponse:
    read = _own_read(me, read_id)

    def save(submission: Submission) -> dict[str, Any]:
        return {"draft": drafts.save_draft(read, submission.replies, submission.active_seconds)}

    return with_submission(request, save)


@for_roles(*PHYSICIANS)
@require_POST
@remembering_protocols()
def submit(request: HttpRequest, me: Member, read_id: UUID) -> JsonResponse:
    read = _own_read(me, read_id)

    def store(submission: Submission) -> dict[str, str]:
        if submission.locks:
            return _lock_and_go_on(request, me, read, submission)
        if left_out := submitting.receive(read, submission):
            messages.warning(
                request, f"Submitted without {count_of(left_out, 'mark')} that could not be kept."
            )
        if submission.unattended:
            return {}
        if read.purpose == Purpose.TRAINING:
            return {"next": reverse("feedback", args=[me.project.slug, read.pk])}
        # What an adjudicator passed over would otherwise come straight back.
        passed_over = read.is_ruling and read.questions.exclude(rulings__read=read).exists()
        following = _following(request, me, read.role, read.case if passed_over else None)
        answer = {"next": _address(me, following)}
        if following and _wants_page(request) and not leases.is_withheld(following):
            answer |= _carried(request, me, following)
        return answer

    return with_submission(request, store)


def _lock_and_go_on(request: HttpRequest, me: Member, read: Read, submission: Submission) -> dict[str, str]:
    if not lock_requests(read, submission):
        messages.warning(request, _LOCKED_ELSEWHERE)
    if submission.unattended:
        return {}
    # The read's own address says what became of it, if it cannot go on.
    goes_on = _wants_page(request) and read.state == Read.State.DRAFT and leases.is_still_valid(read)
    return {"next": _address(me, read)} | (_carried(request, me, read) if goes_on else {})


@for_roles(*PHYSICIANS)
@require_POST
def regrade(request: HttpRequest, me: Member, read_id: UUID) -> JsonResponse:
    read = _own_read(me, read_id)

    def store(submission: Submission) -> dict[str, str]:
        regrading.regrade(read, submission)
        return {}

    return with_submission(request, store)


def go_to(request: HttpRequest, address: str) -> HttpResponse:
    """A script takes any redirect to mean that it is signed out, so it is just told the address."""
    return JsonResponse({"next": address}) if "X-Wants-Address" in request.headers else redirect(address)


@for_roles(*PHYSICIANS)
@require_POST
def leave(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    read = _own_read(me, read_id)
    raise_on_leaving(read)
    if "skip" in request.POST:
        leases.set_aside(read)
        return go_to(request, _onward(request, me, read.role, read.case))
    leases.pause(read)
    return go_to(request, _address(me, None))


@for_roles(*PHYSICIANS)
@require_POST
def recuse_myself(request: HttpRequest, me: Member, read_id: UUID) -> HttpResponse:
    read = get_object_or_404(me.reads.filter(role__in=me.roles), pk=read_id)
    raise_on_leaving(read)
    try:
        assignments.recuse(me, [read.case_id], request.POST.get("reason", ""), by=me)
    except InputError as error:
        messages.error(request, str(error))
        return go_to(request, _address(me, read))
    messages.success(request, f"You are recused from case {read.case.blind_id}.")
    return go_to(request, _address(me, queue.next_read(me, read.role, unasked=True)))


class _ChosenAction(BaseModel):
    action: DisputeAction
    reason: str
    seen: str | None = None
    question: int | None = Field(default=None, ge=0, lt=2**63)


@for_roles(Role.ADJUDICATOR)
@require_POST
def act_in_dispute(request: HttpRequest, me: Member, read_id: UUID) -> JsonResponse:
    read = get_object_or_404(me.reads, pk=read_id)
    try:
        chosen = _ChosenAction.model_validate_json(request.body)
        act_on_dispute(read, chosen.action, chosen.reason, chosen.question, seen=chosen.seen)
    except ValidationError:
        return JsonResponse({"error": "Choose what to do, and give a reason."}, status=400)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=409 if isinstance(error, StaleError) else 400)
    if chosen.action == DisputeAction.UNCLEAR:
        return JsonResponse({})
    outcome = "is excluded" if chosen.action == DisputeAction.EXCLUDE else "went back to its curator"
    messages.success(request, f"Case {read.case.blind_id} {outcome}.")
    slug, following = me.project.slug, queue.next_read(me, Role.ADJUDICATOR, unasked=True)
    address = reverse("read", args=[slug, following.pk]) if following else reverse("project", args=[slug])
    return JsonResponse({"next": address})
