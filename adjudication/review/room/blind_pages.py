"""What a reader gets before the proposal. Never the record itself, so that no template can show too much."""

from collections.abc import Sequence
from typing import Any

from adjudication.benchmarks.multiple_choice.questions import STAGE_ANSWER, stage_of
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from adjudication.benchmarks.workup.questions.case import SIDES
from adjudication.review.models import Question, Read
from adjudication.review.room.marks import marking
from adjudication.review.room.options import options_of
from adjudication.review.room.unit_titles import unit_titles
from adjudication.review.room.walks import stage_walk, units_through
from cases.records import BaseCase, Evidence
from projects.protocols import current_protocol


def blind_page(read: Read, question: Question) -> tuple[str, dict[str, Any]]:
    """The template, and its context."""
    case = read.case.revision.record
    context = {
        "read": read,
        "case": {"history": case.history, "kind": case.kind},
        "blind": True,
        "units": blind_units(case, question),
        "basis": question.basis,
        "instructions": current_protocol(read.member.project).settings.instructions,
    }
    if isinstance(case, QuestionCase):
        return "review/blind_stage.html", context | _up_to(case, question.subject)
    return "review/impression.html", context | {
        "titles": unit_titles(case.evidence),
        "sides": SIDES,
        "marking": marking(read),
    }


def blind_units(case: BaseCase, question: Question) -> Sequence[Evidence]:
    if isinstance(case, QuestionCase):
        stage = stage_of(case, question.subject)
        return units_through(case, stage) if stage else ()
    return [unit for unit in case.requestable if unit.is_imaging] or case.evidence


def _up_to(case: QuestionCase, subject: str) -> dict[str, Any]:
    stage = stage_of(case, subject)
    assert stage
    number = case.stages.index(stage) + 1
    return {
        "subject": subject,
        "number": number,
        "count": len(case.stages),
        "question": stage.question,
        "step": {"id": "", "options": options_of(STAGE_ANSWER, case, subject)},
        "titles": case.keys,
        "walks": [stage_walk(case, case.stages[:number])],
    }
