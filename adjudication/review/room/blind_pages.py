"""What a reader gets before the proposal. Never the record itself, so that no template can show too much."""

from typing import Any

from adjudication.review.models import Question, Read
from adjudication.review.panes import panes_of, unit_titles
from adjudication.review.room.marks import marking
from adjudication.review.room.options import options_of
from projects.protocols import current_protocol


def blind_page(read: Read, question: Question) -> tuple[str, dict[str, Any]]:
    """The template and its context: never the record itself, so that no template can show too much."""
    case, kind, panes = (
        read.case.revision.record,
        read.benchmark.question(question.kind),
        panes_of(read.benchmark),
    )
    return panes.first_look.template, {
        "read": read,
        "panes": panes,
        "case": {"history": case.history},
        "blind": True,
        "units": panes.first_look.evidence(case, question.subject),
        "titles": unit_titles(case.evidence),
        "basis": question.basis,
        "subject": question.subject,
        "step": {"id": "", "kind": kind, "options": options_of(kind, case, question.subject)},
        "marking": marking(read),
        "instructions": current_protocol(read.member.project).settings.instructions,
        **panes.first_look.context(case, question.subject),
    }
