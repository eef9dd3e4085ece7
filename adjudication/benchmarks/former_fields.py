"""Every kind of case once had all of a workup's fields, and a file could fill them under the key "workup".

Such revisions, files and releases must load with nothing lost. So a case keeps those that hold something, as
pydantic's extra fields, and writes them back under the same keys. A new kind has no need of this.
"""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import ConfigDict, model_validator

from cases.kind_parts import MarkingScheme, rubric_of
from cases.record_base import Record
from cases.records import BaseCase


class _FormerSite(Record):
    side: Literal["left", "right", "bilateral", "midline", "not_applicable"] | None = None
    side_wording: str = ""
    region: str = ""
    substructure: str = ""


class _FormerFields(Record):
    """As they were stored. They do not follow changes to the workup's record."""

    area: str = ""
    difficulty: str = ""
    rarity: str = ""
    diagnosis: str = ""
    diagnosis_code: str = ""
    proof: Literal["", "imaging", "histology", "surgery", "laboratory", "follow_up"] = ""
    site: _FormerSite = _FormerSite()
    other_sites: tuple[str, ...] = ()
    differential: tuple[str, ...] = ()
    option_letters: tuple[str, ...] = ()
    diagnosis_rubric: dict[str, str] = {}
    location_rubric: dict[str, str] = {}
    diagnosis_examples: dict[str, tuple[str, ...]] = {}
    location_examples: dict[str, tuple[str, ...]] = {}
    alternatives: tuple[tuple[str, ...], ...] = ()


_BLANK = _FormerFields().model_dump(mode="json")
FORMER_FIELDS = tuple(_BLANK)
# The name under which the checks read each text.
_WRITTEN_AS = {
    "area": "section",
    "diagnosis": "diagnosis",
    "site": "site",
    "other_sites": "site",
    "differential": "differential",
    "diagnosis_rubric": "diagnosis rubric",
    "diagnosis_examples": "diagnosis rubric",
    "location_rubric": "location rubric",
    "location_examples": "location rubric",
}


class CaseWithFormerFields(BaseCase):
    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _keep_those_that_are_filled(self) -> Self:
        if extra := self.model_extra:
            filled = _filled(extra)
            extra.clear()
            if filled:
                extra.update(_filled(_FormerFields.model_validate(filled).model_dump(mode="json")))
        return self

    @classmethod
    def accepts(cls, key: str) -> bool:
        return key in _BLANK or super().accepts(key)

    def _former(self, *names: str) -> tuple[str, ...]:
        return _texts([(self.model_extra or {}).get(name) for name in names])

    def facets(self) -> dict[str, tuple[str, ...]]:
        held = {name: self._former(name) for name in ("difficulty", "rarity", "proof")}
        return super().facets() | {name: values for name, values in held.items() if values}

    def hidden_answers(self) -> tuple[str, ...]:
        return self._former("diagnosis")

    def marking_scheme(self) -> MarkingScheme:
        held = self.model_extra or {}
        diagnosis, location = (
            rubric_of(held.get(f"{of}_rubric", {}), held.get(f"{of}_examples", {}))
            for of in ("diagnosis", "location")
        )
        return MarkingScheme(tuple(held.get("differential", ())), diagnosis, location)

    def diseases(self) -> tuple[str, ...]:
        return self._former("diagnosis", "differential")

    def written_texts(self) -> dict[str, list[str]]:
        texts = super().written_texts()
        for name in filter(_WRITTEN_AS.__contains__, self.model_extra or ()):
            texts.setdefault(_WRITTEN_AS[name], []).extend(self._former(name))
        return texts

    def revealing_texts(self) -> list[str]:
        return [*super().revealing_texts(), *self._former("diagnosis", "diagnosis_code")]

    def titled_values(self) -> dict[str, object]:
        former = {name.replace("_", " ").capitalize(): self._former(name) for name in self.model_extra or ()}
        return super().titled_values() | former


def in_former_order(fields: Mapping[str, Any]) -> dict[str, Any]:
    """For JSON that a release holds as text, which is verified letter by letter."""
    first = ("title", "area", "difficulty", "rarity")
    return {name: fields[name] for name in (*first, *fields) if name in fields}


def _filled(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in _BLANK or value != _BLANK[name]}


def _texts(value: Any) -> tuple[str, ...]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return tuple(text for part in parts for text in _texts(part))
    return (value,) if value else ()
