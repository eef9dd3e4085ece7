from django.http import FileResponse, HttpRequest
from django.shortcuts import get_object_or_404

from projects.access import for_roles
from projects.blobs import open_blob
from projects.membership import PEOPLE
from projects.models import Member


@for_roles(*PEOPLE)
def image(request: HttpRequest, me: Member, sha256: str) -> FileResponse:
    """Addressed by hash, because a file's name can give the diagnosis away."""
    found = get_object_or_404(me.project.images, sha256=sha256)
    response = FileResponse(open_blob(found.sha256), content_type=found.media_type)
    response["Cache-Control"] = "private, max-age=86400, immutable"
    return response
