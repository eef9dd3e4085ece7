"""Declaring two accounts one person, or undoing that, and what it does to labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db.models import Max

from adjudication.gold.case_data import CaseData
from adjudication.gold.labels import CaseGold, derive
from adjudication.review.blinding.visibility import Scope
from adjudication.review.eligibility import asked_questions, barred_as
from adjudication.review.leases import set_aside
from adjudication.review.linked_accounts import closed_accounts
from adjudication.review.loading import load_case_data
from adjudication.review.models import Answer, Exposure, ExposureType, Phase, Purpose, Question, Read, Ruling
from adjudication.review.refreshing import refresh_stale
from cases.revisions import mark_changed
from projects import declarations
from projects.models import Member, Role
from projects.progress import in_batches, silent
from projects.protocols import current_protocol
from projects.transactions import snapshot, writing
from projects.versions import require_seen, version_of
from scoring.values import Value, ValueType

_STALE = "Nothing was declared: these members or their answers have changed. Look at the figures again."


@dataclass
class LabelChanges:
    """The counts leave out what the lead may still be asked, as even a count can give an answer away."""

    # Settled now, and not afterwards.
    reopened: int = 0
    # Settled both now and afterwards, with another value.
    changed: int = 0
    # Settled only afterwards.
    settled: int = 0
    cases_left_out: int = 0
    state: str = ""
    references_reopened: set[int] = field(default_factory=set)

    def figures(self) -> dict[str, object]:
        counts = {name: getattr(self, name) for name in ("reopened", "changed", "settled", "cases_left_out")}
        return counts | {"version": version_of(self.state, counts)}

    def add(self, case_id: int, before: CaseGold, after: CaseGold, scope: Scope) -> None:
        self.cases_left_out += case_id in scope.whole or case_id in scope.grades
        was, now = (
            {each.key: each for each in case.current if each.gold.state.settled} for case in (before, after)
        )
        for key, label in (now | was).items():
            if key not in now and label.kind.graded_against:
                self.references_reopened.add(case_id)
            if scope.hides(case_id, label.kind.phase):
                continue
            if key not in now:
                self.reopened += 1
            elif key not in was:
                self.settled += 1
            elif not _is_the_same(label.kind.value_type, was[key].gold.value, now[key].gold.value):
                self.changed += 1


def _is_the_same(value_type: ValueType, was: Value, now: Value) -> bool:
    """A box or a number that moves at all is changed gold."""
    return bool(was == now) if value_type.level else value_type.requiring(1).agree(was, now)


def preview(member: Member, other: Member, *, is_same: bool, by: Member) -> LabelChanges:
    project, scope = by.project, _scope(by)
    with snapshot():
        counted_as, accounts = _plan(member, other, is_same)
        effect = LabelChanges(state=_state(member, other))
        for some in in_batches(_cases_of(accounts), 50, "", silent):
            after = load_case_data(project, some, with_verdicts=False, counted_as=counted_as)
            for pk, before in load_case_data(project, some, with_verdicts=False).items():
                if _tally(before) != _tally(after[pk]):
                    effect.add(pk, derive(before), derive(after[pk]), scope)
    return effect


def declare(
    member: Member, other: Member, *, is_same: bool, reason: str, by: Member, seen: str | None = None
) -> LabelChanges:
    project, effect = by.project, preview(member, other, is_same=is_same, by=by)
    require_seen(seen, effect.figures()["version"], _STALE)
    with writing(project):
        _, accounts = _plan(member, other, is_same)
        require_seen(effect.state, _state(member, other), _STALE)
        declarations.record(member, other, is_same=is_same, reason=reason, by=by)
        mark_changed(project, _cases_of(accounts))
        _record_references_seen(effect.references_reopened)
        _end_needless_reads(member)
    refresh_stale(project)
    return effect


def _scope(lead: Member) -> Scope:
    """A lead who reads may be asked what is settled today, once it has reopened."""
    scope = Scope.of(lead)
    if not lead.is_reader:
        return scope
    barred = barred_as(lead, Role.READER, current_protocol(lead.project).settings)
    spots = set(asked_questions(lead.project).exclude(barred).values_list("case", "phase").distinct())
    whole = scope.whole | {case for case, phase in spots if phase == Phase.CASE}
    return Scope(lead, whole, (scope.grades | {case for case, _ in spots}) - whole)


def _tally(case_data: CaseData) -> tuple[int, ...]:
    """If this stays the same, only pseudonyms differ."""
    voices = {(each.question, each.person) for each in case_data.answers if each.purpose == Purpose.PRIMARY}
    return len(voices), len(case_data.answers), len(case_data.rulings)


def _plan(member: Member, other: Member, is_same: bool) -> tuple[Mapping[int, int], set[int]]:
    """The closed accounts as they would be, and all accounts of the people whom that changes."""
    member.refresh_from_db()
    other.refresh_from_db()
    counted_as = declarations.counted_as_after(member, other, is_same=is_same)
    now = closed_accounts(member.project)
    moved = {pk for link in counted_as.items() ^ now.items() for pk in link}
    return counted_as, moved | {pk for pk, kept in now.items() if kept in moved}


def _cases_of(accounts: set[int]) -> list[int]:
    answered, ruled = (
        model.objects.filter(member__in=accounts).values_list("question__case", flat=True)
        for model in (Answer, Ruling)
    )
    return sorted(answered.union(ruled))


def _state(member: Member, other: Member) -> str:
    judged = [m.objects.filter(member__in=(member, other)).aggregate(Max("pk")) for m in (Answer, Ruling)]
    return version_of(member.version, other.version, member.project.declarations.count(), judged)


def _record_references_seen(case_ids: set[int]) -> None:
    """A trajectory read showed the diagnosis that is open again, so its reader is not blind to it."""
    reads = Read.objects.filter(case__in=case_ids, phase=Phase.TRAJECTORY).exclude(state=Read.State.AHEAD)
    Exposure.objects.bulk_create(
        (
            Exposure(member_id=member, case_id=case, of=ExposureType.CASE_ANSWERS)
            for member, case in set(reads.values_list("member", "case"))
        ),
        ignore_conflicts=True,
    )


def _end_needless_reads(member: Member) -> None:
    """The queue brings back the part that the person may still do, with its draft."""
    protocol = current_protocol(member.project).settings
    in_hand = member.reads.filter(state__in=(Read.State.DRAFT, Read.State.AHEAD), purpose=Purpose.PRIMARY)
    for read in in_hand:
        if Question.objects.filter(barred_as(member, read.role, protocol), reads=read).exists():
            set_aside(read)
