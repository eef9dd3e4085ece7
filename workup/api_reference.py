"""The API's reference page, made from its OpenAPI schema, and the example client."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import EndpointEnumerator, SchemaGenerator

from projects.access import full_address
from projects.models import Role

Schema = dict[str, Any]
_BASE = "/api/v1/projects/"


@dataclass(frozen=True)
class Field:
    # With the names of the objects that hold it, as in `observation.evidence[].text`.
    name: str
    kind: str
    is_required: bool
    description: str


@dataclass(frozen=True)
class Route:
    id: str
    method: str
    path: str
    roles: tuple[Role, ...]
    description: str
    query: list[Field]
    sent: list[Field]
    is_upload: bool
    statuses: list[str]
    returned: list[Field]


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    context = {
        "base": full_address(request, _BASE),
        "for_agents": [route for route in _routes() if Role.AGENT in route.roles],
        "for_people": [route for route in _routes() if Role.AGENT not in route.roles],
    }
    return render(request, "api_reference.html", context)


@require_safe
def example_client(request: HttpRequest) -> FileResponse:
    return FileResponse((settings.WORKUP_EXAMPLES / "agent.py").open("rb"), as_attachment=True)


@cache
def _routes() -> list[Route]:
    document = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    endpoints = EndpointEnumerator().get_api_endpoints()  # type: ignore[no-untyped-call]
    views = {path: view.cls for path, _, _, view in endpoints}
    paths = _inlined(document["paths"], document["components"]["schemas"])
    return [
        _route(method, path, operation, getattr(views[path], "roles", ()))
        for path, operations in paths.items()
        if path.startswith(_BASE)
        for method, operation in operations.items()
    ]


def _route(method: str, path: str, operation: Schema, roles: tuple[Role, ...]) -> Route:
    bodies = operation.get("requestBody", {}).get("content", {})
    answers = {status: answer for status, answer in operation["responses"].items() if status.startswith("2")}
    returned = next(iter(answers.values())).get("content", {}).get("application/json", {})
    return Route(
        id=operation["operationId"],
        method=method.upper(),
        path=path.removeprefix(_BASE),
        roles=roles,
        description=operation.get("description", ""),
        query=[
            Field(each["name"], _kind(each["schema"]), "required" in each, each.get("description", ""))
            for each in operation.get("parameters", ())
            if each["in"] == "query"
        ],
        sent=list(_fields(next(iter(bodies.values()))["schema"])) if bodies else [],
        is_upload=list(bodies) == ["multipart/form-data"],
        statuses=list(answers),
        returned=list(_fields(returned.get("schema", {}))),
    )


def _inlined(node: Any, schemas: Schema) -> Any:
    """With each reference replaced by what it names."""
    if isinstance(node, list):
        return [_inlined(each, schemas) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inlined(schemas[node["$ref"].rpartition("/")[2]], schemas)
    inner = {key: _inlined(value, schemas) for key, value in node.items()}
    return inner.pop("allOf", [{}])[0] | inner


def _fields(schema: Schema, holder: str = "") -> Iterator[Field]:
    if "items" in schema:
        yield from _fields(schema["items"], f"{holder}[]")
    for name, part in schema.get("properties", {}).items():
        path = f"{holder}.{name}" if holder else name
        # The schema describes a choice by listing its values again, a line each.
        lines = [line for line in part.get("description", "").splitlines() if not line.startswith("* `")]
        yield Field(path, _kind(part), name in schema.get("required", ()), " ".join(lines))
        yield from _fields(part, path)


def _kind(schema: Schema) -> str:
    if "enum" in schema:
        kind = ", ".join(str(value) or "empty" for value in schema["enum"])
    elif "oneOf" in schema:
        kind = " or ".join(map(_kind, schema["oneOf"]))
    elif "items" in schema:
        kind = f"list of {_kind(schema['items'])}"
    else:
        kind = str(schema.get("format", schema.get("type", "any"))).replace("binary", "file")
    return f"{kind} or null" if schema.get("nullable") else kind
