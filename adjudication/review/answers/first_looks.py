"""What a reader is asked before the proposal is shown: a first impression, or each part in turn."""

from django.db.models import Exists, OuterRef, QuerySet

from adjudication.review.allocation.reservations import exposures_of
from adjudication.review.models import ExposureType, Phase, Purpose, Question, Read
from projects.protocols import current_protocol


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
