"""The page that stands in for anything that would unblind someone."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


class StillBlindMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        # Imported late, since it brings all of reviewing, and middleware is loaded at start.
        from adjudication.review.blinding.visibility import StillBlindError

        if not isinstance(error, StillBlindError):
            return None
        return render(request, "review/still_blind.html", {"error": error}, status=403)
