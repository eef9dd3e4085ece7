"""What a reader is asked before the proposal is shown: a first impression, or each part in turn."""

from typing import Any, Self

from django.db.models import Exists, OuterRef, QuerySet
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from adjudication.review.eligibility import exposures_of
from adjudication.review.models import ExposureType, Phase, Purpose, Question, Read
from adjudication.review.panes import panes_of
from projects.protocols import current_protocol
from scoring.errors import InputError

_UNREADABLE = "The impression could not be read. Reload the page."


def impression_due(read: Read) -> Question | None:
    """The next such question, unless this reader has seen the reference or played the case."""
    if read.is_ruling or read.phase != Phase.CASE:
        return None
    own = read.member.answers.filter(question=OuterRef("pk"))
    if read.purpose == Purpose.REPEAT:
        # A repeat opens as the first read did, or the reader could tell it from any other.
        answered = _asked(read).filter(Exists(own.filter(purpose=Purpose.PRIMARY)))
        return _earliest(read, answered.exclude(Exists(own.filter(purpose=Purpose.REPEAT))))
    spoilt = exposures_of(read.member).filter(
        case=read.case, of__in=(ExposureType.REFERENCE, ExposureType.EPISODE)
    )
    if read.purpose != Purpose.PRIMARY or spoilt.exists():
        return None
    return _earliest(read, _asked(read).exclude(Exists(own)))


def _asked(read: Read) -> QuerySet[Question]:
    protocol = current_protocol(read.member.project).settings
    kinds = [
        name
        for name in read.benchmark.blind_questions
        if read.benchmark.question(name).is_asked_under(protocol)
    ]
    return read.case.questions.filter(kind__in=kinds, in_force=True)


def _earliest(read: Read, questions: QuerySet[Question]) -> Question | None:
    by_place = {(question.kind, question.subject): question for question in questions}
    places = (
        (name, subject.id)
        for name in read.benchmark.blind_questions
        for subject in read.benchmark.question(name).subjects_in(read.case.revision.record)
    )
    return next((by_place[place] for place in places if place in by_place), None) if by_place else None


class Impression(BaseModel):
    """As the browser sends it, from the outbox or as a plain form. The extra fields are the kind's own."""

    model_config = ConfigDict(extra="allow")

    # The part of the case that was on screen.
    subject: str = Field(default="", max_length=1000, pattern=r"^[^\x00]*$")
    basis: str = Field(default="", pattern=r"^[0-9a-f]{0,32}$")
    active_seconds: int = Field(default=0, ge=0)
    # The outbox adds this to all that it sends.
    unattended: bool = False

    @classmethod
    def read_from(cls, sent: bytes | dict[str, Any]) -> Self:
        try:
            return cls.model_validate_json(sent) if isinstance(sent, bytes) else cls.model_validate(sent)
        except ValidationError:
            raise InputError(_UNREADABLE) from None

    def answer_in(self, read: Read) -> str:
        fields = self.model_extra or {}
        if not all(isinstance(each, str) for each in fields.values()):
            raise InputError(_UNREADABLE)
        return panes_of(read.benchmark).first_look.answer(fields)
