"""What a physician gets in place of a room whose images have not all been searched for text.

The room waits, and the queue does not, so the order of cases never depends on the worker's speed. An open
read is what tells the worker that someone waits.
"""

import threading
import time
from collections.abc import Collection
from typing import cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import resolve

from adjudication.review.models import Read
from cases.text_search.searching import pending_hashes
from projects.models import Project
from projects.workers import has_worker

# Enough for the worker to notice, start its reader of text and search a small case.
PATIENCE_SECONDS = 8.0
# A web process has eight threads, and other people need some.
_sleepers = threading.Semaphore(4)


def is_poll(request: HttpRequest) -> bool:
    return request.headers.get("HX-Trigger") == "awaited"


def until_searched(
    request: HttpRequest, project: Project, pending: Collection[str], read: Read | None = None
) -> HttpResponse | None:
    """None if the room can be shown. The page polls the room's own address, so call this before it acts.

    A ``read`` can be skipped.
    """
    if not pending:
        return HttpResponse(headers={"HX-Refresh": "true"}) if is_poll(request) else None
    context = {"pending": len(pending), "has_worker": has_worker(), "read": read}
    if is_poll(request):
        return render(request, "review/_awaited.html", context)
    # A script that gets no room loads the same address, and would wait twice.
    is_fetched = request.headers.get("Sec-Fetch-Dest") == "empty"
    if context["has_worker"] and not is_fetched:
        if not (pending := _left_after_waiting(project, pending)):
            # From the start, since the search may have found something.
            room = resolve(request.path_info)
            return cast(HttpResponse, room.func(request, **room.kwargs))
        context["pending"] = len(pending)
    return render(request, "review/awaiting_search.html", context)


def _left_after_waiting(project: Project, pending: Collection[str]) -> Collection[str]:
    if _sleepers.acquire(blocking=False):
        try:
            end = time.monotonic() + PATIENCE_SECONDS
            while pending and time.monotonic() < end:
                time.sleep(0.1)
                pending = pending_hashes(project, set(pending))
        finally:
            _sleepers.release()
    return pending
