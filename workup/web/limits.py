"""Refusing a request that is too large, before any of its body is read."""

from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat
from django.urls import is_valid_path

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
        stated = str(request.META.get("CONTENT_LENGTH") or 0)
        length, limit = int(stated[:30]) if stated.isdecimal() else 0, settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if length > limit and not _takes_files(request):
            return _too_large(request, limit, "Send less at a time.")
        if length > settings.WORKUP_MAX_UPLOAD_BYTES + _ALLOWANCE:
            return _too_large(request, settings.WORKUP_MAX_UPLOAD_BYTES, "Import it by command instead.")
        return self.get_response(request)


def _takes_files(request: HttpRequest) -> bool:
    """Only routes behind a login. The sign-in form and the 404 page would store a stranger's upload."""
    is_guarded = request.path_info.startswith(("/p/", "/api/")) and is_valid_path(request.path_info)
    return request.content_type in _WITH_FILES and bool(is_guarded)


def _too_large(request: HttpRequest, limit: int, remedy: str) -> HttpResponse:
    message = f"The request is larger than {filesizeformat(limit)}. {remedy}"
    return refusal(request, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
