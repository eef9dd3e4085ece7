"""The queue of drafts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from cases import draft_queue
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member


@for_roles(*MANAGERS)
def next_draft(request: HttpRequest, me: Member) -> HttpResponse:
    if draft := draft_queue.take_next(me):
        return redirect("editor", me.project.slug, draft.pk)
    return redirect("cases", me.project.slug)
