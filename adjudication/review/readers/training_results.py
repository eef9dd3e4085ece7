"""Training answers beside gold: the reader's feedback, and the lead's overview."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from adjudication.gold.labels import CaseGold, Label, derive
from adjudication.review.allocation.sittings import arrange
from adjudication.review.loading import case_gold, load_case_data
from adjudication.review.masking import name_mask
from adjudication.review.models import Acknowledgement, Purpose, Read
from adjudication.review.one_person import PERSON_NUMBER
from adjudication.review.panes import unit_titles
from adjudication.review.readers.instructions import same_wording
from adjudication.review.readers.qualifications import stated
from adjudication.review.room.differences import Part, marked_lines
from projects.models import Project
from projects.protocols import current_protocol
from scoring.values import Value


@dataclass(frozen=True)
class Feedback:
    title: str
    subject: str
    matches: bool
    # Empty for "cannot judge".
    given: list[list[Part]]
    gold: list[list[Part]]
    reason: str


def matches_gold(label: Label, value: Value | None) -> bool:
    return value is not None and label.kind.value_type.agree(value, label.gold.value)


def feedback_on(read: Read) -> list[Feedback]:
    """Differences first. Questions that have reopened since are left out."""
    case, mask = case_gold(read.case), name_mask(read.member.project)
    record = case.data.record
    titles = unit_titles(record.evidence)
    settled = {label.key for label in case.current if label.gold.state.settled}
    answers = {answer.question: answer.value for answer in read.answers.select_related("question")}
    questions = [question for question in answers if question.key in settled]
    rows = []
    for placed in arrange(case, questions, seed=read.pk.hex)[0]:
        label, value = placed.label, answers[placed.question]
        both = [each for each in (value, label.gold.value) if each is not None]
        rows.append(
            Feedback(
                title=f"{placed.letter} · {label.kind.title}" if placed.letter else label.kind.title,
                subject=titles.get(placed.subject.id) or mask(placed.subject.text),
                matches=matches_gold(label, value),
                given=[]
                if value is None
                else marked_lines(label.kind, value, both, case.reference, placed.subject.id),
                gold=marked_lines(label.kind, label.gold.value, both, case.reference, placed.subject.id),
                reason=mask(label.rulings[-1].reason) if label.rulings else "",
            )
        )
    return sorted(rows, key=lambda row: row.matches)


def physician_rows(project: Project) -> list[dict[str, Any]]:
    """Totals only, so that they give nothing away to a lead who reads."""
    done = Read.objects.filter(case__project=project, purpose=Purpose.TRAINING, state=Read.State.SUBMITTED)
    sittings = list(done.values_list(PERSON_NUMBER, "case"))
    cases_data = load_case_data(project, sorted({case for _, case in sittings})) if sittings else {}
    marks = _marks([derive(case_data) for case_data in cases_data.values()])
    seen = Acknowledgement.objects.filter(member__project=project).select_related("protocol")
    latest = {each.member_id: each.protocol for each in seen.order_by("protocol__version")}
    protocol = current_protocol(project)
    return [
        {
            "number": member.number,
            "name": member.name,
            "pseudonym": member.pseudonym,
            **stated(member),
            "instructions_version": latest[member.pk].version if member.pk in latest else None,
            "instructions_current": member.pk in latest and same_wording(latest[member.pk], protocol),
            "training_reads": sum(reader == member.number for reader, _ in sittings),
            "training_answers": len(marks[member.pseudonym]),
            "training_matches": sum(marks[member.pseudonym]),
        }
        for member in project.members.filter(same_as=None).select_related("qualification")
        # Those who have left are still named in releases.
        if member.is_reader or member.adjudicates or not member.roles
    ]


def _marks(cases: list[CaseGold]) -> dict[str, list[bool]]:
    marks = defaultdict(list)
    for label in (label for case in cases for label in case.current if label.gold.state.settled):
        for answer in label.answers:
            if answer.purpose == Purpose.TRAINING:
                marks[answer.person].append(matches_gold(label, answer.value))
    return marks
