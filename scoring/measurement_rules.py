"""The validity gate: a curator's rules on which images a measurement may be taken from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from scoring.text import normalise

Phrase = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00]*[^\W_][^\x00]*$")
]
_ARTICLE = r"(?:(?:an?|the) )?"
# As in "not an AP or supine film", and in a tool's ``"portable": false``.
_DENIED_BEFORE = re.compile(
    rf"\b(?:not|no|non|neither|rather than|instead of) {_ARTICLE}(?:\w+ n?or {_ARTICLE})?$"
)
_DENIED_AFTER = re.compile(r" (?:false|no)$")
_CLAUSE_END = re.compile(r"[;,!?\n]|\.(?:\s|$)")
_LONGEST_ACRONYM = 4


class MeasurementRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # Its names, as a tool or a result may have them.
    measurement: tuple[Phrase, ...] = Field(min_length=1, max_length=20)
    # The image must be described by one of the first, if there are any, and by none of the second.
    only_on: tuple[Phrase, ...] = Field(default=(), max_length=20)
    not_on: tuple[Phrase, ...] = Field(default=(), max_length=20)

    @model_validator(mode="after")
    def _restricts_something(self) -> Self:
        if not self.only_on and not self.not_on:
            raise ValueError("Say on which images it applies, or on which it does not.")
        return self

    def __str__(self) -> str:
        limits = (("only on", self.only_on), ("not on", self.not_on))
        said = "; ".join(f"{lead} {' or '.join(phrases)}" for lead, phrases in limits if phrases)
        return f"{self.measurement[0]}: {said}"


@dataclass(frozen=True)
class Admission:
    # None when a rule applies, but the image is not described well enough to tell.
    is_admissible: bool | None
    reason: str


def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    return " ".join(re.findall(r"[^\W_]+", normalise(spaced)))


def _undotted(text: str) -> str:
    """Makes AP of A.P. and A-P."""
    return re.sub(r"\b[A-Z](?:[.-][A-Z])+\b\.?", lambda found: re.sub("[.-]", "", found[0]), text)


def _pattern(phrase: str) -> str:
    """A word may be split or plural, as in "cardio-thoracic ratios". An acronym is just itself."""
    words = _words(_undotted(phrase))
    if len(words) <= _LONGEST_ACRONYM:
        return rf"\b{words}\b"
    return rf"\b{' ?'.join(words.replace(' ', ''))}s?\b"


def mentioned(phrases: Iterable[str], text: str) -> str:
    """The first phrase that the text has in whole words, and does not deny."""
    # A backslash and an n is a line's end in a tool's JSON.
    clauses = [_words(clause) for clause in _CLAUSE_END.split(_undotted(text).replace("\\n", "\n"))]
    for phrase in phrases:
        pattern = re.compile(_pattern(phrase))
        places = [" ".join(clauses)] if _CLAUSE_END.search(_undotted(phrase)) else clauses
        if any(not _is_denied(found) for clause in places for found in pattern.finditer(clause)):
            return phrase
    return ""


def _is_denied(found: re.Match[str]) -> bool:
    clause, start = found.string, found.start()
    return bool(
        _DENIED_BEFORE.search(clause, max(0, start - 80), start) or _DENIED_AFTER.match(clause, found.end())
    )


def admit(rules: Sequence[MeasurementRule], call: str, images: Sequence[str]) -> Admission | None:
    """None if no rule is about this call. ``images`` describes each image that it may have measured."""
    applying = [rule for rule in rules if mentioned(rule.measurement, call)]
    found = [_under(rule, images) for rule in applying]
    return min(found, key=lambda each: (False, None, True).index(each.is_admissible), default=None)


def _under(rule: MeasurementRule, images: Sequence[str]) -> Admission:
    barring = [mentioned(rule.not_on, image) for image in images]
    if barring and all(barring):
        return Admission(False, f"The image is {barring[0]}. The rule is “{rule}”.")
    fitting = [bool(mentioned(rule.only_on, image)) for image in images]
    if any(barring) or len(set(fitting)) > 1 or not any(map(_words, images)):
        return Admission(None, f"It is not clear what was measured. The rule is “{rule}”.")
    if rule.only_on and not any(fitting):
        return Admission(
            False, f"The image is not stated to be {' or '.join(rule.only_on)}. The rule is “{rule}”."
        )
    return Admission(True, f"It meets the rule “{rule}”.")
