"""The gold lesions of a release, as a table and as COCO. They follow from the record alone."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from adjudication.gold.labels import CaseGold
from adjudication.gold.lesions import GoldLesion, gold_lesions
from adjudication.releases.contents.manifest import encoded_in_parts
from adjudication.releases.contents.pictures import series_folder
from adjudication.releases.contents.tables import Column, Row, Table
from cases.formats.found_pictures import image_path
from scoring.boxes import DIFFUSE, NOT_VISIBLE, SIDES_OF_BOX, SLICES, Box

BOX = "box"
_CENTRE = ("centre_left", "centre_back", "centre_head")
_COLUMNS = (
    Column("evidence", "The unit's key."),
    Column("evidence_id", "The unit's id, which names its folder of DICOM."),
    Column("image", "The path of the picture."),
    Column("image_width", "The picture's width in pixels, after any EXIF rotation.", "number"),
    Column("image_height", "The picture's height in pixels, after any EXIF rotation.", "number"),
    Column("finding", "`box`, or else `none` (not visible here) or `diffuse`, which have no box."),
    Column("x", "The box's left edge, in pixels from the picture's.", "number"),
    Column("y", "The box's top edge, in pixels from the picture's.", "number"),
    Column("width", "The box's width, in the picture's pixels.", "number"),
    Column("height", "The box's height, in the picture's pixels.", "number"),
    Column("slice", "The slice of the series that the picture shows, from 1.", "number"),
    Column("first_slice", "The first slice with the lesion, from 1, if that was given.", "number"),
    Column("last_slice", "The last slice with the lesion, if that was given.", "number"),
    *(
        Column(f"slice_{name}", f"As `{name}`, in the slice's own pixels, which may not be square.", "number")
        for name in SIDES_OF_BOX
    ),
    *(
        Column(name, f"The box's centre, in millimetres towards the patient's {name[7:]}.", "number")
        for name in _CENTRE
    ),
    Column("corners_json", "Its corners on those three axes, clockwise from the top left, as JSON."),
    Column("state", "Agreed or ruled."),
    Column("provenance", "Who gave it."),
)
_BLANK = dict.fromkeys(column.name for column in _COLUMNS)


class MarkedPicture(NamedTuple):
    case_id: str
    # Its rows of the table. There is at least one.
    rows: list[Row]
    # The folder of the series that it was taken from, in a release that has DICOM.
    series: str | None


def marked_pictures(case: CaseGold) -> list[MarkedPicture]:
    key = case.data.case_id
    return [
        MarkedPicture(key, _rows(key, each), series_folder(key, each.unit) if _has_series(each) else None)
        for each in gold_lesions(case)
    ]


def _has_series(lesion: GoldLesion) -> bool:
    stack, reformat, placement = lesion.unit.shown_stack, lesion.picture.reformat, lesion.placement
    if not (stack and placement):
        return False
    return bool(placement.plane and reformat.stack == stack.sha256 if reformat else _slice_of(lesion))


def _slice_of(lesion: GoldLesion) -> int | None:
    key = lesion.picture.key
    return key.frame + 1 if key and lesion.placement and lesion.placement.stack else None


def _rows(case_id: str, lesion: GoldLesion) -> list[Row]:
    placement = lesion.placement
    shared = _BLANK | {
        "evidence": lesion.unit.key,
        "evidence_id": lesion.unit.id,
        "image": image_path(case_id, lesion.picture),
        "image_width": placement and placement.width,
        "image_height": placement and placement.height,
        "slice": _slice_of(lesion),
        "state": lesion.label.gold.state.value,
        "provenance": lesion.provenance.value,
    }
    boxes = [shared | {"finding": BOX, **box, **_placed(lesion, box)} for box in lesion.boxes]
    return boxes or [shared | {"finding": lesion.value}]


def _placed(lesion: GoldLesion, box: Box) -> Row:
    found: Row = {}
    if not (placement := lesion.placement):
        return found
    if _slice_of(lesion) and (in_frame := placement.in_frame(box)):
        found |= {f"slice_{name}": value for name, value in in_frame.items()}
    if patient := placement.in_patient(box):
        found |= dict(zip(_CENTRE, patient.centre, strict=True), corners_json=json.dumps(patient.corners))
    return found


LESIONS = Table(_COLUMNS, lambda case: (row for each in marked_pictures(case) for row in each.rows))


def lesion_counts(case: CaseGold) -> dict[str, int]:
    """Nothing for a case without gold lesions, so that a release without any says nothing of them."""
    if not (lesions := gold_lesions(case)):
        return {}
    words = Counter(each.value for each in lesions if not each.boxes)
    return {
        "lesion_boxes": sum(len(each.boxes) for each in lesions),
        "boxed_images": len(lesions) - words.total(),
        "images_without_lesion": words[NOT_VISIBLE],
        "diffuse_images": words[DIFFUSE],
    }


def coco(cases: Iterable[Sequence[MarkedPicture]], marked: dict[str, str]) -> Iterator[bytes]:
    """It goes through the cases twice, and holds one at a time. ``marked`` has any canary."""

    def pictures() -> Iterator[tuple[int, MarkedPicture]]:
        # An image without a box says that it has no lesion, which is untrue of diffuse disease.
        listed = (each for case in cases for each in case if each.rows[0]["finding"] != DIFFUSE)
        return enumerate(listed, 1)

    def members(items: Iterable[object]) -> Iterator[bytes]:
        for place, item in enumerate(items):
            yield b",\n" if place else b"\n"
            yield from encoded_in_parts(item, depth=0)

    ids = count(1)
    start = {
        "info": {"description": "Gold boxes round lesions", **marked},
        "licenses": [],
        "categories": [{"id": 1, "name": "lesion", "supercategory": "lesion"}],
    }
    yield json.dumps(start).removesuffix("}").encode() + b',\n"images": ['
    yield from members(_coco_image(id_, each) for id_, each in pictures())
    yield b'\n],\n"annotations": ['
    yield from members(
        _coco_annotation(next(ids), id_, row)
        for id_, each in pictures()
        for row in each.rows
        if row["finding"] == BOX
    )
    yield b"\n]}\n"


def _coco_image(id_: int, picture: MarkedPicture) -> dict[str, Any]:
    row = picture.rows[0]
    return {
        "id": id_,
        "file_name": row["image"],
        "width": row["image_width"],
        "height": row["image_height"],
        "case_id": picture.case_id,
        "evidence": row["evidence"],
        "provenance": row["provenance"],
    }


def _coco_annotation(id_: int, image_id: int, row: Row) -> dict[str, Any]:
    return {
        "id": id_,
        "image_id": image_id,
        "category_id": 1,
        "bbox": [row[name] for name in SIDES_OF_BOX],
        "area": round(row["width"] * row["height"], 4),
        "iscrowd": 0,
        "provenance": row["provenance"],
        **{name: row[name] for name in SLICES if row[name]},
    }
