"""Limits on what the API takes, and how often."""

import io
import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import IO, Any, ClassVar

from django.conf import settings
from rest_framework.exceptions import ParseError
from rest_framework.parsers import FormParser, JSONParser
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

DEEPEST = 32


class BoundedJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        too_deep = ParseError(f"The JSON is nested more than {DEEPEST} deep.")
        try:
            document = super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise too_deep from None
        level: list[Any] = [document]
        for _ in range(DEEPEST + 1):
            if any(isinstance(each, str) and not _is_storable(each) for each in level):
                raise ParseError("The JSON holds a null character, or half of a surrogate pair.")
            if not (level := [inner for each in level for inner in _parts_of(each)]):
                return document
        raise too_deep


class FormOrJSONParser(FormParser):
    """`curl -d` and urllib call any body a form, unless they are told otherwise."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        body = stream.read()
        parser = BoundedJSONParser() if body.lstrip().startswith(b"{") else FormParser()
        return parser.parse(io.BytesIO(body), media_type, parser_context)


def _parts_of(value: object) -> list[object]:
    return [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []


def _is_storable(text: str) -> bool:
    return "\0" not in text and text.encode(errors="ignore").decode() == text


class RequestsPerMinute(BaseThrottle):
    """For each account, in each web process. A shared count would cost every request a write."""

    _counts: ClassVar[dict[int, Counter[object]]] = {}
    _lock = threading.Lock()

    def allow_request(self, request: Request, view: object) -> bool:
        minute = int(time.time() // 60)
        with self._lock:
            if minute not in self._counts:
                self._counts.clear()
            counts = self._counts.setdefault(minute, Counter())
            account = request.user.get_username()
            counts[account] += 1
            return bool(counts[account] <= settings.WORKUP_API_REQUESTS_PER_MINUTE)

    def wait(self) -> float:
        return 60 - time.time() % 60
