"""The concerns that wait for a curator or the lead, and closing them."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from adjudication.review.blinding.visibility import reveal_concerns, withheld_cases
from adjudication.review.models import Concern
from adjudication.review.project_kinds import kinds_of
from adjudication.review.refreshing import refresh_stale
from cases.models import Case
from projects import audit
from projects.models import Member
from projects.transactions import writing


@dataclass(frozen=True)
class ShownConcern:
    id: int
    case: Case
    about: str
    question: str
    raised_by: str
    # None where the words wait on the case's page.
    text: str | None
    is_open: bool


@dataclass(frozen=True)
class Inbox:
    concerns: list[ShownConcern]
    # How many are on cases that the member may still read blind.
    hidden: int


def _addressed_to(member: Member) -> QuerySet[Concern]:
    """Those about the instructions go to the lead alone."""
    concerns = Concern.objects.filter(case__project=member.project).order_by("pk")
    if not member.manages:
        return concerns.none()
    concerns = concerns.select_related("case", "question", "raised_by")
    return concerns if member.leads else concerns.filter(about=Concern.About.CASE)


def inbox(member: Member, *, closed_too: bool = False) -> Inbox:
    # An edit may have ended one that follows from gold.
    refresh_stale(member.project)
    concerns = list(_addressed_to(member) if closed_too else _addressed_to(member).filter(closed_by=None))
    shown = reveal_concerns(member, concerns)
    return Inbox(_shown(member, shown), len(concerns) - len(shown))


def home_inbox(member: Member) -> Inbox:
    """Someone who also reads gets no words here, so that opening Home never costs them a later read."""
    if not member.is_reader:
        return inbox(member)
    concerns = list(_addressed_to(member).filter(closed_by=None))
    withheld = withheld_cases(member) if concerns else set()
    shown = [concern for concern in concerns if concern.case_id not in withheld]
    return Inbox(_shown(member, shown, with_words=False), len(concerns) - len(shown))


def concerns_on(member: Member, case: Case) -> list[ShownConcern]:
    return _shown(member, reveal_concerns(member, list(_addressed_to(member).filter(case=case))))


def close_concern(member: Member, concern_id: int) -> Concern:
    concern = get_object_or_404(_addressed_to(member), pk=concern_id)
    if concern.case_id in withheld_cases(member):
        raise Http404
    with writing(member.project):
        if Concern.objects.filter(pk=concern.pk, closed_by=None).update(closed_by=member):
            # Not the case, since a blind lead reads the audit trail.
            audit.record(member.project, member, "concern.closed", f"Closed flag {concern.pk}")
    return concern


def _raiser(concern: Concern, shown_to: Member) -> str:
    if not concern.raised_by:
        return "Workup"
    # Whoever may rule must not know whose answer is whose.
    return "A physician" if shown_to.adjudicates else concern.raised_by.name


def _shown(member: Member, concerns: Iterable[Concern], with_words: bool = True) -> list[ShownConcern]:
    kinds = kinds_of(member.project)
    return [
        ShownConcern(
            id=concern.pk,
            case=concern.case,
            about=concern.about,
            question=kinds[concern.question.kind].title if concern.question and with_words else "",
            raised_by=_raiser(concern, member),
            text=concern.text if with_words else None,
            is_open=concern.closed_by_id is None,
        )
        for concern in concerns
    ]
