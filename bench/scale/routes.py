"""Times each route of the URL configuration, from the request to the last byte, without a network."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.contrib import messages
from django.db import transaction
from django.test.client import MULTIPART_CONTENT
from django.urls import URLResolver, get_resolver, reverse

from bench.scale.costs import Cost, Growth, RefusedError, Timing, cost_of
from bench.scale.rows import NOT_TIMED, ROWS, Row
from bench.scale.scene import JSON, Scene


class _Route(NamedTuple):
    parameters: tuple[str, ...]
    # Only a view of the API says so.
    has_get: bool


def routes(resolver: URLResolver | None = None, inherited: tuple[str, ...] = ()) -> dict[str, _Route]:
    found: dict[str, _Route] = {}
    for entry in (resolver or get_resolver()).url_patterns:
        parameters = (*inherited, *entry.pattern.converters)
        if isinstance(entry, URLResolver):
            found |= routes(entry, parameters)
        else:
            view = getattr(entry.callback, "cls", None)
            found[str(entry.name)] = _Route(parameters, hasattr(view, "get"))
    return found


def every_row() -> list[Row]:
    known = routes()
    covered = {row.route for row in ROWS if row.method == "GET" or not known[row.route].has_get}
    return [*(Row(name) for name in known if name not in covered | NOT_TIMED.keys()), *ROWS]


def time_route(title: str) -> Timing:
    row = next(row for row in every_row() if row.title == title)
    with _undone():
        request = Request(row, Scene(row.who))
        first, later = request.cost(), [request.cost()]
        while _wants_another(later):
            later.append(request.cost())
        changed = None
        if row.growth == Growth.SUMMARY:
            colleague = Scene("colleague")
            colleague.submit(colleague.grading_read)
            changed = request.cost()
    return Timing(row.growth, first, min(later, key=lambda each: each.seconds), changed)


def _wants_another(costs: list[Cost]) -> bool:
    """The least counts, since a pause of Python's garbage collector can fall on any one call."""
    return len(costs) < 5 and sum(each.seconds for each in costs) < (0.5 if len(costs) == 1 else 0.05)


class Request:
    def __init__(self, row: Row, scene: Scene) -> None:
        values = {
            name: row.given[name](scene) if name in row.given else getattr(scene, name)
            for name in routes()[row.route].parameters
        }
        self._row, self._address = row, f"{reverse(row.route, kwargs=values)}?{row.query}"
        is_api = self._address.startswith("/api/v1/")
        self._client = scene.program if is_api else scene.browser
        self._data: Any = row.data(scene) if callable(row.data) else row.data
        is_json = is_api if row.is_json is None else row.is_json
        self._type = JSON if is_json or isinstance(self._data, bytes) else MULTIPART_CONTENT

    def cost(self) -> Cost:
        """What a GET stores is kept, since it is why a later one is quicker."""
        if self._row.method == "GET":
            return cost_of(lambda: self._check(self._client.get(self._address)))
        for value in self._data.values() if isinstance(self._data, dict) else ():
            if hasattr(value, "seek"):
                value.seek(0)
        send = getattr(self._client, self._row.method.lower())
        with _undone():
            return cost_of(lambda: self._check(send(self._address, self._data, self._type)))

    def _check(self, response: Any) -> None:
        for _ in response.streaming_content if response.streaming else ():
            pass
        errors = [
            each.message
            for each in messages.get_messages(response.wsgi_request)
            if each.level >= messages.ERROR
        ]
        is_fetched = self._row.method == "GET"
        expected = [self._row.status or 200] if is_fetched else range(200, 400)
        if errors or response.status_code not in expected:
            said = errors or response.get("Location") or response.text[:200]
            raise RefusedError(f"It answered {response.status_code}: {said}")


@contextmanager
def _undone() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
