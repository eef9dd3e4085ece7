"""What a reader is asked before the proposal is shown: a first impression, or each part in turn."""

from collections.abc import Iterable
from typing import Any, Self

from django.db.models import Exists, OuterRef, QuerySet
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from adjudication.review.models import Answer, Exposure, ExposureType, Phase, Purpose, Question, Read
from adjudication.review.panes import panes_of
from projects.prepared import prepared
from projects.protocols import current_protocol
from scoring.errors import InputError

_UNREADABLE = "The impression could not be read. Reload the page."


def impression_due(read: Read) -> Question | None:
    """The next such question, unless this reader has seen the reference or played the case."""
    if read.is_ruling or read.phase != Phase.CASE or read.purpose not in (Purpose.PRIMARY, Purpose.REPEAT):
        return None
    member, protocol = read.member, current_protocol(read.member.project).settings
    blind = map(read.benchmark.question, read.benchmark.blind_questions)
    kinds = [kind.name for kind in blind if kind.is_asked_under(protocol)]
    if read.purpose == Purpose.REPEAT:
        return _earliest(read, _unrepeated(read.case_id, kinds, member.pk))
    return _earliest(read, _unanswered(read.case_id, kinds, member.pk, member.accounts))


def unaided_due(read: Read) -> list[Question]:
    """Those of its questions that are to be answered before the proposal is shown."""
    if read.is_ruling or read.phase != Phase.CASE:
        return []
    if not current_protocol(read.member.project).settings.hide_proposal or not may_answer_unaided(read):
        return []
    kinds = {kind.name for kind in read.benchmark.questions if kind.may_hide_proposal}
    return [question for question in read.load_questions() if question.kind in kinds]


def may_answer_unaided(read: Read) -> bool:
    if read.is_ruling or read.phase != Phase.CASE:
        return False
    if read.purpose == Purpose.REPEAT:
        # It opens as the first read did, or the reader could tell it from any other.
        return read.member.answers.filter(question__case=read.case_id, proposal_hidden=True).exists()
    return read.purpose == Purpose.PRIMARY and not _spoilt(read.case_id, read.member.accounts).exists()


def first_look_due(read: Read) -> Question | None:
    """Whatever must still be answered before the proposal is shown."""
    return next(iter(unaided_due(read)), None) or impression_due(read)


def has_seen_reference(read: Read) -> bool:
    return bool(_references_seen(read.member_id, read.case_id))


@prepared
def _references_seen(member_id: int, case_id: int) -> QuerySet[Exposure, int]:
    seen = Exposure.objects.filter(member=member_id, case=case_id, of=ExposureType.REFERENCE)
    return seen.values_list("pk", flat=True)


@prepared
def _unanswered(case_id: int, kinds: list[str], member_id: int, accounts: list[int]) -> QuerySet[Question]:
    return _asked(case_id, kinds).filter(~Exists(_spoilt(case_id, accounts)), ~Exists(_own(member_id)))


def _spoilt(case_id: int, accounts: list[int]) -> QuerySet[Exposure]:
    return Exposure.objects.filter(
        member__in=accounts, case=case_id, of__in=(ExposureType.REFERENCE, ExposureType.EPISODE)
    )


@prepared
def _unrepeated(case_id: int, kinds: list[str], member_id: int) -> QuerySet[Question]:
    """A repeat opens as the first read did, or the reader could tell it from any other."""
    own = _own(member_id)
    return _asked(case_id, kinds).filter(
        Exists(own.filter(purpose=Purpose.PRIMARY)), ~Exists(own.filter(purpose=Purpose.REPEAT))
    )


def _asked(case_id: int, kinds: list[str]) -> QuerySet[Question]:
    return Question.objects.filter(case=case_id, kind__in=kinds, in_force=True)


def _own(member_id: int) -> QuerySet[Answer]:
    return Answer.objects.filter(member=member_id, question=OuterRef("pk"))


def _earliest(read: Read, questions: Iterable[Question]) -> Question | None:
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

    @property
    def fields(self) -> dict[str, str]:
        fields = self.model_extra or {}
        if not all(isinstance(each, str) for each in fields.values()):
            raise InputError(_UNREADABLE)
        return fields

    def answer_in(self, read: Read) -> str:
        return panes_of(read.benchmark).first_look.answer(self.fields)
