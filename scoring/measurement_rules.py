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
_DENIED = r"(?<!\bnot )(?<!\bno )(?<!\bnon )"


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


def mentioned(phrases: Iterable[str], text: str) -> str:
    """The first phrase that the text has in whole words, and does not deny."""
    words = _words(text)
    return next((each for each in phrases if re.search(rf"{_DENIED}\b{_words(each)}\b", words)), "")


def admit(rules: Sequence[MeasurementRule], call: str, images: Sequence[str]) -> Admission | None:
    """None if no rule is about this call. ``images`` describes each image that it may have measured."""
    applying = [rule for rule in rules if mentioned(rule.measurement, call)]
    found = [_under(rule, images) for rule in applying]
    return min(found, key=lambda each: (False, None, True).index(each.is_admissible), default=None)


def _under(rule: MeasurementRule, images: Sequence[str]) -> Admission:
    barring = [mentioned(rule.not_on, image) for image in images]
    if barring and all(barring):
        return Admission(False, f"The image is {barring[0]}. The rule is “{rule}”.")
    if any(barring) or not any(map(str.strip, images)):
        return Admission(None, f"It is not clear what was measured. The rule is “{rule}”.")
    if rule.only_on and not all(mentioned(rule.only_on, image) for image in images):
        return Admission(
            False, f"The image is not stated to be {' or '.join(rule.only_on)}. The rule is “{rule}”."
        )
    return Admission(True, f"It meets the rule “{rule}”.")
