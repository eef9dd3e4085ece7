"""Reading DDx-TRACE's case file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_args

from adjudication.benchmarks.workup.formats.ddx_trace_evidence import PictureSource, read_evidence
from adjudication.benchmarks.workup.records import Proof, Site, WorkupCase
from cases.formats.fields import Fields
from cases.formats.publication import FileDates
from cases.formats.sides import parse_side
from cases.formats.spreadsheet import plain_id
from cases.records import Sex
from scoring.errors import InputError
from scoring.text import normalise
from scoring.values import Groups, Lines, unit_named

MAX_ID = 300
SITE_FIELDS = {
    "laterality": "Laterality",
    "region": "Organ/Region",
    "substructure": "Specific Substructure/Segment",
}


@dataclass
class CaseFile:
    cases: dict[str, WorkupCase] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # A log knows less of its cases than a project that has them, so it changes none.
    only_adds: bool = False


def read_cases(
    document: object,
    *,
    name: str,
    pictures: PictureSource,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> CaseFile:
    entries = _entries(document, name)
    result, dates = CaseFile(), FileDates(entries)
    for index, entry in enumerate(entries, 1):
        fields = Fields(entry, f"{name}, entry {index}")
        case_id = read_case_id(fields)
        if case_id in result.cases:
            raise InputError(f"{fields.place}: the id “{case_id}” is used twice. Give each case its own.")
        fields.place = f"{name}, case {case_id}"
        dates.put_in_order(fields)
        result.cases[case_id] = _read_case(fields, pictures, result.warnings)
        progress(index, len(entries))
    return result


def read_case_id(fields: Fields) -> str:
    case_id = fields.text("case_id") or fields.text("id", keep=True) or fields.text("case_url", keep=True)
    if not case_id or len(case_id) > MAX_ID:
        raise fields.error("case_id", f"give the case an id, of at most {MAX_ID} characters.")
    return plain_id(case_id)


def _entries(document: object, name: str) -> list[Any]:
    if isinstance(document, dict):
        if "case_results" in document or "run_config" in document:
            raise InputError(f"{name} is a run, not a case file. Import it as a run.")
        document = [document] if "clinical_history" in document else document.get("cases")
    if not isinstance(document, list) or not document:
        raise InputError(f"{name} holds no cases. Give a JSON list of cases in DDx-TRACE's format.")
    return document


def _read_case(fields: Fields, pictures: PictureSource, warnings: list[str]) -> WorkupCase:
    open_ended = fields.child("item").child("open_ended")
    rubrics = (fields if fields.peek("rubric_0_to_3") else open_ended).child("rubric_0_to_3")
    fields.take("rubric_0_to_3")
    diagnosis_rubric = rubrics.child("Diagnosis")
    american = rubrics.peek("Localization") and not rubrics.peek("Localisation")
    location_rubric = rubrics.child("Localization" if american else "Localisation")

    diagnosis = fields.text("final_diagnosis") or open_ended.text("reference_answer", keep=True)
    if not diagnosis:
        raise fields.error("final_diagnosis", "the case has no diagnosis. Add one, or remove the case.")
    # Export writes the diagnosis here, so only a wording of the rubric's own needs keeping.
    if diagnosis_rubric.text("reference_answer", keep=True) in ("", diagnosis):
        diagnosis_rubric.take("reference_answer")
    history = fields.text("clinical_history")
    if not history:
        warnings.append(f"{fields.place} has no clinical history.")

    ours = fields.child("workup")
    evidence, figures = read_evidence(fields, ours, pictures, warnings)
    letters, differential = _differential(fields)
    return WorkupCase(
        title=fields.text("case_title"),
        history=history,
        section=fields.joined("section"),
        area=fields.joined("area_of_interest"),
        difficulty=level_named(fields.text("difficulty")),
        rarity=level_named(fields.text("rarity")),
        source=fields.text("source") if isinstance(fields.peek("source"), str) else "",
        **_details(ours),
        diagnosis=diagnosis,
        site=_site(location_rubric),
        other_sites=_other_sites(ours),
        differential=differential,
        option_letters=letters,
        diagnosis_rubric=_prose(diagnosis_rubric),
        location_rubric=_prose(location_rubric),
        evidence=evidence,
        alternatives=_alternatives(ours, {unit.id: unit.key for unit in evidence}),
        figures=figures,
        extra=fields.rest(),
    )


def _details(ours: Fields) -> dict[str, Any]:
    details: dict[str, Any] = {name: ours.text(name) for name in ("licence", "published", "diagnosis_code")}
    for name, words in (("proof", get_args(Proof)), ("sex", get_args(Sex))):
        details[name] = ours.text(name)
        if details[name] not in words:
            raise ours.error(name, f"give one of: {', '.join(filter(None, words))}.")
    for name in ("diagnosis_examples", "location_examples"):
        details[name] = {grade: texts for grade in "3210" if (texts := ours.child(name).texts(grade))}
    return details | {"age": ours.number("age"), "tags": ours.texts("tags")}


def level_named(text: str) -> str:
    word = re.sub(r"^extreme?(ly)?[ _-]", "extreme_", normalise(text))
    known = ("normal", "hard", "extreme_hard", "common", "rare", "extreme_rare")
    return word if word in known else text


def _differential(fields: Fields) -> tuple[list[str], list[str]]:
    mcq = fields.child("item").child("mcq")
    if isinstance(mcq.peek("options"), dict):
        letters, by_letter = list(mcq.peek("options")), mcq.child("options")
        lettered = {letter: text for letter in letters if (text := by_letter.text(letter))}
        if lettered:
            return list(lettered), list(lettered.values())
    elif options := mcq.texts("options"):
        return [], options
    listed = Fields({"differential_diagnosis": fields.peek("differential_diagnosis")}, fields.place)
    texts = listed.texts("differential_diagnosis")
    parts = re.split(r"[,;\r\n]", texts[0]) if len(texts) == 1 else texts
    return [], [part.strip() for part in parts if part.strip()]


def _prose(rubric: Fields) -> dict[str, str]:
    return {grade: text for grade in "3210" if (text := rubric.joined(grade, "\n"))}


def _site(rubric: Fields) -> Site:
    if isinstance(rubric.peek("reference_answer"), str):
        return Site(region=rubric.text("reference_answer"))
    answer = rubric.child("reference_answer")
    side, region, substructure = (
        next(filter(None, [answer.joined(long), answer.joined(short)]), "")
        for short, long in SITE_FIELDS.items()
    )
    return Site(side=parse_side(side), side_wording=side, region=region, substructure=substructure)


def _other_sites(ours: Fields) -> list[str]:
    sites = ours.texts("other_sites")
    try:
        return Lines().clean(sites, {})
    except InputError as error:
        raise ours.error("other_sites", str(error)) from None


def _alternatives(ours: Fields, keys: dict[str, str]) -> list[list[str]]:
    groups = ours.take("alternatives") or []
    try:
        if not isinstance(groups, list) or not all(isinstance(group, list) for group in groups):
            raise InputError("Give a list of lists of figure keys.")
        return Groups().clean([[unit_named(str(key), keys) for key in group] for group in groups], keys)
    except InputError as error:
        raise ours.error("alternatives", str(error)) from None
