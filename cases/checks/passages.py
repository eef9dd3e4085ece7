"""The texts and pictures of a case, each with a name that a curator recognises."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cases import agent_view
from cases.evidence import Evidence
from cases.records import BaseCase
from cases.vocabulary import Span
from scoring.text import normalise

KEPT_HISTORY = "original_clinical_history"

_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_REACH = 200


@dataclass(frozen=True)
class Passage:
    # Stays the same when a unit is renamed.
    id: str
    place: str
    text: str
    seen_by: str = "models"

    def sentence(self, span: Span) -> str:
        """The words around a span. A waiver holds for as long as they stay."""
        start, end = span
        before = _SENTENCE_END.split(self.text[max(0, start - _REACH) : start])[-1]
        after = _SENTENCE_END.split(self.text[end : end + _REACH])[0]
        return normalise(before + self.text[start:end] + after).rstrip(".!?")

    def repeats_before(self, quote: str, span: Span) -> int:
        """The editor finds a quote by this count: a browser counts line endings and emoji in its own way."""
        words = r"\s+".join(map(re.escape, quote.split()))
        return len(re.findall(words, self.text[: span[0]]))


def shown_of(unit: Evidence) -> list[Passage]:
    """What a model gets of it, and then what the viewer adds, already at the first impression."""
    shown = agent_view.reveal(unit)
    return [
        Passage(f"{unit.id}.description", f"the description of {unit.key}", shown.description),
        Passage(f"{unit.id}.text", f"the text of {unit.key}", shown.text),
        Passage(f"{unit.id}.key", f"the label “{unit.key}”", unit.key.replace("_", " "), "readers"),
        Passage(f"{unit.id}.view", f"the plane of {unit.key}", unit.view, "readers"),
    ]


def seen_blind(record: BaseCase) -> list[Passage]:
    """What a model or a reader gets before answering."""
    units = (passage for unit in record.requestable for passage in shown_of(unit))
    return [Passage("history", "the history", record.history), *units]


def all_passages(record: BaseCase) -> Iterator[Passage]:
    """Every text that a person wrote, since all of it leaves in a release."""
    yield Passage("history", "the history", record.history)
    if isinstance(kept := record.extra.get(KEPT_HISTORY), str):
        yield Passage(KEPT_HISTORY, "the history kept from before a redaction", kept)
    for name, texts in record.written_texts().items():
        yield Passage(name, f"the {name}", "\n".join(texts))
    for id_, part in record.own_parts().items():
        if part.is_written:
            yield Passage(id_, f"“{part.label}”", part.text)
    for unit in record.evidence:
        when = unit.time_past if isinstance(unit.time_past, str) else ""
        parts = {
            "label": [unit.key],
            "description": [unit.modality, unit.acquisition, unit.view, unit.region, unit.contrast, when],
            "text": [unit.text],
            "caption": [unit.caption],
            "findings": [*unit.findings],
            "aliases": [*unit.aliases],
            **({"examination": [unit.examination]} if unit.examination else {}),
        }
        for name, texts in parts.items():
            yield Passage(f"{unit.id}.{name}", f"the {name} of {unit.key}", "\n".join(texts))
    captions = {unit.caption for unit in record.evidence}
    for number, figure in enumerate(record.figures, 1):
        if figure.caption not in captions:
            yield Passage(f"figure {number}", f"the caption of the source's figure {number}", figure.caption)


class Place(NamedTuple):
    sha256: str
    # As the subject of a sentence.
    label: str
    unit: str = ""
    # What its text must not name.
    answers: tuple[str, ...] = ()


def places_in(record: BaseCase) -> list[Place]:
    answers = record.hidden_answers()
    places: dict[str, Place] = {}

    def add(place: Place) -> None:
        # A follow-up may show an earlier picture again.
        if place.answers or not places.get(place.sha256, place).answers:
            places[place.sha256] = place

    for figure in record.figures:
        if figure.picture and figure.picture.sha256:
            places[figure.picture.sha256] = Place(figure.picture.sha256, "A picture in the list of figures")
    for unit in record.evidence:
        # Nobody gets a later follow-up before they have answered.
        hidden = () if unit.is_follow_up else answers
        if unit.stack:
            add(Place(unit.stack.sha256, f"The series of {unit.key}", unit.id, hidden))
        for number, picture in enumerate(images := unit.images, 1):
            label = f"Picture {number} of {unit.key}" if len(images) > 1 else f"The picture of {unit.key}"
            add(Place(picture.sha256, label, unit.id, hidden))
    return list(places.values())
