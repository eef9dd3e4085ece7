"""Sending a disputed case back, excluding it, or flagging the instructions."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from adjudication.review import queue
from adjudication.review.answers.dispute_actions import Action, act_on_dispute
from projects.access import for_roles
from projects.models import Member, Role
from projects.versions import StaleError
from scoring.errors import InputError


class Chosen(BaseModel):
    action: Action
    reason: str
    seen: str | None = None
    question: int | None = Field(default=None, ge=0, lt=2**63)


@for_roles(Role.ADJUDICATOR)
@require_POST
def act(request: HttpRequest, me: Member, read_id: UUID) -> JsonResponse:
    read = get_object_or_404(me.reads, pk=read_id)
    try:
        chosen = Chosen.model_validate_json(request.body)
        act_on_dispute(read, chosen.action, chosen.reason, chosen.question, seen=chosen.seen)
    except ValidationError:
        return JsonResponse({"error": "Choose what to do, and give a reason."}, status=400)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=409 if isinstance(error, StaleError) else 400)
    if chosen.action == Action.UNCLEAR:
        return JsonResponse({})
    outcome = "is excluded" if chosen.action == Action.EXCLUDE else "went back to its curator"
    messages.success(request, f"Case {read.case} {outcome}.")
    slug, following = me.project.slug, queue.next_read(me, Role.ADJUDICATOR, unasked=True)
    address = reverse("read", args=[slug, following.pk]) if following else reverse("project", args=[slug])
    return JsonResponse({"next": address})


routes = [path("reads/<uuid:read_id>/act/", act, name="act-on-dispute")]
