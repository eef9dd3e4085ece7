"""What every request passes through."""

import logging
import time
import uuid
from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.template.defaultfilters import filesizeformat
from django.urls import is_valid_path
from whitenoise.middleware import WhiteNoiseMiddleware  # type: ignore[import-untyped]

from workup.errors import refusal
from workup.logs import request_id

logger = logging.getLogger(__name__)

_TEXT = (".js", ".css", ".svg")

_WITH_FILES = ("multipart/form-data", "application/octet-stream")
# For a form's other fields, around a file of the largest size.
_ALLOWANCE = 2**20


class AccessLogMiddleware:
    """A line for each request. It has the route and not the address, which may hold a secret or a search."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        started, earlier = time.perf_counter(), request_id.set(uuid.uuid4().hex[:16])
        try:
            response = self.get_response(request)
            response["X-Request-Id"] = request_id.get()
            level = logging.ERROR if response.status_code >= 500 else logging.INFO
            if request.resolver_match and logger.isEnabledFor(level):
                member = getattr(request, "member", None)
                facts = {
                    "method": request.method,
                    "route": request.resolver_match.route,
                    "status": response.status_code,
                    "ms": round(1000 * (time.perf_counter() - started)),
                    **({"project": member.project_id, "member": member.number} if member else {}),
                }
                logger.log(level, "Request", extra={"facts": facts})
            return response
        finally:
            request_id.reset(earlier)


class ProxyMiddleware:
    """Knows that a request came over TLS, which ended at the proxy.

    Django's own setting needs the header, and would redirect for ever behind a proxy that sends none.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if settings.WORKUP_URL.startswith("https:") and request.headers.get("X-Forwarded-Proto") != "http":
            request.META["wsgi.url_scheme"] = "https"
        return self.get_response(request)


class _Gzip(GZipMiddleware):
    # The padding guards secrets, and these files hold none.
    max_random_bytes = 0


class StaticFilesMiddleware(WhiteNoiseMiddleware):  # type: ignore[misc]
    """Serves scripts and styles compressed, without a step that collects or compresses them beforehand."""

    def serve(self, static_file: object, request: HttpRequest) -> HttpResponseBase:
        # Compressing makes the tag a weak one, which WhiteNoise would not recognise.
        if tag := request.META.get("HTTP_IF_NONE_MATCH"):
            request.META["HTTP_IF_NONE_MATCH"] = tag.removeprefix("W/")
        response: HttpResponseBase = super().serve(static_file, request)
        if request.method == "GET" and response.status_code == 200 and request.path.endswith(_TEXT):
            return _Gzip(self.get_response).process_response(request, response)
        return response


class LimitsMiddleware:
    """Refuses a request that is too large, before any of its body is read."""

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
