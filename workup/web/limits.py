"""Refusing a request that is too large, before any of its body is read."""

from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat

from workup.web.errors import refusal

_WITH_FILES = ("multipart/form-data", "application/octet-stream")
# For a form's other fields, around a file of the largest size.
_ALLOWANCE = 2**20


class LimitsMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # PostgreSQL cannot even compare a text that has one.
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return refusal(request, HTTPStatus.BAD_REQUEST, "The address holds a null character. Remove it.")
        length = str(request.META.get("CONTENT_LENGTH") or 0)
        # Only a project's routes take files. The sign-in form would store a stranger's.
        takes_files = request.content_type in _WITH_FILES and request.path.startswith(("/p/", "/api/"))
        limit = settings.WORKUP_MAX_UPLOAD_BYTES if takes_files else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if length.isdecimal() and int(length[:30]) > limit + takes_files * _ALLOWANCE:
            remedy = "Import it by command instead." if takes_files else "Send less at a time."
            message = f"The request is larger than {filesizeformat(limit)}. {remedy}"
            return refusal(request, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        return self.get_response(request)
