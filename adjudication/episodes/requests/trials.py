"""Trying requests that belong to no run."""

from collections.abc import Iterable
from typing import Any

from adjudication.episodes.rules import resolve
from adjudication.episodes.runs import require_engine
from adjudication.gold.labels import derive
from adjudication.review.blinding.visibility import reveal
from adjudication.review.loading import load_case_data
from adjudication.review.models import ExposureType
from cases.formats.fields import Fields
from cases.models import Case
from cases.revisions import published_cases
from projects.models import Member, Project
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.matching.matcher import VERSION
from scoring.text import normalise
from scoring.values import unit_named

# A result lists the case's evidence, and may repeat what its readers settled.
_GIVEN_AWAY = (ExposureType.REFERENCE, ExposureType.TRAJECTORY_ANSWERS)


def match_requests(
    project: Project, entries: Iterable[tuple[str, object]], by: Member | None = None
) -> dict[str, Any]:
    """Each entry comes with the place that an error should name."""
    require_engine(project, "Matching requests")
    known = {case.key: case for case in published_cases(project).select_related("current")}
    asked = [_read(place, entry, known) for place, entry in entries]
    cases = {case.pk: case for case, _, _ in asked}
    with snapshot():
        cases_data = load_case_data(project, list(cases))
    if by:
        for case in cases.values():
            reveal(by, _GIVEN_AWAY, case)
    golds = {pk: derive(case_data) for pk, case_data in cases_data.items()}
    results = []
    for case, text, revealed in asked:
        found, keys = resolve(golds[case.pk], text, revealed), cases_data[case.pk].record.keys
        results.append(
            {
                "case_id": case.key,
                "request": text,
                "evidence": keys[found.unit] if found.unit else None,
                "reason": found.reason,
                "refusal": found.refusal or None,
                "acceptable": [keys[unit] for unit in found.acceptable],
            }
        )
    return {"matcher_version": VERSION, "results": results}


def _read(place: str, entry: object, known: dict[str, Case]) -> tuple[Case, str, set[str]]:
    if not isinstance(entry, dict):
        raise InputError(f"{place}: this is not an object. Give case_id, request and revealed, in braces.")
    fields = Fields({normalise(name): value for name, value in entry.items()}, place)
    if not (key := fields.text("case_id")):
        raise InputError(f"{place}: case_id is missing. Give the case's id.")
    if key not in known:
        raise InputError(f"{place}: the project has no case “{key[:80]}”. Check the id, or import it.")
    if not isinstance(text := fields.peek("request"), str):
        raise InputError(f"{place}: request is missing, or is not text. Give it in quotation marks.")
    keys, names = known[key].revision.record.keys, fields.texts("revealed")
    try:
        return known[key], text, {unit_named(name, keys) for name in names}
    except InputError as error:
        raise fields.error("revealed", str(error)) from None
