"""Boxes round lesions, for physicians: they see them on the image, and read of them without coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

from adjudication.gold.questions import QuestionKind, picture_of
from adjudication.review.fragments import pixels_address
from cases.picture_sizes import shown_size
from cases.records import BaseCase
from projects.models import Project
from scoring.boxes import SLICES, WORDS, Box, Boxes
from scoring.values import Keys, Value


def has_boxes(kind: QuestionKind) -> bool:
    return isinstance(kind.value_type, Boxes)


def in_words(kind: QuestionKind, case: BaseCase, subject: str, value: Value, keys: Keys) -> str:
    """An answer to any kind of question."""
    return boxes_in_words(value) if has_boxes(kind) else kind.described(case, subject, value, keys)


def boxes_in_words(value: Value) -> str:
    if isinstance(value, str):
        return WORDS[value]
    spans = [" to ".join(str(box[end]) for end in SLICES) for box in value if SLICES[0] in box]
    count = "1 box" if len(value) == 1 else f"{len(value)} boxes"
    return f"{count}, over slices {' and '.join(spans)}" if spans else count


@dataclass(frozen=True)
class BoxedPicture:
    """For review/_boxed_picture.html."""

    src: str
    size: tuple[int, int]
    boxes: Sequence[Box]


def on_its_picture(
    project: Project, kind: QuestionKind, case: BaseCase, subject: str, value: Value | None
) -> BoxedPicture | None:
    """None unless the answer is boxes, and the case has their picture."""
    found = picture_of(case, subject) if has_boxes(kind) and isinstance(value, list) else None
    if not found or not (size := shown_size(found[1].sha256)):
        return None
    return BoxedPicture(pixels_address("image", project.slug, found[1].sha256), size, value or ())


def how_boxes_differ(values: Sequence[Value]) -> str:
    """Of answers that are known to disagree."""
    words = [WORDS[word].lower() for word in WORDS if word in values]
    counts = {len(value) for value in values if not isinstance(value, str)}
    if words:
        said = ["drew boxes"] * bool(counts) + [f"said “{word}”" for word in words]
        return f"One reader {', and another '.join(said)}." if len(said) > 1 else ""
    if len(counts) > 1:
        return "The readers boxed different numbers of lesions."
    return "The readers' boxes are in different places, or overlap too little." if len(values) > 1 else ""
