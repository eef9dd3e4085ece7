"""Rule 1 for pictures: a person gets just those that a page which they may open would show them.

A picture is authorised from the reads and exposures on record, and not by a signed address, which would
outlive a recusal or a role. Each process keeps what a read has been allowed, so a frame costs one query.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from adjudication.review.blinding.first_looks import first_look_due
from adjudication.review.blinding.later_turns import all_in_sight, in_sight, locked_questions
from adjudication.review.eligibility import exposures_of
from adjudication.review.loading import gold_for_room
from adjudication.review.models import Amendment, ExposureType, Phase, Read, Recusal, Reservation, find_read
from adjudication.review.panes import panes_of
from adjudication.trajectories.played_pictures import conversations
from cases.models import Revision
from cases.revisions import published_cases
from cases.text_search.places import replacements, shown_in
from cases.text_search.searching import is_searching, pending_as_shown
from projects.models import Member, Project
from projects.prepared import prepared
from projects.transactions import pages_of

_HASH = re.compile('"([0-9a-f]{64})"')


def may_see_picture(member: Member, sha256: str) -> bool:
    """Or a stack."""
    return bool(pictures_allowed(member, [sha256]))


def pictures_allowed(member: Member, hashes: Iterable[str]) -> list[str]:
    """One case that shows it is enough, and a blacked-out copy goes with its original."""
    asker = _Asker(member)
    return [
        each
        for each in hashes
        if _is_shown(asker, each) or any(_is_shown(asker, other) for other in asker.alike(each))
    ]


@dataclass
class _Asker:
    """What is read once for all the pictures of a request, if it is needed."""

    member: Member

    @cached_property
    def in_hand(self) -> list[tuple[UUID, str]]:
        return _in_hand(self.member.pk, self.member.accounts, self.member.roles, timezone.now())

    @cached_property
    def may_be_blind(self) -> bool:
        return self.member.is_reader or bool(_reservations(self.member.pk))

    @cached_property
    def _copies(self) -> dict[str, str]:
        return replacements(self.member.project)

    def alike(self, sha256: str) -> set[str]:
        copy = self._copies.get(sha256) or sha256
        return {copy, *(original for original, its in self._copies.items() if its == copy)} - {sha256}


def unsearched_in(read: Read) -> list[str]:
    """The images that the read must wait for, those of its later steps too. Usually this makes no query."""
    project = read.member.project
    return pending_as_shown(project, _images_of(read, project.change_count)) if is_searching(project) else []


@lru_cache(maxsize=128)
def _images_of(read: Read, change_count: int) -> set[str]:
    shown = shown_in(read.case.revision.record)
    return shown.union(_in_trajectories(read, whole=True)) if read.phase == Phase.TRAJECTORY else shown


def _is_shown(asker: _Asker, sha256: str) -> bool:
    member = asker.member
    if (member.manages or member.adjudicates) and _is_on_a_case_page(asker, sha256):
        return True
    # Nearly always the read on screen or the next, which are found without knowing whose picture it is.
    if _is_in_a_read(member, asker.in_hand, sha256):
        return True
    ended = _not_open(member.pk, member.accounts, member.roles)
    ended = ended.filter(case__in=_cases_holding(member.project, sha256)).order_by("-lease_until")
    return _is_in_a_read(member, ended.values_list("pk", "state"), sha256)


def _not_open(member_id: int, accounts: list[int], roles: list[str]) -> QuerySet[Read]:
    """The other reads that still give their pictures."""
    reads = Read.objects.filter(member=member_id, role__in=roles).exclude(state=Read.State.DRAFT)
    recused = Recusal.objects.filter(member__in=accounts).values("case")
    return reads.exclude(state=Read.State.SET_ASIDE, was_shown=False).exclude(case__in=recused)


@prepared
def _in_hand(member_id: int, accounts: list[int], roles: list[str], now: datetime) -> QuerySet[Read, Any]:
    opened = Read.objects.filter(member=member_id, role__in=roles, state=Read.State.DRAFT)
    held = _not_open(member_id, accounts, roles).filter(state=Read.State.AHEAD, lease_until__gt=now)
    return opened.values_list("pk", "state").union(held.values_list("pk", "state"), all=True)


@lru_cache(maxsize=2048)
def _granted(*grounds: object) -> set[str]:
    """What has been allowed on these grounds, for the caller to add to. A refusal is never kept."""
    return set()


def _is_on_a_case_page(asker: _Asker, sha256: str) -> bool:
    """Those pages record an exposure before they show a case, so whoever may be blind needs one."""
    member, project, may_be_blind = asker.member, asker.member.project, asker.may_be_blind
    if member.manages and not may_be_blind:
        return True
    granted = _granted(member.pk, member.manages, may_be_blind, project.created_at, project.change_count)
    if sha256 in granted:
        return True
    seen = exposures_of(member).filter(of=ExposureType.REFERENCE).values("case")
    cases = published_cases(project).filter(pk__in=_cases_holding(project, sha256))
    cases = cases.filter(pk__in=seen) if may_be_blind else cases
    if member.manages:
        drafts = project.drafts.filter(Q(case__in=seen) | Q(case=None, editors=member))
        if cases.exists() or drafts.filter(data__icontains=sha256).exists():
            granted.add(sha256)
    else:
        granted.update(*(shown_in(case.revision.record) for case in cases.select_related("current")))
    return sha256 in granted


@prepared
def _reservations(member_id: int) -> QuerySet[Reservation, int]:
    return Reservation.objects.filter(member=member_id).values_list("pk", flat=True)[:1]


def _is_in_a_read(member: Member, states: Iterable[tuple[UUID, str]], sha256: str) -> bool:
    grants = {pk: _granted(pk, state, member.project.change_count) for pk, state in states}
    if any(sha256 in granted for granted in grants.values()):
        return True
    reads = []
    for read in filter(None, (find_read(member, pk) for pk in grants)):
        grants[read.pk] |= _shown_of_case(read)
        if sha256 in grants[read.pk]:
            return True
        reads.append(read)
    # Last, since this loads every trajectory of the case.
    for read in (read for read in reads if read.phase == Phase.TRAJECTORY):
        grants[read.pk].update(_in_trajectories(read))
        if sha256 in grants[read.pk]:
            return True
    return False


def _shown_of_case(read: Read) -> set[str]:
    case = read.case.revision.record
    if read.state != Read.State.SUBMITTED and (question := first_look_due(read)):
        shown = shown_in(
            case.model_copy(
                update={"evidence": panes_of(read.benchmark).first_look.evidence(case, question.subject)}
            )
        )
    else:
        shown = shown_in(case)
    # A read that has ended gives nothing that its case has gained since.
    has_changed = read.state != Read.State.DRAFT and read.revision_id != read.case.current_id
    if has_changed and not Amendment.objects.filter(read=read).exists():
        shown &= shown_in(read.revision.record)
    return shown


def _in_trajectories(read: Read, *, whole: bool = False) -> Iterator[str]:
    """A model may have seen an earlier revision, and a trajectory may have pictures of its own."""
    gold = gold_for_room(read.case, with_trajectories=True)
    questions = read.load_questions()
    locked = locked_questions(read, questions)
    if read.state == Read.State.SUBMITTED:
        # An amendment shows these too.
        questions, locked = [*questions, *locked], []
    questions = [each for each in questions if (each.kind, each.subject) in gold.labels]
    sight = (all_in_sight if whole else in_sight)(read, gold, questions, locked)
    yield from (each.subject.point.sha256 for each in sight.placed if each.subject.point)
    for timeline in sight.cut(panes_of(read.benchmark).timelines(gold.reference, sight.trajectories, str)):
        yield from timeline.images()


@dataclass
class _Holders:
    cases: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    change_count: int = -1
    lock: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=32)
def _holders(project_id: int, created_at: datetime) -> _Holders:
    return _Holders()


def _cases_holding(project: Project, sha256: str) -> list[int]:
    """In any revision or trajectory. It is kept in memory, or each thumbnail would search every case."""
    known = _holders(project.pk, project.created_at)
    with known.lock:
        if known.change_count < project.change_count:
            changed = {"case__project": project, "case__change_count__gt": known.change_count}
            for rows in (
                Revision.objects.filter(**changed),
                conversations(project).filter(**changed),
            ):
                pages = pages_of(rows, "case", Cast("data", TextField()), size=200)
                for _, case_id, text in chain.from_iterable(pages):
                    for held in _HASH.findall(text):
                        known.cases[held].add(case_id)
            known.change_count = project.change_count
        return list(known.cases.get(sha256, ()))
