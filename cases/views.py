from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from cases.thumbnails import make_thumbnail
from projects.access import for_roles
from projects.blobs import open_blob
from projects.membership import PEOPLE
from projects.models import Member

_KEEP = "private, max-age=86400, immutable"


@for_roles(*PEOPLE)
def image(request: HttpRequest, me: Member, sha256: str) -> FileResponse:
    """Addressed by hash, because a file's name can give the diagnosis away."""
    found = get_object_or_404(me.project.images, sha256=sha256)
    response = FileResponse(open_blob(found.sha256), content_type=found.media_type)
    response["Cache-Control"] = _KEEP
    return response


@for_roles(*PEOPLE)
def thumbnail(request: HttpRequest, me: Member, sha256: str) -> HttpResponse:
    """Made on request and kept by the browser alone, so that the server holds each picture in one place."""
    found = get_object_or_404(me.project.images, sha256=sha256)
    with open_blob(found.sha256) as file:
        return HttpResponse(make_thumbnail(file), content_type="image/jpeg", headers={"Cache-Control": _KEEP})
