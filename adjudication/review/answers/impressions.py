"""A first impression as the browser sends it, from the outbox or as a plain form."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from adjudication.review.models import Read
from adjudication.review.panes import panes_of
from scoring.errors import InputError


class Impression(BaseModel):
    """What is extra is the fields of the kind's own form."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str] = Field(init=False)

    # The part of the case that was on screen.
    subject: str = Field(default="", max_length=1000, pattern=r"^[^\x00]*$")
    basis: str = Field(default="", pattern=r"^[0-9a-f]{0,32}$")
    active_seconds: int = Field(default=0, ge=0)

    @classmethod
    def read_from(cls, sent: bytes | dict[str, Any]) -> Self:
        try:
            return cls.model_validate_json(sent) if isinstance(sent, bytes) else cls.model_validate(sent)
        except ValidationError:
            raise InputError("The impression could not be read. Reload the page.") from None

    def answer_in(self, read: Read) -> str:
        return panes_of(read.benchmark).first_look.answer(self.model_extra or {})
