"""The routes that serve pixels. They go by hash, because a file's name can give the diagnosis away."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar
from uuid import uuid4

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.cache import get_conditional_response

from adjudication.review.blinding.pictures import may_see_picture, pictures_allowed
from cases.formats.found_pictures import case_folder
from cases.models import Image, Stack
from cases.removed_images import each_shown_as, shown_as
from cases.shown_pictures import make_thumbnail, open_shown
from cases.stack_upgrade import learn_axes, upgrade_stacks
from cases.stacks import case_holding, dicom_files, packed_frame
from cases.text_search.places import HASH
from cases.text_search.withholding import (
    WithheldReason,
    notice_frame,
    notice_png,
    require_clear,
    why_withheld,
    within_a_request,
)
from projects.access import for_roles
from projects.membership import MANAGERS, PEOPLE
from projects.models import Member
from projects.prepared import Row, prepared
from projects.versions import version_of
from projects.zip_stream import zipped
from scoring.errors import InputError

Response = TypeVar("Response", bound=HttpResponseBase)
# As many as static/js/pictures.js asks for.
_MOST_AT_ONCE = 12


def _served(request: HttpRequest, me: Member, sha256: str) -> str | None:
    """The hash of what this person gets at that address. A refusal looks like absence."""
    if not may_see_picture(me, sha256):
        raise Http404
    # The purge page shows the lead what is to be deleted.
    if me.leads and "original" in request.GET:
        return sha256
    return shown_as(me.project, sha256)


def _stored(rows: Callable[[int, list[str]], list[Row]], me: Member, served: str | None) -> Row:
    if not (found := rows(me.project_id, [served]) if served else []):
        raise Http404
    return found[0]


@prepared
def _images(project_id: int, hashes: list[str]) -> QuerySet[Image]:
    return Image.objects.filter(project=project_id, sha256__in=hashes)


@prepared
def _stacks(project_id: int, hashes: list[str]) -> QuerySet[Stack]:
    return Stack.objects.filter(project=project_id, sha256__in=hashes)


@prepared
def _bare_stacks(project_id: int, hashes: list[str]) -> QuerySet[Stack]:
    return Stack.objects.filter(project=project_id, sha256__in=hashes).defer("data")


def _withheld(me: Member, hashes: list[str]) -> dict[str, WithheldReason]:
    return {} if me.manages else why_withheld(me.project, hashes)


def _revalidated(
    request: HttpRequest, version: str, respond: Callable[[], Response]
) -> Response | HttpResponse:
    """A browser must ask before it reuses its copy, which a blackout, a finding or a lost role outdates."""
    response = get_conditional_response(request, etag=f'"{version}"') or respond()
    response["ETag"], response["Cache-Control"] = f'"{version}"', "private, no-cache"
    return response


def _pixels(
    request: HttpRequest, me: Member, sha256: str, respond: Callable[[WithheldReason | None], HttpResponse]
) -> HttpResponse:
    """``respond`` is told why to give a notice in place of the pixels, if it must."""
    withheld = _withheld(me, [sha256]).get(sha256)
    # Not the hash itself, which a doctor is never told.
    return _revalidated(request, version_of(me.pk, sha256, withheld), lambda: respond(withheld))


@for_roles(*PEOPLE)
def image(request: HttpRequest, me: Member, sha256: str) -> HttpResponse:
    return image_response(request, me, _served(request, me, sha256))


def image_response(request: HttpRequest, me: Member, served: str | None) -> HttpResponse:
    found = _stored(_images, me, served)
    return _pixels(request, me, found.sha256, lambda withheld: HttpResponse(*_contents(found, withheld)))


def _contents(found: Image, withheld: WithheldReason | None) -> tuple[bytes, str]:
    """With their media type."""
    if withheld:
        return notice_png(withheld), "image/png"
    with open_shown(found) as file:
        return file.read(), found.media_type


@for_roles(*PEOPLE)
def images(request: HttpRequest, me: Member) -> StreamingHttpResponse | HttpResponse:
    """What `image` gives for each of several hashes, as the files of a form. One that it refuses is left out.

    A request costs far more than a picture does, and a read has many.
    """
    asked = list(dict.fromkeys(HASH.findall(request.GET.get("of", ""))))[:_MOST_AT_ONCE]
    served = each_shown_as(me.project, pictures_allowed(me, asked))
    stored = {each.sha256: each for each in _images(me.project_id, [*filter(None, served.values())])}
    withheld = _withheld(me, list(stored))
    parts = [
        (name, sha256, withheld.get(sha256)) for name, sha256 in served.items() if sha256 and sha256 in stored
    ]
    boundary = uuid4().hex

    def form() -> Iterator[bytes]:
        for name, sha256, reason in parts:
            with suppress(FileNotFoundError):
                data, media_type = _contents(stored[sha256], reason)
                disposition = f'Content-Disposition: form-data; name="{name}"; filename="{name}"'
                head = f"--{boundary}\r\n{disposition}\r\nContent-Type: {media_type}\r\n\r\n"
                yield b"".join([head.encode(), data, b"\r\n"])
        yield f"--{boundary}--\r\n".encode()

    media_type = f"multipart/form-data; boundary={boundary}"
    return _revalidated(
        request, version_of(me.pk, parts), lambda: StreamingHttpResponse(form(), content_type=media_type)
    )


@for_roles(*PEOPLE)
def thumbnail(request: HttpRequest, me: Member, sha256: str) -> HttpResponse:
    """Made on request and kept by the browser alone, so that the server holds each picture in one place."""
    found = _stored(_images, me, _served(request, me, sha256))

    def respond(withheld: WithheldReason | None) -> HttpResponse:
        with io.BytesIO(notice_png(withheld)) if withheld else open_shown(found) as file:
            return HttpResponse(make_thumbnail(file), content_type="image/jpeg")

    return _pixels(request, me, found.sha256, respond)


@for_roles(*PEOPLE)
def stack(request: HttpRequest, me: Member, sha256: str) -> JsonResponse:
    """Only geometry, which a blackout leaves as it is. A read that was fetched ahead needs it offline."""
    found = _stored(_stacks, me, _served(request, me, sha256))
    if found.outdated == Stack.Outdated.UNCHECKED and not found.manifest.across:
        learn_axes(found)
    return JsonResponse(found.shown_data, headers={"Cache-Control": "private, max-age=86400"})


@for_roles(*PEOPLE)
def frame(request: HttpRequest, me: Member, sha256: str, frame: int) -> HttpResponse:
    """The stored values, which the browser unpacks by itself."""
    found = _stored(_bare_stacks, me, _served(request, me, sha256))

    def respond(withheld: WithheldReason | None) -> HttpResponse:
        try:
            packed = notice_frame(found.manifest, frame, withheld) if withheld else packed_frame(found, frame)
        except (FileNotFoundError, IndexError):
            raise Http404 from None
        headers = {"Content-Encoding": "gzip"}
        return HttpResponse(packed, content_type="application/octet-stream", headers=headers)

    return _pixels(request, me, found.sha256, respond)


@for_roles(*MANAGERS)
def dicom(request: HttpRequest, me: Member, sha256: str) -> StreamingHttpResponse | HttpResponse:
    upgrade_stacks(me.project, among=[sha256])
    found = _stored(_stacks, me, _served(request, me, sha256))
    try:
        require_clear(me.project, [found.sha256], within_a_request())
    except InputError as error:
        messages.error(request, str(error))
        return redirect("checks", me.project.slug)
    name = f"stack-{found.sha256[:12]}"
    case = case_holding(found)
    written = dicom_files(found, case and case_folder(case))
    files = ((f"{name}/{inner}", io.BytesIO(data)) for inner, data in written)
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return StreamingHttpResponse(
        zipped(files, me.project.created_at), content_type="application/zip", headers=headers
    )
