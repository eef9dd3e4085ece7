"""Searching the PACS and choosing series. Both are POSTs, so that no address holds an accession number."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from adjudication.curation.views.editor import open_draft
from cases.pacs.pulling import chosen_from
from cases.pacs.server import pacs_for
from cases.pacs.studies import search
from cases.tasks import start_pull
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError


@for_roles(*MANAGERS)
def pacs(request: HttpRequest, me: Member, draft_id: int | None = None) -> HttpResponse:
    if draft_id is not None and not me.project.drafts.filter(pk=draft_id).exists():
        return render(request, "curation/draft_gone.html", {"draft_id": draft_id}, status=404)
    draft = None if draft_id is None else open_draft(me, draft_id)
    typed, ticked = request.POST.get("accessions", ""), request.POST.getlist("series")
    is_pull, same_patient = "pull" in request.POST, "same_patient" in request.POST
    context: dict[str, Any] = {"draft": draft, "typed": typed, "is_pull": is_pull, "ticked": ticked}
    try:
        pacs_for(me.project)
        if request.method == "POST":
            # Also before a pull, so that a wrong choice can be corrected where it was made.
            context["found"] = search(me.project, [typed], by=me)
            if is_pull:
                chosen_from(context["found"], ticked, draft, same_patient=same_patient)
                job = start_pull([typed], ticked, into=draft, by=me, same_patient=same_patient)
                return redirect("job", me.project.slug, job.pk)
    except InputError as error:
        context["error"] = str(error)
    return render(request, "curation/pacs.html", context)
