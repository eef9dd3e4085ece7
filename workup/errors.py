"""Answers for requests that fail, as JSON for programs and as a page for people. They need no database."""

import sys
from http import HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.urls import is_valid_path, reverse
from django.views.defaults import page_not_found

from projects.faults import fault_behind
from workup.logs import request_id


def refusal(
    request: HttpRequest, status: HTTPStatus, message: str, template: str = "refusal.html"
) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    if request.content_type in ("application/json", "application/octet-stream"):
        return JsonResponse({"error": message}, status=status)
    return HttpResponse(render_to_string(template, {"title": "Refused", "message": message}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = (
        "The site does not answer to this name. Its operator sets the address in WORKUP_URL."
        if isinstance(exception, DisallowedHost)
        else "The request is malformed, or has more text, fields or files than the site takes."
    )
    return refusal(request, HTTPStatus.BAD_REQUEST, message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not request.path.startswith("/api/"):
        return page_not_found(request, exception)
    if not is_valid_path(f"{request.path_info}/"):
        message = f"There is no such route. Open {reverse('api-reference')} in a browser for the list."
        return refusal(request, HTTPStatus.NOT_FOUND, message)
    # Django's own redirect has no body, so curl would print nothing, and it would turn a POST into a GET.
    address, reads = request.get_full_path(force_append_slash=True), request.method in ("GET", "HEAD")
    status = HTTPStatus.MOVED_PERMANENTLY if reads else HTTPStatus.PERMANENT_REDIRECT
    response = refusal(request, status, f"This route ends in a slash: {address}")
    response["Location"] = address
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the error, whether a view or a middleware raised it."""
    error = sys.exception()
    if error and (fault := fault_behind(error)):
        return refusal(request, fault.status, fault.message, "500.html")
    message = f"The cause is in the server's log, under {request_id.get()}."
    return refusal(request, HTTPStatus.INTERNAL_SERVER_ERROR, message, "500.html")
