"""Boxes round lesions, for physicians: they see them on the image, and read of them without coordinates."""

from collections.abc import Sequence

from adjudication.gold.questions import QuestionKind
from cases.records import BaseCase
from scoring.boxes import WORDS, Boxes
from scoring.values import Keys, Value


def has_boxes(kind: QuestionKind) -> bool:
    return isinstance(kind.value_type, Boxes)


def in_words(kind: QuestionKind, case: BaseCase, subject: str, value: Value, keys: Keys) -> str:
    """An answer to any kind of question."""
    if not has_boxes(kind) or isinstance(value, str):
        return kind.described(case, subject, value, keys)
    return "1 box" if len(value) == 1 else f"{len(value)} boxes"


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
