"""A line for each request. It has the route and not the address, which may hold a secret or a search."""

import logging
import time
import uuid
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from workup.logs import request_id

logger = logging.getLogger(__name__)


class AccessLogMiddleware:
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
