"""Trying the rule judge on answers that belong to no run."""

from collections.abc import Iterable
from typing import Any

from adjudication.benchmarks.workup.judges import RuleJudge
from adjudication.benchmarks.workup.questions import trajectory as kinds
from adjudication.judges.answers import Answer
from adjudication.results.case_scores import gold_for_scoring
from adjudication.review.loading import load_case_data
from adjudication.review.models import ExposureType
from adjudication.review.visibility import reveal
from cases.revisions import published_cases, require_benchmark
from projects.models import Member, Project
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.judging.reference import VERSION
from scoring.text import join_parts, normalise, normalise_parts

# An automatic grade gives away the gold reference, and what a reader may be asked to grade.
GIVEN_AWAY = (ExposureType.REFERENCE, ExposureType.CASE_ANSWERS, ExposureType.RUN_IDENTITY)
_SITE_FIELDS = {"laterality": 0, "side": 0, "region": 1, "organ/region": 1, "substructure": 2}
_SITE_FIELDS["specific substructure/segment"] = 2
_SITE_FORMS = "Give an object of laterality, region and substructure, or a line of text."


def grade_answers(
    project: Project, entries: Iterable[tuple[str, object]], by: Member | None = None
) -> dict[str, Any]:
    """Each entry comes with the place that an error should name."""
    require_benchmark(project, "Grading a diagnosis or a location", "workup")
    known = {case.key: case for case in published_cases(project)}
    asked = []
    for place, entry in entries:
        if not isinstance(entry, dict):
            raise InputError(f"{place}: this is not an object. Give case_id, and diagnosis or location.")
        fields = _by_name(entry)
        if (key := _case_key(fields.get("case_id"), place)) not in known:
            raise InputError(f"{place}: the project has no case “{key[:80]}”. Check the id, or import it.")
        asked.append((known[key], _answer(fields, place)))
    cases = {case.pk: case for case, _ in asked}
    with snapshot():
        cases_data = load_case_data(project, list(cases))
    if by:
        for case in cases.values():
            reveal(by, GIVEN_AWAY, case)
    judges = {pk: RuleJudge.of(gold_for_scoring(case_data)) for pk, case_data in cases_data.items()}
    results = [
        {"case_id": case.key, "answer": join_parts(*answer.parts)}
        | judges[case.pk].remark(answer).model_dump(include={"score", "sure", "reason"})
        for case, answer in asked
    ]
    return {"judge": "rules", "judge_version": VERSION, "results": results}


def _by_name(entry: dict[str, Any]) -> dict[str, Any]:
    """A table saved as JSON has null in the columns that a row does not use."""
    return {normalise(name): value for name, value in entry.items() if value is not None}


def _case_key(value: object, place: str) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in (str, int) or not str(value).strip():
        raise InputError(f"{place}: case_id is missing. Give the case's id, as text or a whole number.")
    return str(value).strip()


def _answer(fields: dict[str, Any], place: str) -> Answer:
    present = [name for name in ("diagnosis", "location") if name in fields]
    match [name for name in present if fields[name]] or present[:1]:
        case ["diagnosis"] if isinstance(text := fields["diagnosis"], str):
            return Answer(kinds.DIAGNOSIS_GRADE, normalise(text), (text,))
        case ["diagnosis"]:
            raise InputError(f"{place}: the diagnosis is not text. Give one diagnosis, in quotation marks.")
        case ["location"]:
            site = _site(fields["location"], place)
            return Answer(kinds.LOCATION_GRADE, normalise_parts(join_parts(*site)), site)
        case []:
            raise InputError(f"{place}: there is nothing to grade. Give a diagnosis or a location.")
    raise InputError(f"{place}: it has both a diagnosis and a location. Give each a line of its own.")


def _site(value: object, place: str) -> tuple[str, ...]:
    parts: list[Any] = ["", "", ""]
    if isinstance(value, dict):
        for name, part in _by_name(value).items():
            if name not in _SITE_FIELDS:
                raise InputError(f"{place}: a location has no part called “{name[:40]}”. {_SITE_FORMS}")
            parts[_SITE_FIELDS[name]] = part
    elif isinstance(value, str) and "|" in value:
        given = value.rstrip("| ").split("|")
        if len(given) > len(parts):
            raise InputError(f"{place}: the location has too many bars. Write side | region | substructure.")
        parts[: len(given)] = given
    else:
        parts[1] = value
    if not all(isinstance(part, str) for part in parts):
        raise InputError(f"{place}: the location is not text. {_SITE_FORMS}")
    return tuple(part.strip() for part in parts)
