"""The rows that a read's replies become: answers and rulings."""

from typing import Any

from adjudication.gold.comparisons import confirms
from adjudication.gold.marks import StoredMark
from adjudication.review.answers.answering_first import is_blind
from adjudication.review.answers.late_reads import knows_settled
from adjudication.review.answers.replies import Reply
from adjudication.review.models import Answer, Purpose, Question, Read, Ruling
from projects.models import Project
from scoring.gold import Provenance
from scoring.values import Value


def source_in(project: Project, usual: Provenance) -> Provenance:
    return Provenance.SIMULATED if project.is_synthetic else usual


def judgement_fields(
    read: Read, question: Question, value: Value | None, reply: Reply, marks: list[StoredMark], version: int
) -> dict[str, Any]:
    return {
        "question": question,
        "member": read.member,
        "read": read,
        "value": value,
        "flags": [] if value is None else sorted(set(reply.flags)),
        "marks": [mark.model_dump(mode="json") for mark in marks],
        "source": source_in(read.member.project, Provenance.PHYSICIANS),
        "protocol_version": version,
    }


def confirms_shown(read: Read, question: Question, value: Value | None) -> bool | None:
    return confirms(read.benchmark.question(question.kind), read.revision.record, question.subject, value)


def own_answers(read: Read) -> dict[int, Answer]:
    """The latest by question. A spreadsheet may have brought some while the read was open."""
    found = read.member.answers.filter(question__case=read.case_id, purpose=read.purpose).order_by("pk")
    return {answer.question_id: answer for answer in found}


def new_answer(
    read: Read,
    question: Question,
    value: Value | None,
    reply: Reply,
    marks: list[StoredMark],
    version: int,
    earlier: Answer | None,
) -> Answer:
    return Answer(
        **judgement_fields(read, question, value, reply, marks, version),
        purpose=read.purpose,
        independent=(read.purpose != Purpose.PRE_RULING or is_blind(read, question))
        and not knows_settled(read, question),
        confirms=confirms_shown(read, question, value),
        note=reply.note,
        supersedes=earlier,
        reason="Answered again in the reading room." if earlier else "",
    )


def store_ruling(
    read: Read, question: Question, value: Value, reply: Reply, marks: list[StoredMark], version: int
) -> None:
    earlier = question.rulings.order_by("pk").last()
    Ruling.objects.create(
        **judgement_fields(read, question, value, reply, marks, version),
        reason=reply.note,
        supersedes=earlier,
    )
