"""A first impression as the browser sends it, from the outbox or as a plain form."""

from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from adjudication.benchmarks.workup.questions.case import SIDES
from scoring.errors import InputError
from scoring.text import join_parts


class Impression(BaseModel):
    diagnosis: str = ""
    side: str = ""
    # A stage that was on screen, and the option chosen for it. A form's radios are called "q".
    subject: str = Field(default="", max_length=100, pattern=r"^[\w-]*$")
    q: str = ""
    basis: str = Field(default="", pattern=r"^[0-9a-f]{0,32}$")
    active_seconds: int = Field(default=0, ge=0)

    @classmethod
    def read_from(cls, sent: bytes | dict[str, Any]) -> Self:
        try:
            return cls.model_validate_json(sent) if isinstance(sent, bytes) else cls.model_validate(sent)
        except ValidationError:
            raise InputError("The impression could not be read. Reload the page.") from None

    @property
    def text(self) -> str:
        diagnosis = self.q or self.diagnosis.strip()
        return join_parts(diagnosis, self.side) if diagnosis and self.side in SIDES else diagnosis
