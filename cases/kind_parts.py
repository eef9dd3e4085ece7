"""The forms in which a kind of case hands its own parts to diffs, checks, grading and merging."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from cases.record_base import Document


class Part(NamedTuple):
    """A text that only one kind of case has, and what a curator calls it."""

    label: str
    text: str
    # False where the text only says how things are arranged.
    is_written: bool = True


class MarkingScheme(NamedTuple):
    """What free answers are graded by. Whether a case is usable rests on it, for every kind."""

    differential: tuple[str, ...] = ()
    diagnosis_rubric: Mapping[str, str] = {}
    location_rubric: Mapping[str, str] = {}


def rubric_of(prose: Mapping[str, str], examples: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Each grade's prose followed by its examples, as a reader sees it."""
    such_as = {grade: f"For example: {'; '.join(texts)}." for grade, texts in examples.items() if texts}
    lines = {grade: f"{prose.get(grade, '')} {such_as.get(grade, '')}".strip() for grade in "3210"}
    return {grade: line for grade, line in lines.items() if line}


class Merger:
    """Puts a kind's own fields into the three documents in a form that merges, and takes them out again."""

    def add_to(self, documents: list[Document]) -> None:
        pass

    def take_from(self, merged: Document) -> None:
        pass

    def label(self, path: tuple[Hashable, ...]) -> str:
        """What a curator calls the place of a clash. Empty where the title of the field will do."""
        return ""

    def is_prose(self, path: tuple[Hashable, ...]) -> bool:
        """Whether a text of its own merges sentence by sentence."""
        return False
