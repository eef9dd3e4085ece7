"""The JSON Schemas of the files of gold lesions. Only a release that has those files has these."""

from collections.abc import Collection
from typing import Any

from adjudication.releases.contents.lesions import LESIONS
from adjudication.releases.contents.manifest import COCO, SCHEMAS
from adjudication.releases.contents.schemas import DIALECT
from adjudication.releases.contents.tables import CASE_ID

_TYPES = {"text": "string", "number": "number"}
_NEVER_NULL = ("case_id", "evidence", "evidence_id", "image", "finding", "state", "provenance")


def lesion_schemas(paths: Collection[str]) -> dict[str, dict[str, Any]]:
    """By path, for a release with these files."""
    if COCO not in paths:
        return {}
    return {f"{SCHEMAS}lesions.schema.json": _line(), f"{SCHEMAS}lesions.coco.schema.json": _coco()}


def _line() -> dict[str, Any]:
    columns = {
        name: _field(_TYPES[type_] if name in _NEVER_NULL else [_TYPES[type_], "null"], meaning)
        for name, meaning, type_ in (CASE_ID, *LESIONS.columns)
    }
    about = "A line of tables/lesions.jsonl: one gold box, or a picture that has none."
    return DIALECT | {"title": "LesionLine", "description": about} | _object(**columns)


def _coco() -> dict[str, Any]:
    id_, provenance = _field("integer", "From 1, within this release."), _field("string", "Who gave it.")
    image = _object(
        id=id_,
        file_name=_field("string", "The path from the release's folder."),
        width=_field("integer", "In pixels, after any EXIF rotation."),
        height=_field("integer", "In pixels, after any EXIF rotation."),
        case_id=_field("string", "The case."),
        evidence=_field("string", "The unit's key."),
        provenance=provenance,
    )
    four_numbers = {"items": {"type": "number"}, "minItems": 4, "maxItems": 4}
    annotation = _object(
        id=id_,
        image_id=id_,
        category_id={"const": 1},
        bbox=_field("array", "x, y, width and height, from the picture's top left corner.") | four_numbers,
        area=_field("number", "That of the box."),
        iscrowd={"const": 0},
        provenance=provenance,
    )
    annotation["properties"] |= {
        "first_slice": _field("integer", "The first slice with the lesion, from 1, if that was given."),
        "last_slice": _field("integer", "The last slice with the lesion, if that was given."),
    }
    whole = _object(
        info=_field("object", "A description, and in a public release the canary."),
        licenses=_field("array", "Empty. Each case names its own licence."),
        categories=_field("array", "Just one: lesion."),
        images=_field("array", "One without a box shows no lesion. Diffuse disease is left out.")
        | {"items": image},
        annotations=_field("array", "The gold boxes.") | {"items": annotation},
    )
    return DIALECT | {"title": "LesionsInCoco", "description": f"The whole of {COCO}."} | whole


def _field(type_: str | list[str], meaning: str) -> dict[str, Any]:
    return {"type": type_, "description": meaning}


def _object(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
