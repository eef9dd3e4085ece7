"""What is particular to an adjudicator's sitting. Its lease, draft and room are those of any read."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from difflib import SequenceMatcher, get_close_matches
from enum import StrEnum
from typing import Any, NamedTuple

from django.db import models
from django.db.models import QuerySet

from adjudication.gold.questions import QuestionKind
from adjudication.gold.standing import hold_basis
from adjudication.review import leases
from adjudication.review.box_words import has_boxes, in_words
from adjudication.review.concerns import LONGEST_CONCERN, raise_concern, raise_drafted
from adjudication.review.eligibility import avoids_references, not_blind, to_rule_on
from adjudication.review.models import Answer, Concern, Purpose, Question, Read, Ruling
from adjudication.review.panes import Mask, unit_titles
from adjudication.review.refreshing import refresh_cases, refresh_stale_among
from adjudication.review.replies import Reply
from cases.models import Case
from cases.records import BaseCase
from cases.revisions import set_retired
from projects import audit
from projects.models import Member
from projects.prepared import prepared
from projects.protocols import current_protocol
from projects.transactions import writing
from projects.versions import StaleError, require_seen, version_of
from scoring.entries import Entries, spelt_plainly
from scoring.errors import InputError
from scoring.gold import State
from scoring.highlights import Highlights, passages
from scoring.reveal_order import ranks, relations
from scoring.text import normalise
from scoring.values import Groups, Lines, Order, Text, Value

# An adjudicator's own blind answers, which the protocol can ask for before a ruling.


def to_answer_first(member: Member, questions: list[Question]) -> list[Question]:
    """Without a dispute there is nothing to be swayed by, so the question is not asked twice."""
    if not current_protocol(member.project).settings.adjudicators_answer_first:
        return []
    due = _unanswered(member, Question.objects.filter(pk__in=[question.pk for question in questions]))
    return list(due)


def must_answer_first(member: Member, case: Case) -> bool:
    if not member.adjudicates or not current_protocol(member.project).settings.adjudicators_answer_first:
        return False
    return _unanswered(member, to_rule_on(member).filter(case=case)).exists()


def already_seen(read: Read) -> set[int]:
    """Its questions whose answers the adjudicator has met before, in the results or an earlier dispute."""
    protocol = current_protocol(read.member.project).settings.model_copy(update={"authors_may_read": True})
    return set(read.questions.filter(not_blind(read.member, protocol)).values_list("pk", flat=True))


def _unanswered(member: Member, questions: QuerySet[Question]) -> QuerySet[Question]:
    # By sitting, since "not usable" ends one with its other questions unanswered.
    sat = member.reads.filter(purpose=Purpose.PRE_RULING, state=Read.State.SUBMITTED)
    disputed = questions.filter(state=State.DISPUTED)
    return disputed.exclude(reads__in=sat).exclude(answers__member__in=member.accounts)


# The next dispute, which the browser fetches ahead and shows once the server has said that it still holds.


def may_be_sent_ahead(current: Read) -> bool:
    """Sending it records an exposure. Nobody loses a blind answer for a page that they may never see."""
    member = current.member
    answers_first = current_protocol(member.project).settings.adjudicators_answer_first
    return current.is_ruling and not answers_first and not avoids_references(member)


def page_version(read: Read) -> str:
    """Take it before building the page."""
    disputes = dispute_versions(read.questions_at_hand)
    return version_of(read.pk.hex, sitting_version(read.case.current_id, disputes))


# Where the readers' answers differ.


class MarkedText(NamedTuple):
    text: str
    differs: bool
    # What tells a series from the others.
    detail: str = ""
    is_heading: bool = False


def marked_lines(
    kind: QuestionKind, value: Value, everyone: Sequence[Value], case: BaseCase, subject: str, mask: Mask
) -> list[list[MarkedText]]:
    """The value in lines of parts. Each step or group is a headed line, and a text is split into words."""
    value_type = kind.value_type
    titles = unit_titles(case.evidence)
    if isinstance(value_type, Order) and value:
        moved = _moved_units(everyone)
        return [_headed(f"Step {number}", tier, moved, case) for number, tier in enumerate(value, 1)]
    if isinstance(value_type, Groups) and not value:
        return [[MarkedText("Each is needed", any(everyone))]]
    if isinstance(value_type, Groups):
        return [
            _headed(
                Groups.heading(group),
                group,
                group if any(group not in other for other in everyone) else (),
                case,
            )
            for group in value
        ]
    if isinstance(value_type, Entries):
        return _marked_entries(value, kind.proposed(case, subject) or [], mask)
    if isinstance(value_type, Text | Lines) and value:
        # Masked first, since a date or an address is not known again word by word.
        others = [normalise(mask(value_type.describe(other, titles))).split() for other in everyone]
        words = mask(value_type.describe(value, titles)).split()
        return [[MarkedText(word, any(normalise(word) not in other for other in others)) for word in words]]
    if isinstance(value_type, Highlights) and value:
        shared = [item for passage in passages(everyone) if all(passage) for own in passage for item in own]
        return [[MarkedText(value_type.describe([item], titles), item not in shared)] for item in value]
    differs = not has_boxes(kind) and len({value_type.identity(other) for other in everyone}) > 1
    return [[MarkedText(in_words(kind, case, subject, value, titles), differs)]]


def _headed(heading: str, ids: list[str], differing: Collection[str], case: BaseCase) -> list[MarkedText]:
    titles, units = unit_titles(case.evidence), {unit.id: unit for unit in case.evidence}
    has_several_regions = len({unit.region.casefold() for unit in case.evidence}) > 1
    parts = [MarkedText(heading, False, is_heading=True)]
    for id_ in ids:
        facts = (units[id_].region if has_several_regions else "", units[id_].view)
        detail = " · ".join(fact for fact in facts if fact not in titles[id_])
        parts.append(MarkedText(titles[id_], id_ in differing, detail))
    return parts


def _marked_entries(value: Value, proposal: list[str], mask: Mask) -> list[list[MarkedText]]:
    """Just what the reader changed in the proposal, since a rubric is long and most of it stays."""
    own, proposed = ({spelt_plainly(line): mask(line) for line in lines} for lines in (value, proposal))
    gone = [line for plain, line in proposed.items() if plain not in own]
    lines = []
    for line in (line for plain, line in own.items() if plain not in proposed):
        if not (was := get_close_matches(line, gone, n=1, cutoff=0.5)):
            lines.append([MarkedText("Added:", False), MarkedText(line, True)])
            continue
        gone.remove(was[0])
        old, new = was[0].split(), line.split()
        parts = [MarkedText("Changed:", False)]
        for change, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
            if change != "equal" and start < end:
                parts.append(MarkedText(f"[was: {' '.join(old[start:end])}]", True))
            if first < last:
                parts.append(MarkedText(" ".join(new[first:last]), change != "equal"))
        lines.append(parts)
    lines += [[MarkedText("Removed:", False), MarkedText(line, True)] for line in gone]
    return lines or [[MarkedText("Confirmed as proposed", False)]]


def _moved_units(orders: Sequence[Value]) -> set[str]:
    ranked = [set(ranks(order)) for order in orders]
    given = [relations(order) for order in orders]
    pairs = {
        pair for one in given for pair in one if len({other[pair] for other in given if pair in other}) > 1
    }
    return {unit for pair in pairs for unit in pair} | (set.union(*ranked) - set.intersection(*ranked))


# A ruling stands only on the answers that its author saw.


def dispute_versions(questions: Collection[Question]) -> dict[int, str]:
    """Take them before loading the answers to show, so that one which arrives in between counts as unseen."""
    said: dict[int, list[str]] = defaultdict(list)
    for table, question_id, pk in sorted(_judgements_on([each.pk for each in questions])):
        said[question_id].append(f"{table} {pk}")
    # The state too, since a change of protocol can end a dispute.
    return {each.pk: version_of(each.pk, each.state, said[each.pk]) for each in questions}


@prepared
def _judgements_on(question_ids: list[int]) -> QuerySet[Any, Any]:
    answers, rulings = (
        found.filter(question__in=question_ids).values_list(
            models.Value(found.model.__name__), "question", "pk"
        )
        for found in (Answer.objects.filter(purpose=Purpose.PRIMARY), Ruling.objects.all())
    )
    return answers.union(rulings, all=True)


def sitting_version(revision_id: int | None, disputes: Mapping[int, str]) -> str:
    """For what is done to the case as a whole."""
    return version_of(revision_id, sorted(disputes.values()))


def require_unchanged(read: Read, replies: Mapping[Question, Reply]) -> None:
    """The questions must have been loaded under the case's lock."""
    questions = sorted(replies, key=lambda question: question.pk)
    current, unseen = dispute_versions(questions), set[int]()
    # Whoever names no version has seen at least what there was when the sitting began.
    if unnamed := [question for question in questions if replies[question].dispute is None]:
        since = Answer.objects.filter(purpose=Purpose.PRIMARY, created_at__gt=read.started_at)
        unseen.update(since.filter(question__in=unnamed).values_list("question", flat=True))
    for question in questions:
        if question.pk in unseen:
            raise StaleError(_changed(read, question))
        require_seen(replies[question].dispute, current[question.pk], _changed(read, question))


def _changed(read: Read, question: Question) -> str:
    title = read.kind(question.kind).title
    outcome = ", and the readers now agree" if question.state == State.AGREED else ""
    return (
        f"The answers on “{title}” have changed since you ruled on it{outcome}. "
        "Nothing was submitted, and your rulings and reasons are kept. Reload the page to see what is left."
    )


# What an adjudicator can do other than rule.


class DisputeAction(StrEnum):
    SEND_BACK = "send_back"
    EXCLUDE = "exclude"
    UNCLEAR = "unclear"


def act_on_dispute(
    read: Read, action: DisputeAction, reason: str, question_id: int | None = None, *, seen: str | None = None
) -> None:
    """The first two end the sitting. Its draft returns if the case does. ``seen`` is a `sitting_version`."""
    member, reason = read.member, reason.strip()
    if not 0 < len(reason) <= LONGEST_CONCERN or "\0" in reason:
        raise InputError(f"Give a reason, in plain text of at most {LONGEST_CONCERN:,} characters.")
    refresh_stale_among(member.project, [read.case_id])
    with writing(member.project):
        read.refresh_from_db()
        if not read.is_ruling or read.state != Read.State.DRAFT:
            raise InputError("This dispute is no longer open. Reload the page.")
        case = read.case
        if action == DisputeAction.UNCLEAR:
            question = read.questions.filter(pk=question_id).first() if question_id else None
            raise_concern(member, case, reason, question=question, about=Concern.About.INSTRUCTIONS)
            return
        if case.is_retired:
            raise StaleError("This case has been excluded meanwhile.")
        require_seen(
            seen,
            sitting_version(case.current_id, dispute_versions(list(read.questions.all()))),
            "The case or its answers have changed since this page was opened. Reload it, and decide again.",
        )
        if action == DisputeAction.EXCLUDE:
            set_retired(case, True, by=member, reason=reason)
        else:
            basis = hold_basis(case.revision.number)
            case.decisions.create(member=member, kind="sent_back", basis=basis, reason=reason)
            # Naming the case would hint at its answers to a lead who may still read it.
            audit.record(member.project, member, "case.sent_back", "Sent a case back to its curator")
        raise_drafted(read, read.draft)
        leases.set_aside(read)
        refresh_cases(member.project, [case.pk])


def keep_held(case: Case, earlier: int) -> None:
    """A licence or a tag is no answer to an adjudicator who sent revision ``earlier`` back."""
    last = case.decisions.filter(basis=hold_basis(earlier)).order_by("pk").last()
    if last and last.kind == "sent_back":
        basis = hold_basis(case.revision.number)
        case.decisions.create(member_id=last.member_id, kind=last.kind, basis=basis, reason=last.reason)
