"""The editor's box for trying a request on a draft."""

from django.http import HttpRequest, JsonResponse
from django.template.loader import render_to_string
from django.urls import path
from django.views.decorators.http import require_POST

from adjudication.curation.editor.choosing import form_for
from adjudication.curation.views.editing import open_draft
from cases.agent_view import inventory
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from scoring.matching.matcher import match


@for_roles(*MANAGERS)
@require_POST
def try_request(request: HttpRequest, me: Member, draft_id: int) -> JsonResponse:
    record = open_draft(me, draft_id).record
    if not form_for(None, "", record).has_requests:
        return JsonResponse({"error": "Only a workup has evidence that must be requested."}, status=400)
    found = match(request.POST.get("request", ""), inventory(record), ())
    context = {"keys": [record.keys[unit] for unit in found.acceptable], "reason": found.reason}
    return JsonResponse({"html": render_to_string("curation/_tried_request.html", context)})


routes = [path("drafts/<int:draft_id>/try-request/", try_request, name="try-request")]
