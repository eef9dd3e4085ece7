"""A program written against a kept copy of the API's schema still works against today's."""

import copy
import json
from pathlib import Path

import pytest
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

COPIES = sorted(Path(__file__).parent.glob("kept/*/openapi.json"))
_UPPER, _LOWER = ("maximum", "maxLength", "maxItems"), ("minimum", "minLength", "minItems")


def inlined(node, schemas):
    if isinstance(node, list):
        return [inlined(each, schemas) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return inlined(schemas[node["$ref"].rpartition("/")[2]], schemas)
    if len(node.get("allOf", ())) == 1:
        return inlined(node["allOf"][0], schemas) | {key: node[key] for key in node if key != "allOf"}
    return {key: inlined(value, schemas) for key, value in node.items()}


def schema_breaks(old, new, place, *, is_input):
    """An input may come to accept more, and an output to promise more."""
    narrow, wide = (old, new) if is_input else (new, old)
    for key in ("type", "format", "pattern", "oneOf", "anyOf"):
        if key in wide and narrow.get(key) != wide[key]:
            yield f"{place}: {key}"
    if narrow.get("nullable") and not wide.get("nullable"):
        yield f"{place}: null"
    if "enum" in wide and not ("enum" in narrow and set(narrow["enum"]) <= set(wide["enum"])):
        yield f"{place}: values"
    if not set(wide.get("required", ())) <= set(narrow.get("required", ())):
        yield f"{place}: required"
    if is_input:
        yield from (
            f"{place}: {key}" for key in _UPPER if key in new and new[key] < old.get(key, float("inf"))
        )
        yield from (
            f"{place}: {key}" for key in _LOWER if key in new and new[key] > old.get(key, float("-inf"))
        )
        yield from [f"{place}: default"] * ("default" in old and old["default"] != new.get("default"))
    for name, part in old.get("properties", {}).items():
        if name not in new.get("properties", {}):
            yield f"{place}.{name}: gone"
        else:
            yield from schema_breaks(part, new["properties"][name], f"{place}.{name}", is_input=is_input)
    for key in ("items", "additionalProperties"):
        if isinstance(old.get(key), dict):
            yield from schema_breaks(old[key], new.get(key, {}), f"{place}[]", is_input=is_input)


def as_one_schema(operation):
    """What is sent and what comes back, each as an object."""

    def bodies(holder):
        return {
            "properties": {kind: each.get("schema", {}) for kind, each in holder.get("content", {}).items()}
        }

    parameters, body = operation.get("parameters", ()), operation.get("requestBody", {})
    sent = {
        "properties": {each["name"]: each["schema"] for each in parameters} | {"body": bodies(body)},
        "required": [each["name"] for each in parameters if each.get("required")]
        + ["body"] * body.get("required", 0),
    }
    return sent, {"properties": {status: bodies(each) for status, each in operation["responses"].items()}}


def breaks(old, new):
    before, after = (inlined(each["paths"], each["components"]["schemas"]) for each in (old, new))
    for path, method in [(each, verb) for each in before for verb in before[each]]:
        was, now, place = before[path][method], after.get(path, {}).get(method), f"{method} {path}"
        if not now or now["operationId"] != was["operationId"]:
            yield f"{place}: gone"
            continue
        for is_input, *pair in zip((True, False), as_one_schema(was), as_one_schema(now), strict=True):
            yield from schema_breaks(*pair, place, is_input=is_input)


@pytest.fixture(scope="module")
def today():
    return json.loads(OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True)))


@pytest.mark.parametrize("kept", COPIES, ids=lambda path: path.parent.name)
def test_nothing_that_was_offered_has_changed(kept, today):
    assert list(breaks(json.loads(kept.read_text()), today)) == []


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda paths, _: paths.pop("/api/v1/projects/"), "projects/: gone"),
        (lambda _, schemas: schemas["Job"]["properties"].pop("error"), "error: gone"),
        (lambda _, schemas: schemas["Job"]["properties"]["id"].update(type="string"), "id: type"),
        (lambda _, schemas: schemas["Job"]["properties"]["title"].update(nullable=True), "title: null"),
        (lambda _, schemas: schemas["ProjectRequest"]["required"].append("name"), "json: required"),
        (lambda _, schemas: schemas["ProjectRequest"]["properties"]["slug"].update(maxLength=9), "maxLength"),
        (
            lambda _, schemas: [
                s["enum"].append("new") for s in schemas.values() if "queued" in s.get("enum", ())
            ],
            "values",
        ),
        (lambda _, schemas: schemas["Job"]["properties"].update(more={"type": "string"}), None),
    ],
)
def test_the_check_tells_a_break_from_an_addition(today, change, found):
    changed = copy.deepcopy(today)
    change(changed["paths"], changed["components"]["schemas"])
    reported = list(breaks(today, changed))
    assert any(found in each for each in reported) if found else reported == []
