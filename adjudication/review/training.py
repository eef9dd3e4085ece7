"""Preparing readers: the instructions that they acknowledge, and settled cases that they do for practice."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from typing import Any, Literal

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from adjudication.gold.case_data import NOT_ASKED
from adjudication.gold.labels import CaseGold, Label, derive
from adjudication.gold.standing import Status
from adjudication.review.blinding.identifiers import identifier_mask
from adjudication.review.blinding.masking import name_mask
from adjudication.review.blinding.visibility import record_feedback
from adjudication.review.box_words import BoxedPicture, on_its_picture
from adjudication.review.disputes import MarkedText, marked_lines
from adjudication.review.eligibility import asked_questions, not_blind, reserved_cases
from adjudication.review.linked_accounts import PERSON_NUMBER
from adjudication.review.loading import case_gold, load_case_data
from adjudication.review.models import (
    Acknowledgement,
    Answer,
    CaseStanding,
    Phase,
    Purpose,
    Question,
    Read,
    TrainingCase,
)
from adjudication.review.own_reads import own_answers
from adjudication.review.panes import unit_titles
from adjudication.review.qualifications import stated
from adjudication.review.refreshing import refresh_stale
from adjudication.review.sittings import arrange
from cases.models import Case
from projects import audit
from projects.models import Member, Project, Protocol
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError
from scoring.gold import State
from scoring.values import Value

SETTLED = (State.AGREED.value, State.RULED.value)
Change = tuple[Literal["same", "removed", "added"], str]


def set_training_case(case: Case, is_training: bool, *, by: Member) -> None:
    refresh_stale(case.project)
    with writing(case.project):
        if not is_training:
            changed = bool(TrainingCase.objects.filter(case=case).delete()[0])
        elif not teachable(case.project).filter(case=case).exists():
            settled = CaseStanding.objects.filter(case=case, status=Status.SETTLED).exists()
            lack = "has no settled answers to learn from" if settled else "is not settled"
            raise InputError(f"Case {case} {lack}. Choose one that physicians have finished.")
        else:
            changed = TrainingCase.objects.get_or_create(case=case)[1]
        if changed:
            summary = f"Added case {case} to" if is_training else f"Took case {case} out of"
            audit.record(case.project, by, "training.changed", f"{summary} the training set")


def teachable(project: Project) -> QuerySet[Question]:
    """Feedback is an exposure. So it stops short of the first run with a question that is not settled."""
    unsettled = Question.objects.filter(
        case=OuterRef("case"), phase=OuterRef("phase"), asked=True, first_run__lte=OuterRef("first_run")
    ).exclude(state__in=SETTLED)
    return asked_questions(project).filter(
        ~Exists(unsettled), is_live=True, case__standing__status=Status.SETTLED
    )


def training_due(member: Member) -> list[list[Question]]:
    """The member's remaining training reads, case reads first. What they know already is left out."""
    if not member.is_reader or not TrainingCase.objects.filter(case__project=member.project).exists():
        return []
    own = Answer.objects.filter(member__in=member.accounts)
    # What was locked on the way does not finish a training read.
    unfinished = Q(purpose=Purpose.TRAINING, read__state__in=(Read.State.DRAFT, Read.State.SET_ASIDE))
    answered = (
        own.filter(question__case=OuterRef("case"), question__phase=OuterRef("phase"))
        .filter(Q(question__in_force=True) | Q(purpose=Purpose.TRAINING))
        .exclude(unfinished)
    )
    questions = (
        teachable(member.project)
        .filter(~Exists(answered), ~Exists(own.filter(question=OuterRef("pk"))), case__training__isnull=False)
        .exclude(not_blind(member, current_protocol(member.project).settings))
        .exclude(case__in=reserved_cases(member))
    )
    reads = defaultdict(list)
    for question in questions:
        reads[question.phase != Phase.CASE, question.case_id].append(question)
    return [reads[key] for key in sorted(reads)]


def training_required(member: Member) -> list[list[Question]]:
    """It is a gate in the queue, and no bar, so questions wait for a trainee instead of being stranded."""
    return training_due(member) if current_protocol(member.project).settings.training_first else []


def finish_training(read: Read) -> None:
    """With the submission, so that no primary read can slip in before the feedback is on record."""
    # By its answers, since a question that was locked has left the read.
    asked = Question.objects.filter(Q(reads=read) | Q(answers__in=own_answers(read)))
    last_run = asked.aggregate(last=Max("first_run"))["last"]
    record_feedback(read.member, read.case, Phase(read.phase), last_run)


# Training answers beside gold: the reader's feedback, and the lead's overview.


@dataclass(frozen=True)
class Feedback:
    title: str
    subject: str
    matches: bool
    # Empty for "cannot judge".
    given: list[list[MarkedText]]
    gold: list[list[MarkedText]]
    reason: str
    given_picture: BoxedPicture | None
    gold_picture: BoxedPicture | None


def feedback_on(read: Read) -> list[Feedback]:
    """Differences first. Questions that have reopened since are left out."""
    case, mask = case_gold(read.case), name_mask(read.member.project)
    record, hide = case.data.record, identifier_mask(read.member, read.case)
    titles = unit_titles(record.evidence)
    settled = {label.key for label in case.current if label.gold.state.settled}
    given = own_answers(read).select_related("question")
    answers = {answer.question: answer.value for answer in given if NOT_ASKED not in answer.flags}
    questions = [question for question in answers if question.key in settled]
    rows = []
    for placed in arrange(case, questions, seed=read.pk.hex)[0]:
        label, value = placed.label, answers[placed.question]
        both = [each for each in (value, label.gold.value) if each is not None]
        picture_with = partial(on_its_picture, read.member.project, label.kind, record, placed.subject.id)
        rows.append(
            Feedback(
                title=f"{placed.letter} · {label.kind.title}" if placed.letter else label.kind.title,
                subject=titles.get(placed.subject.id) or mask(placed.subject.text),
                matches=_matches_gold(label, value),
                given=[]
                if value is None
                else marked_lines(label.kind, value, both, case.reference, placed.subject.id, hide),
                gold=marked_lines(
                    label.kind, label.gold.value, both, case.reference, placed.subject.id, hide
                ),
                reason=mask(label.rulings[-1].reason) if label.rulings else "",
                given_picture=picture_with(value),
                gold_picture=picture_with(label.gold.value),
            )
        )
    return hide.over(sorted(rows, key=lambda row: row.matches))


def _matches_gold(label: Label, value: Value | None) -> bool:
    value_type = label.kind.value_type.under(label.gold.rule.version).requiring(label.gold.rule.least_overlap)
    return value is not None and value_type.agree(value, label.gold.value)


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
            "instructions_current": member.pk in latest and _same_wording(latest[member.pk], protocol),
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
            if answer.purpose == Purpose.TRAINING and NOT_ASKED not in answer.flags:
                marks[answer.person].append(_matches_gold(label, answer.value))
    return marks


# Which version of the instructions each reader has seen, and what has changed since.


@dataclass(frozen=True)
class UnreadInstructions:
    protocol: Protocol
    # The version that they last acknowledged, if any.
    earlier: Protocol | None

    @property
    def changes(self) -> list[Change]:
        if not self.earlier:
            return []
        return _changes_between(self.earlier.settings.instructions, self.protocol.settings.instructions)


def unread_instructions(member: Member) -> UnreadInstructions | None:
    """A new protocol with the same wording is no reason to interrupt anyone."""
    protocol = current_protocol(member.project)
    if not protocol.settings.instructions.strip():
        return None
    last = member.acknowledgements.select_related("protocol").order_by("protocol__version").last()
    earlier = last.protocol if last else None
    return None if earlier and _same_wording(earlier, protocol) else UnreadInstructions(protocol, earlier)


def _same_wording(one: Protocol, other: Protocol) -> bool:
    return one.settings.instructions.split() == other.settings.instructions.split()


def acknowledge(member: Member, version: int) -> None:
    """``version`` is the one that was shown, which may no longer be the latest."""
    with writing(member.project):
        protocol = member.project.protocols.filter(version=version).first()
        if not protocol:
            raise InputError("The protocol has no such version. Reload the page.")
        Acknowledgement.objects.get_or_create(member=member, protocol=protocol)


def _changes_between(old: str, new: str) -> list[Change]:
    before, after = (re.findall(r"\S+\s*", text.strip() + " ") for text in (old, new))
    matcher = SequenceMatcher(None, [w.strip() for w in before], [w.strip() for w in after])
    changes: list[Change] = []
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        if tag in ("replace", "delete"):
            changes.append(("removed", "".join(before[old_start:old_end])))
        if tag != "delete":
            changes.append(("same" if tag == "equal" else "added", "".join(after[start:end])))
    return changes
