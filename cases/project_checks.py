"""Checking cases within their project, and waiving what is no fault."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet

from cases.benchmark_types import BenchmarkType
from cases.checks.common import check_titles, own_findings
from cases.checks.duplicates import Likeness
from cases.checks.findings import Finding
from cases.checks.passages import places_in
from cases.duplicate_index import duplicates_of, project_duplicates, refresh_index, unindexed_cases
from cases.models import Waiver
from cases.outdated_stacks import OutdatedStacks
from cases.records import BaseCase
from cases.revisions import benchmark_of
from cases.stored_checks import cases_to_check, stored_findings, stored_places
from cases.terms.thesaurus import thesaurus_of
from cases.text_search.findings import TextFinding, text_findings, text_findings_of
from cases.text_search.searching import heed_word_waivers
from cases.text_search.withholding import note_waiver
from projects import audit
from projects.cores import CASES_IN_A_PART, do_ahead
from projects.models import Member, Project
from projects.protocols import current_protocol
from projects.transactions import snapshot, writing
from projects.versions import StaleError
from projects.workers import is_working
from scoring.errors import InputError

logger = logging.getLogger(__name__)
_LONGEST_REASON = 2000


@dataclass(frozen=True)
class CaseFinding:
    case_id: int
    key: str
    finding: Finding


def findings_for(project: Project, key: str, record: BaseCase) -> list[Finding]:
    """The findings of one case, or of a draft that will have this key."""
    found = own_findings(record, current_protocol(project).settings, thesaurus_of(project).diseases)
    if (of_rubrics := _of_rubrics(record.benchmark)) & {
        each.check for each in found
    } and key in _fitted_to_gold(project):
        found = [each for each in found if each.check not in of_rubrics]
    found += duplicates_of(project, key, Likeness.of(record))
    if any(unit.stack for unit in record.evidence):
        found += OutdatedStacks(project).findings_in(places_in(record))
    reasons = _reasons(project.waivers.filter(case_key=key).order_by("pk"))
    in_images = [each.finding for each in text_findings_of(project, record)]
    return [_with_waiver(each, key, reasons) for each in found] + in_images


def project_findings(project: Project) -> list[CaseFinding]:
    """The findings of every active case, by check, the serious ones first, and then by case."""
    refresh_index(project)
    with snapshot():
        cases, outdated = cases_to_check(project), OutdatedStacks(project)
        own = stored_findings(project, cases, current_protocol(project).settings)
        duplicates = project_duplicates(project, cases)
        places = stored_places(project, cases) if outdated else {}
        reasons = _reasons(project.waivers.order_by("pk"))
    rows: list[CaseFinding] = []
    for case_id, (key, _) in cases.items():
        found = [*own[case_id], *duplicates[case_id], *outdated.findings_in(places.get(case_id, ()))]
        rows += (CaseFinding(case_id, key, _with_waiver(each, key, reasons)) for each in found)
    rows += (
        CaseFinding(each.case_id, each.key, each.finding) for each in text_findings(project) if each.case_id
    )
    if (of_rubrics := _of_rubrics(benchmark_of(project))) & {row.finding.check for row in rows}:
        fitted = _fitted_to_gold(project)
        rows = [row for row in rows if not (row.key in fitted and row.finding.check in of_rubrics)]
    order = {check: place for place, check in enumerate(check_titles())}
    return sorted(rows, key=lambda row: (order[row.finding.check], not row.finding.blocks, row.case_id))


def _of_rubrics(benchmark: BenchmarkType) -> set[str]:
    return {check.name for check in benchmark.checks if check.is_of_rubrics}


def _fitted_to_gold(project: Project) -> set[str]:
    """The keys of the cases whose rubrics were rewritten for an answer that readers had corrected."""
    cases = project.cases.filter(decisions__kind="reconfirmed", decisions__edited=True)
    return set(cases.values_list("key", flat=True))


def check_ahead(project: Project) -> None:
    """For a command that has changed many cases. There may be no worker to store their findings."""

    def check(among: Sequence[int]) -> None:
        with snapshot():
            cases = {pk: active[pk] for pk in among if pk in active}
            stored_findings(project, cases, current_protocol(project).settings)

    if len(changed := unindexed_cases(project)) >= CASES_IN_A_PART:
        active = cases_to_check(project)
        # First, so that the forked processes find the kind's code loaded.
        refresh_index(project)
        do_ahead(check, changed)
        project_findings(project)


def check_changed_projects(seen: dict[int, int]) -> None:
    """So that the findings are stored before anyone asks. ``seen`` notes each project's change counter."""
    for project in Project.objects.exclude(kind=""):
        if seen.get(project.pk) != project.change_count and not is_working():
            seen[project.pk] = project.change_count
            try:
                project_findings(project)
            except Exception:
                logger.exception("Could not check the cases of project %s", project.pk)


def waive(project: Project, key: str, fingerprint: str, *, by: Member, reason: str) -> None:
    reason = _checked(reason)
    if not re.fullmatch("[0-9a-f]{32}", fingerprint):
        raise InputError("That is not a finding. Reload the page, and try again.")
    with writing(project):
        latest = project.waivers.filter(case_key=key, fingerprint=fingerprint).order_by("pk").last()
        if latest and latest.reason not in ("", reason):
            raise StaleError("Someone else has waived this finding meanwhile, and their reason stands.")
        if not (latest and latest.reason):
            project.waivers.create(case_key=key, fingerprint=fingerprint, reason=reason, member=by)
            audit.record(project, by, "finding.waived", f"Waived a finding of case {key}")
            note_waiver(project, fingerprint)


def waive_everywhere(project: Project, found: TextFinding, *, by: Member, reason: str) -> None:
    """It also covers the pictures that come later."""
    reason = _checked(reason)
    if not found.mark:
        raise InputError("Only a watermark or a credit line can be waived for the whole project.")
    with writing(project):
        _waive_mark(by, found.mark, found.text, reason, "a watermark or credit line")


def waive_words(project: Project, words: Mapping[str, str], *, by: Member, reason: str) -> None:
    """The ``words`` of a `TextFinding`, in every picture. One that shows another identifier stays held."""
    reason = _checked(reason)
    with writing(project):
        for mark, text in words.items():
            _waive_mark(by, mark, text, reason, "an unknown word")
        heed_word_waivers(project)


def _waive_mark(by: Member, mark: str, text: str, reason: str, what: str) -> None:
    latest = by.project.mark_waivers.filter(mark=mark).order_by("pk").last()
    if latest and latest.reason not in ("", reason):
        raise StaleError("Someone else has waived this text meanwhile, and their reason stands.")
    if not (latest and latest.reason):
        by.project.mark_waivers.create(text=text, mark=mark, reason=reason, member=by)
        audit.record(by.project, by, "finding.waived", f"Waived {what} in every picture")


def withdraw_waivers(project: Project, waivers: Iterable[int], marks: Iterable[int], *, by: Member) -> None:
    """By their ids. A withdrawal is a later row without a reason."""
    with writing(project):
        for waiver in project.waivers.filter(pk__in=waivers):
            _require_latest(
                project.waivers.filter(fingerprint=waiver.fingerprint, pk__gt=waiver.pk, reason="")
            )
            project.waivers.create(case_key=waiver.case_key, fingerprint=waiver.fingerprint, member=by)
            note_waiver(project, waiver.fingerprint)
        for mark in project.mark_waivers.filter(pk__in=marks):
            _require_latest(project.mark_waivers.filter(mark=mark.mark, pk__gt=mark.pk, reason=""))
            project.mark_waivers.create(mark=mark.mark, text=mark.text, member=by)
        heed_word_waivers(project)
        audit.record(project, by, "waiver.withdrawn", "Withdrew a waiver of text in an image")


def _require_latest(withdrawals: QuerySet[Any]) -> None:
    if withdrawals.exists():
        raise StaleError("That waiver has been withdrawn already.")


def _checked(reason: str) -> str:
    reason = reason.strip()
    if not reason:
        raise InputError("Say why this is acceptable. The reason is shown beside it.")
    if len(reason) > _LONGEST_REASON:
        raise InputError(f"Shorten the reason to {_LONGEST_REASON:,} characters.")
    return reason


def _reasons(waivers: Iterable[Waiver]) -> dict[tuple[str, str], str]:
    return {(waiver.case_key, waiver.fingerprint): waiver.reason for waiver in waivers}


def _with_waiver(finding: Finding, key: str, reasons: dict[tuple[str, str], str]) -> Finding:
    reason = reasons.get((key, finding.fingerprint))
    return replace(finding, waived=reason) if reason and finding.can_be_waived else finding
