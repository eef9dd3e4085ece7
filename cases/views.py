import io

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404

from cases.stacks import dicom_files, packed_frame
from cases.thumbnails import make_thumbnail
from projects.access import for_roles
from projects.blobs import open_blob
from projects.membership import MANAGERS, PEOPLE
from projects.models import Member
from projects.zip_stream import zipped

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


@for_roles(*PEOPLE)
def stack(request: HttpRequest, me: Member, sha256: str) -> JsonResponse:
    return JsonResponse(
        get_object_or_404(me.project.stacks, sha256=sha256).data, headers={"Cache-Control": _KEEP}
    )


@for_roles(*PEOPLE)
def frame(request: HttpRequest, me: Member, sha256: str, frame: int) -> HttpResponse:
    """The stored values, which the browser unpacks by itself."""
    found = get_object_or_404(me.project.stacks.defer("data"), sha256=sha256)
    try:
        packed = packed_frame(found, frame)
    except FileNotFoundError:
        raise Http404 from None
    headers = {"Cache-Control": _KEEP, "Content-Encoding": "gzip"}
    return HttpResponse(packed, content_type="application/octet-stream", headers=headers)


@for_roles(*MANAGERS)
def dicom(request: HttpRequest, me: Member, sha256: str) -> StreamingHttpResponse:
    found, name = get_object_or_404(me.project.stacks, sha256=sha256), f"stack-{sha256[:12]}"
    files = ((f"{name}/{path}", io.BytesIO(data)) for path, data in dicom_files(found))
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return StreamingHttpResponse(
        zipped(files, me.project.created_at), content_type="application/zip", headers=headers
    )
