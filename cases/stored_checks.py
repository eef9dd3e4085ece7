"""What the checks found in each case, stored so that only a case that has changed is checked again.

Call these inside ``snapshot``.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any, NamedTuple

from cases.benchmark_types import benchmark_types
from cases.caching import CaseCache
from cases.checks.common import own_findings
from cases.checks.findings import Finding
from cases.checks.passages import Place, places_in
from cases.models import Revision
from cases.records import BaseCase, load_case
from cases.revisions import active_cases
from cases.terms.thesaurus import terms_version, thesaurus_of
from projects.models import Project
from projects.progress import in_batches, silent
from scoring.protocol import ProtocolSettings

_BATCH = 500
_USUAL = {field.name: field.default for field in fields(Finding)}


class ActiveCase(NamedTuple):
    key: str
    # The primary key of its current revision, which only a purge changes.
    revision: int


def cases_to_check(project: Project) -> dict[int, ActiveCase]:
    rows = active_cases(project).values_list("pk", "key", "current")
    return {pk: ActiveCase(key, revision) for pk, key, revision in rows}


def stored_findings(
    project: Project, cases: Mapping[int, ActiveCase], settings: ProtocolSettings
) -> dict[int, list[Finding]]:
    """Those that need no other case."""
    checks = (check for kind in benchmark_types() for check in kind.checks)
    taken = [getattr(settings, name) for check in checks for name in check.settings]
    # Only if a case has to be checked, since a long list takes a moment to index.
    synonyms = cache(lambda: thesaurus_of(project).diseases)

    def findings(record: BaseCase) -> list[dict[str, Any]]:
        return findings_as_json(own_findings(record, settings, synonyms()))

    stored = _stored(project, "findings", cases, findings, taken, terms_version(project))
    return {pk: findings_from_json(rows) for pk, rows in stored}


def stored_places(project: Project, cases: Mapping[int, ActiveCase]) -> dict[int, list[Place]]:
    return {
        pk: [Place(sha256, label, unit, tuple(answers)) for sha256, label, unit, answers in rows]
        for pk, rows in _stored(project, "places", cases, places_in)
    }


def findings_as_json(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    return [{name: value for name, value in vars(each).items() if value != _USUAL[name]} for each in findings]


def findings_from_json(rows: Iterable[dict[str, Any]]) -> list[Finding]:
    found = (Finding(**row) for row in rows)
    return [
        replace(each, spans=tuple((a, b) for a, b in each.spans)) if each.spans else each for each in found
    ]


def records_of(revisions: Sequence[int]) -> Iterator[tuple[int, BaseCase]]:
    """Each with its case's primary key."""
    for some in in_batches(revisions, _BATCH, "", silent):
        for case_id, data in Revision.objects.filter(pk__in=some).values_list("case", "data"):
            yield case_id, load_case(data)


def _stored(
    project: Project,
    name: str,
    cases: Mapping[int, ActiveCase],
    compute: Callable[[BaseCase], object],
    *rests_on: object,
) -> Iterator[tuple[int, Any]]:
    def computed(stale: Sequence[int]) -> dict[int, str]:
        records = records_of([cases[pk].revision for pk in stale])
        return {pk: json.dumps(compute(record)) for pk, record in records}

    rows = CaseCache(project, name, {pk: [case.revision, *rests_on] for pk, case in cases.items()})
    return ((pk, json.loads(text)) for pk, text in rows.get(computed).items())
