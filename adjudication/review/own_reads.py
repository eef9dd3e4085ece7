"""What a reader may see of their own work. Nothing here comes from anyone else, or from gold."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from adjudication.review.blinding.masking import name_mask
from adjudication.review.box_words import BoxedPicture, in_words, on_its_picture
from adjudication.review.loading import case_gold
from adjudication.review.models import Amendment, Answer, Phase, Purpose, Question, Read
from adjudication.review.panes import unit_titles
from adjudication.review.sittings import arrange
from cases.revisions import benchmark_of
from projects.models import Member, Role


@dataclass(frozen=True)
class OwnAnswer:
    answer: Answer
    value: str
    flags: list[str]
    picture: BoxedPicture | None


@dataclass(frozen=True)
class OwnQuestion:
    id: int
    title: str
    subject: str
    in_force: bool
    # The latest first.
    answers: list[OwnAnswer]


def reads_on_record(member: Member) -> QuerySet[Read]:
    """Those that were submitted, and skipped ones whose locked answers have none of those to go with."""
    locked = Answer.objects.filter(read=OuterRef("pk"), purpose=Purpose.PRIMARY).exclude(
        question__kind__in=benchmark_of(member.project).blind_questions
    )
    reads = member.reads.filter(role=Role.READER)
    finished = reads.filter(
        state=Read.State.SUBMITTED, case=OuterRef("case"), phase=OuterRef("phase"), purpose=Purpose.PRIMARY
    )
    is_alone = Q(Exists(locked), ~Exists(finished), state=Read.State.SET_ASIDE)
    return (
        reads.filter(Q(state=Read.State.SUBMITTED) | is_alone)
        .select_related("case")
        .annotate(
            is_amended=Exists(Answer.objects.filter(read=OuterRef("pk"), supersedes__read=OuterRef("pk"))),
            is_being_amended=Exists(Amendment.objects.filter(read=OuterRef("pk"))),
        )
        .order_by(Coalesce("submitted_at", "started_at").desc())
    )


def own_answers(read: Read) -> QuerySet[Answer]:
    """All that its reader has said on the questions that this read answered.

    Answers that were locked in a read which never came to be submitted go with those of its phase that did.
    """
    own = Answer.objects.filter(member=read.member, purpose=read.purpose, question__case=read.case_id)
    skipped = Q(read__state=Read.State.SET_ASIDE, read__phase=read.phase)
    given = Q(read=read) | skipped & ~Q(question__kind__in=read.benchmark.blind_questions)
    return own.filter(question__in=own.filter(given).values("question"))


def own_questions(read: Read) -> list[OwnQuestion]:
    """Each question that the read answered, with all that this reader has said on it."""
    found = own_answers(read)
    by_question: dict[Question, list[Answer]] = defaultdict(list)
    for answer in found.select_related("question").order_by("-pk"):
        by_question[answer.question].append(answer)
    kinds, titles = read.kinds, unit_titles(read.revision.record.evidence)
    subjects = (_subjects if read.phase == Phase.TRAJECTORY else _parts_of_case)(read, list(by_question))
    # Not by id, which follows the order of the runs.
    rows = sorted(
        by_question,
        key=lambda q: (
            list(kinds).index(q.kind),
            subjects.get(q.pk) or titles.get(q.subject, ""),
            q.identity,
        ),
    )
    return [
        OwnQuestion(
            id=question.pk,
            title=kinds[question.kind].title,
            subject=subjects.get(question.pk) or titles.get(question.subject, ""),
            in_force=question.in_force,
            answers=[_described(answer, read, titles) for answer in by_question[question]],
        )
        for question in rows
    ]


def _parts_of_case(read: Read, answered: list[Question]) -> dict[int, str]:
    case = read.revision.record
    kinds = [kind for kind in read.benchmark.questions if kind.phase == "case"]
    names = {subject.id: subject.name for kind in kinds for subject in kind.subjects_in(case)}
    return {
        question.pk: names.get(question.subject) or question.subject
        for question in answered
        if question.subject not in case.keys
    }


def _subjects(read: Read, answered: list[Question]) -> dict[int, str]:
    """As the room showed them: masked, and with the trajectory's letter."""
    mask, current = name_mask(read.member.project), {*read.load_questions(), *answered}
    placed, _ = arrange(case_gold(read.case), [each for each in current if each.in_force], seed=read.pk.hex)
    subjects = {q.pk: mask(q.subject) for q in answered if read.kind(q.kind).free_subject}
    for each in placed:
        place = [f"Trajectory {each.letter}, turn {each.subject.turn or 1}"] if each.letter else []
        subjects[each.question.pk] = " · ".join(filter(None, [*place, mask(each.subject.text)]))
    return subjects


def _described(answer: Answer, read: Read, titles: dict[str, str]) -> OwnAnswer:
    case = read.revision.record
    kind = read.kind(answer.question.kind)
    value = (
        kind.without_value(answer.flags)
        if answer.value is None
        else in_words(kind, case, answer.question.subject, answer.value, titles)
    )
    picture = on_its_picture(read.member.project, kind, case, answer.question.subject, answer.value)
    return OwnAnswer(answer, value, kind.flags_in_words(answer.flags), picture)
