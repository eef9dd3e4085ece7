"""What stands in the way of a release. Unfinished grading never does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.urls import reverse

from adjudication.curation.check_reports import findings_open_to, record_showing
from adjudication.gold.labels import CaseGold
from adjudication.gold.standing import Status, standing
from adjudication.releases.contents.gathering import Gathered
from adjudication.releases.contents.manifest import NO_WINDOW
from adjudication.releases.contents.member_names import MemberNames
from adjudication.releases.contents.public_fields import allowed_case
from adjudication.releases.faces import head_volumes, volumes_shown_to
from adjudication.releases.placements import (
    cases_in_window,
    exportable_cases,
    held_out_keys,
    left_out_of,
    releasable_cases,
)
from adjudication.results.signals import Blocker, Blockers
from adjudication.review.blinding.stand_ins import StandIns
from adjudication.review.models import Answer, Ruling
from adjudication.review.project_kinds import kinds_of
from adjudication.review.refreshing import refresh_stale
from cases.caching import CaseCache
from cases.checks.common import (
    BURNED_IN,
    IDENTIFIER,
    MISSING_LICENCE,
    OUTDATED_SERIES,
    UNCONFIRMED,
    UNPLACED_SERIES,
)
from cases.checks.leaks import LEAK
from cases.identifiers.text import identifier_spans
from cases.models import Case
from cases.project_checks import CaseFinding, project_findings
from cases.removed_images import owed_purges
from cases.revisions import benchmark_of, published_cases
from cases.text_search.searching import search_progress
from projects.models import Member, Project, Role
from projects.progress import in_batches, silent
from projects.protocols import current_protocol, set_protocol
from projects.transactions import snapshot, writing
from scoring.dates import PublicationWindow
from scoring.digests import digest
from scoring.errors import InputError
from scoring.text import texts_in
from scoring.wording import count_of, some_of

UNSETTLED = "unsettled"
_FINAL, _PUBLIC, _BOTH = "a final release", "a public release", "a final or public release"
_BLOCKING = {
    UNCONFIRMED: _BOTH,
    UNPLACED_SERIES: _BOTH,
    LEAK: _PUBLIC,
    IDENTIFIER: _PUBLIC,
    BURNED_IN: f"{_PUBLIC}, and any release if it may identify a patient",
    OUTDATED_SERIES: _PUBLIC,
    MISSING_LICENCE: _PUBLIC,
}


@dataclass(frozen=True)
class Obstacle:
    kind: str
    title: str
    blocks: str
    # The page on which all of them can be put right.
    fix: str
    remedy: str
    # Each case's id and page.
    cases: list[dict[str, str]]


class _Found(NamedTuple):
    """An `Obstacle`, with the keys and primary keys of its cases."""

    kind: str
    title: str
    blocks: str
    fix: str
    remedy: str
    cases: dict[str, int]

    @property
    def counted(self) -> Blocker:
        return Blocker(self.title, len(self.cases), self.remedy, self.fix)


def readiness(me: Member, window: PublicationWindow = NO_WINDOW) -> dict[str, Any]:
    """``not_checked`` counts the cases whose findings are kept from a member who may yet read them."""
    project = me.project
    refresh_stale(project)
    rows, not_checked = findings_open_to(me)
    intake = cases_in_window(project, window)
    rows = _blocking(project, rows, intake.keys)
    record_showing(me, rows)
    ids = StandIns(me)

    def listed(found: _Found) -> Obstacle:
        pages = [
            {"case_id": ids.of(key), "page": reverse("case", args=[project.slug, pk])}
            for key, pk in found.cases.items()
        ]
        return Obstacle(found.kind, found.title, found.blocks, found.fix, found.remedy, pages)

    counted = {"window": intake.stated["window"] | {"inside": len(intake.keys)}} if window else {}
    found = (
        _of_unsettled(project, intake.keys),
        *_of_findings(project, rows),
        *_of_publishing(me, intake.keys),
    )
    return {
        "obstacles": [listed(each) for each in found if each.cases],
        "not_checked": not_checked,
        "purges_owed": len(owed_purges(project)),
        "unsearched_images": search_progress(project)["pending"],
        **counted,
    }


def blockers(me: Member, *, public: bool) -> Blockers:
    """`readiness` in counts. It names no case, so it costs its viewer no blind read."""
    project = me.project
    if unsettled := _unsettled(project).count():
        return Blockers(unsettled)
    rows, not_checked = findings_open_to(me)
    keys = cases_in_window(project, NO_WINDOW).keys
    rows = _blocking(project, rows, keys)
    # A watermark stands only in the way of a public release.
    held = {row.key for row in rows if row.finding.check == BURNED_IN.name and row.finding.blocks}
    found = _of_findings(project, rows)
    of_final = [
        each.counted._replace(cases=len(held)) if each.kind == BURNED_IN.name else each.counted
        for each in found
        if each.blocks == _BOTH or (each.kind == BURNED_IN.name and held)
    ]
    of_public = [each.counted for each in (*found, *_of_publishing(me, keys))] if public else []
    return Blockers(0, tuple(of_final), tuple(of_public), not_checked)


def _unsettled(project: Project) -> QuerySet[Case]:
    return releasable_cases(project).exclude(standing__status=Status.SETTLED)


def _of_unsettled(project: Project, keys: set[str]) -> _Found:
    cases = {key: pk for key, pk in _unsettled(project).values_list("key", "pk") if key in keys}
    progress = reverse("progress", args=[project.slug])
    return _Found(UNSETTLED, "Not settled", _FINAL, progress, "See the progress", cases)


def _of_findings(project: Project, rows: list[CaseFinding]) -> list[_Found]:
    found = []
    for check, blocks in _BLOCKING.items():
        fix = reverse("checks", args=[project.slug], query={"check": check.name})
        cases = {row.key: row.case_id for row in rows if row.finding.check == check.name}
        remedy = "See the findings"
        if check == BURNED_IN:
            fix, remedy = reverse("contact-sheet", args=[project.slug]), "Review the text in images"
        found.append(_Found(check.name, check.title, blocks, fix, remedy, cases))
    return [each for each in found if each.cases]


def _of_publishing(me: Member, keys: set[str]) -> list[_Found]:
    """What no check finds, and blocks only a public release."""
    project, found = me.project, []
    purge = reverse("purge", args=[project.slug])
    for kind, title, cases in (
        ("member_named", "A member's name or address", _naming_members(project, keys)),
        (
            "identifier_in_reason",
            "A likely identifier in the reason for leaving out",
            _identifying_reasons(project),
        ),
    ):
        found.append(_Found(kind, title, _PUBLIC, purge, "Edit it, or purge it", cases))
    volumes = volumes_shown_to(me, head_volumes(project, keys))
    found.append(
        _Found(
            "face",
            "No statement about the face",
            f"{_PUBLIC} with DICOM",
            reverse("faces", args=[project.slug]),
            "Make the statement",
            {each.case_id: each.case_pk for each in volumes if not each.statement},
        )
    )
    return [each for each in found if each.cases]


def references_unread(project: Project) -> bool:
    """Whether the protocol asks about the references, and nobody has answered."""
    now = current_protocol(project).settings
    accepting = now.model_copy(update={"accept_reference": True})
    waived = [
        kind.name
        for kind in kinds_of(project).values()
        if kind.is_asked_under(now) and not kind.is_asked_under(accepting)
    ]
    asked = {"question__case__project": project, "question__kind__in": waived}
    return bool(waived) and not any(model.objects.filter(**asked).exists() for model in (Answer, Ruling))


def accept_references(me: Member) -> None:
    with writing(me.project):
        now = current_protocol(me.project).settings
        if not (now.accept_reference or references_unread(me.project)):
            raise InputError(
                "Readers have begun on the references. You can still accept them under Protocol."
            )
        accepting = now.model_copy(update={"accept_reference": True})
        set_protocol(me.project, accepting, by=me, reason="The references are accepted unread.")


def refuse_findings(project: Project, included: set[str]) -> None:
    """For a public release. It names no case, since even that is a hint to a lead who reads."""
    found = {(row.finding.check, row.key) for row in _blocking(project, project_findings(project), included)}
    if counts := Counter(check for check, _ in found):
        listed = "; ".join(
            f"{check.title.lower()} in {count_of(counts[check.name], 'case')}"
            for check in _BLOCKING
            if counts[check.name]
        )
        raise InputError(
            f"A public release is blocked: {listed}. The Releases page and check_cases list them. "
            "Fix or waive each, or leave its case out."
        )
    if keys := list(_identifying_reasons(project)):
        raise InputError(
            f"A public release is blocked: the reason for leaving out or retiring {some_of(keys)} "
            "seems to hold an identifier. Give another reason, or purge it."
        )


@dataclass
class Objections(Gathered):
    """What freezing finds, case by case, that stands in a release's way."""

    unchecked: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    unsettled: list[str] = field(default_factory=list)
    naming_members: list[str] = field(default_factory=list)
    identifying: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any((self.unchecked, self.unplaced, self.unsettled, self.naming_members, self.identifying))

    def refuse_if_any(self) -> None:
        if unchecked := self.unchecked:
            raise InputError(
                f"{count_of(len(unchecked), 'case has', 'cases have')} images that nobody has checked for "
                f"burned-in text: {some_of(unchecked)}. Confirm or remove them in the editor."
            )
        if unplaced := self.unplaced:
            raise InputError(
                f"{count_of(len(unplaced), 'case has', 'cases have')} a series without a time point: "
                f"{some_of(unplaced)}. Set it in the editor."
            )
        if unsettled := self.unsettled:
            raise InputError(
                f"{count_of(len(unsettled), 'case is', 'cases are')} not settled: {some_of(unsettled)}. "
                "Finish reading or leave them out, or make the release provisional (--provisional)."
            )
        if named := self.naming_members:
            raise InputError(
                f"A public release is blocked: a member's name or address is in {some_of(named)}. "
                "Edit or purge it, or leave the case out."
            )
        if identifying := self.identifying:
            raise InputError(
                f"A public release is blocked: a tool's call or result seems to identify someone, in "
                f"{some_of(identifying)}. Purge it, or leave the case out."
            )


@dataclass(frozen=True)
class Requirements:
    provisional: bool
    public: bool
    names: MemberNames

    def objections_to(self, case: CaseGold, *, is_passed_on: bool) -> Objections:
        each, found = case.data, Objections()
        if (self.public or not self.provisional) and any(u.unconfirmed for u in case.reference.evidence):
            found.unchecked.append(each.case_id)
        if not self.provisional and any(unit.is_unplaced for unit in case.reference.evidence):
            found.unplaced.append(each.case_id)
        if not self.provisional and standing(case).status != Status.SETTLED:
            found.unsettled.append(each.case_id)
        if self.public and is_passed_on:
            records = [each.record, *{a.revision: a.seen for a in each.trajectories}.values()]
            played = (a.record for a in each.trajectories)
            values = [{"id": each.case_id}, *(record.model_dump() for record in (*records, *played))]
            values += [entry.document() for entry in (*each.answers, *each.rulings)]
            if self.forbids_a_name_in(values):
                found.naming_members.append(f"case {each.case_id}")
            outside = (
                text for a in each.trajectories for text in each.record.benchmark.release.unchecked(a.record)
            )
            # Tools stamp their results with the time.
            kinds = {what for text in outside for what, _ in identifier_spans(text)} - {"a full date"}
            found.identifying += [f"case {each.case_id} ({what})" for what in sorted(kinds)]
        return found

    def forbids_a_name_in(self, values: object) -> bool:
        """Questions rest on these texts, so a name cannot just be taken out of the copy."""
        return self.public and self.names.are_in("\0".join(set(texts_in(values))))


def names_of(project: Project) -> MemberNames:
    return MemberNames(_name_texts(project))


def _name_texts(project: Project) -> list[str]:
    people = [each for each in project.members.select_related("user") if each.roles != [Role.AGENT]]
    accounts = [each.user for each in people if each.user]
    return [*(each.name for each in people), *(t for u in accounts for t in (u.name, u.username, u.email))]


def _naming_members(project: Project, included: set[str]) -> dict[str, int]:
    """Of the cases themselves. Reading every answer and trajectory too is left to freezing."""
    if not benchmark_of(project).release.public:
        return {}
    people = _name_texts(project)
    names = MemberNames(people)

    def is_named(case: Case) -> bool:
        return names.may_be_in("\0".join(texts_in([case.key, case.revision.data]))) and names.are_in(
            "\0".join(texts_in([case.key, allowed_case(case.revision.record).model_dump()]))
        )

    def search(stale: Sequence[int]) -> dict[int, str]:
        return {
            case.pk: "named" if is_named(case) else ""
            for some in in_batches(stale, 200, "", silent)
            for case in Case.objects.filter(pk__in=some).select_related("current")
        }

    with snapshot():
        rows = exportable_cases(project).values_list("pk", "key", "current")
        cases, team = {pk: (key, revision) for pk, key, revision in rows if key in included}, digest(people)
        found = CaseCache(project, "naming members", {pk: [own, team] for pk, own in cases.items()}).get(
            search
        )
    return {cases[pk][0]: pk for pk, named in found.items() if named}


def _identifying_reasons(project: Project) -> dict[str, int]:
    """A member's name is taken out of the release's copy."""
    names = names_of(project)
    keys = [
        key for key, reason in left_out_of(project).items() if identifier_spans(names.removed_from(reason))
    ]
    return dict(published_cases(project).filter(key__in=keys).values_list("key", "pk"))


def _blocking(project: Project, rows: list[CaseFinding], included: set[str]) -> list[CaseFinding]:
    """A held-out case is not passed on, so it needs no licence. A leak that is only a hint is advice."""
    held_out, names = held_out_keys(project), {check.name for check in _BLOCKING}
    return [
        row
        for row in rows
        if row.finding.check in names and not row.finding.waived and row.key in included
        if not row.finding.is_past
        if row.finding.blocks or row.finding.check != LEAK.name
        if not (row.finding.check == MISSING_LICENCE.name and row.key in held_out)
    ]
