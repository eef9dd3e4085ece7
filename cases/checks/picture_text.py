"""Sorting the lines of text that were read in a picture."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from rapidfuzz import fuzz

from cases.checks.identifiers import identifier_spans
from cases.checks.leaks import gives_away
from cases.imaging.burned_in.lines import Line
from cases.records import CaseRecord


class Kind(StrEnum):
    """From the gravest down. A line has the first that fits."""

    PATIENT = "patient"
    DIAGNOSIS = "diagnosis"
    # It may identify a person or a place: a hospital, a physician, or words that are not known.
    OTHER = "other"
    CREDIT = "credit"
    HARMLESS = "harmless"


@dataclass(frozen=True)
class SortedLine:
    line: Line
    kind: Kind
    # What it looks like, to go in a sentence: "a date of birth".
    what: str = ""
    # What a waiver for the whole project stores. Only CREDIT and OTHER lines have one.
    key: str = ""


def sort_lines(lines: Sequence[Line], record: CaseRecord | None = None) -> list[SortedLine]:
    """One for each line of an image, in order. Only DIAGNOSIS depends on the record."""
    return [_sorted(line, record) for line in lines]


def covering_key(key: str, waived: Iterable[str]) -> str | None:
    """The waived key that is the same mark as this one, allowing for misread letters."""
    return next((each for each in waived if key and fuzz.ratio(key, each) >= 85), None)


def _sorted(line: Line, record: CaseRecord | None) -> SortedLine:
    key = re.sub(r"[\W_]", "", line.text.lower())
    is_credit = re.search(r"(?i)©|copyright|courtesy|medpix|\.(com|org)", line.text)
    if not is_credit and (spans := identifier_spans(line.text)):
        return SortedLine(line, Kind.PATIENT, spans[0][0])
    if not is_credit and re.search(r"[A-Za-z]{2}(\^|, ?)[A-Z][A-Za-z]", line.text):
        return SortedLine(line, Kind.PATIENT, "a name")
    if record and gives_away(line.text, record):
        return SortedLine(line, Kind.DIAGNOSIS, "the diagnosis")
    if is_credit:
        return SortedLine(line, Kind.CREDIT, "a credit line or watermark", key)
    if re.search(r"[^\W\d]{6}", line.text):
        return SortedLine(line, Kind.OTHER, "the name of a person or a place", key)
    return SortedLine(line, Kind.HARMLESS)
