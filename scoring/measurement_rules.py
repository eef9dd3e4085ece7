"""The validity gate: a curator's rules on which images a measurement may be taken from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from scoring.image_wording import Image, Stance, has_words, mentioned, stance_on

Phrase = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00]*[^\W_][^\x00]*$")
]


@dataclass(frozen=True)
class Admission:
    # None when a rule applies, but the image is not described well enough to tell.
    is_admissible: bool | None
    reason: str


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

    def admission(self, images: Sequence[Image]) -> Admission:
        barred = {stance_on(self.not_on, image) for image in images}
        fitting = {stance_on(self.only_on, image) for image in images}
        if barred == {Stance.SO}:
            barring = next(filter(None, (mentioned(self.not_on, text) for text in images[0].texts)))
            return Admission(False, f"The image is {barring}. The rule is “{self}”.")
        is_described = any(has_words(text) for image in images for text in image.texts)
        if barred != {Stance.NOT_SO} or len(fitting) > 1 or Stance.UNCLEAR in fitting or not is_described:
            return Admission(None, f"It is not clear what was measured. The rule is “{self}”.")
        if self.only_on and fitting == {Stance.NOT_SO}:
            wanted = " or ".join(self.only_on)
            return Admission(False, f"The image is not stated to be {wanted}. The rule is “{self}”.")
        return Admission(True, f"It meets the rule “{self}”.")


def admit(rules: Sequence[MeasurementRule], call: str, images: Sequence[Image]) -> Admission | None:
    """None if no rule is about this call. ``images`` has each image that it may have measured."""
    # Questions exist for the calls that a rule is about, so stored answers rest on this test.
    found = [rule.admission(images) for rule in rules if mentioned(rule.measurement, call)]
    return min(found, key=lambda each: (False, None, True).index(each.is_admissible), default=None)
