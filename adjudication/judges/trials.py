"""Trying the rule judge on answers that belong to no run."""

from collections.abc import Iterable
from typing import Any

from adjudication.gold.labels import gold_for_scoring
from adjudication.judges.spec import Trial, fields_by_name
from adjudication.review.blinding.visibility import reveal
from adjudication.review.loading import load_case_data
from adjudication.review.models import ExposureType
from cases.revisions import benchmark_of, case_finder
from cases.terms.thesaurus import thesaurus_of
from projects.models import Member, Project
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.text import join_parts

# An automatic grade gives away the gold reference, and what a reader may be asked to grade.
GIVEN_AWAY = (ExposureType.REFERENCE, ExposureType.CASE_ANSWERS, ExposureType.RUN_IDENTITY)


def trial_of(project: Project) -> Trial:
    return benchmark_of(project).require(
        "Grading a diagnosis or a location", lambda of: of.judges.trial if of.judges else None
    )


def grade_answers(
    project: Project, entries: Iterable[tuple[str, object]], by: Member | None = None
) -> dict[str, Any]:
    """Each entry comes with the place that an error should name."""
    trial = trial_of(project)
    find = case_finder(project)
    asked = []
    for place, entry in entries:
        if not isinstance(entry, dict):
            wanted = " or ".join(trial.fields)
            raise InputError(f"{place}: this is not an object. Give case_id, and {wanted}.")
        fields = fields_by_name(entry)
        if not (case := find(key := _case_key(fields.get("case_id"), place))):
            raise InputError(f"{place}: the project has no case “{key[:80]}”. Check the id, or import it.")
        asked.append((case, trial.read(fields, place)))
    cases = {case.pk: case for case, _ in asked}
    with snapshot():
        cases_data = load_case_data(project, list(cases))
        version = thesaurus_of(project).version_of(trial.version)
    if by:
        for case in cases.values():
            reveal(by, GIVEN_AWAY, case)
    judges = {pk: trial.judge_of(gold_for_scoring(case_data)) for pk, case_data in cases_data.items()}
    results = [
        {"case_id": case.key, "answer": join_parts(*answer.parts)}
        | judges[case.pk](answer).model_dump(include={"score", "sure", "reason"})
        for case, answer in asked
    ]
    return {"judge": "rules", "judge_version": version, "results": results}


def _case_key(value: object, place: str) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in (str, int) or not str(value).strip():
        raise InputError(f"{place}: case_id is missing. Give the case's id, as text or a whole number.")
    return str(value).strip()
