"""The editor's image upload and viewer."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from adjudication.curation.views.editing import open_draft
from adjudication.review.panes import unit_titles
from cases.tasks import start_image_import
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError

_CHUNK = 2**20


@for_roles(*MANAGERS)
@require_POST
def upload(request: HttpRequest, me: Member, draft_id: int) -> JsonResponse:
    """The body is a line with the files' sizes, and then the files end to end.

    Unlike a form, that takes any number of files, and their names never leave the browser.
    """
    draft = open_draft(me, draft_id)
    try:
        sizes = TypeAdapter(list[NonNegativeInt]).validate_json(request.readline(_CHUNK))
        chunks = iter(lambda: request.read(_CHUNK), b"")
        job, places = start_image_import(
            draft, chunks, sizes, by=me, same_patient="same_patient" in request.GET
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
    return render(
        request, "review/_viewer.html", {"units": units, "titles": unit_titles(units), "curating": True}
    )


routes = [
    path("drafts/<int:draft_id>/images/", upload, name="upload-images"),
    path("drafts/<int:draft_id>/viewer/", viewer, name="draft-viewer"),
]
