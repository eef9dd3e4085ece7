"""The fields that a public release may hold. A field that is not listed here stays out, even a new one."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

from pydantic import BaseModel

from adjudication.gold.case_data import AnswerData, CaseData, TrajectoryData
from adjudication.releases.contents.specs import LAYOUTS
from adjudication.results.scores import RunInfo
from cases.records import BaseCase, Picture
from scoring.benchmarks import Benchmark

Model = TypeVar("Model", bound=BaseModel)
Fields = dict[str, Any]


def _fields(names: str, **within: Fields) -> Fields:
    return dict.fromkeys(names.split(), True) | within


def _each(fields: Fields) -> Fields:
    return {"__all__": fields}


_PICTURE = _fields("name sha256 pixels key")
_UNIT = _fields(
    """id key modality acquisition view region contrast aliases time_past text caption findings
    stack unconfirmed cost need rank""",
    pictures=_each(_PICTURE),
)
_CASE = _fields(
    """kind version title history section area difficulty rarity age sex source licence published tags
    diagnosis diagnosis_code proof site other_sites differential option_letters alternatives
    diagnosis_rubric location_rubric diagnosis_examples location_examples""",
    evidence=_each(_UNIT),
    figures=_each(_fields("name caption", picture=_PICTURE)),
    # Of the source's own fields, just its address, which a licence may ask for.
    extra=_fields("case_url clinical_history_redacted"),
)
_QUESTIONS = _CASE | _fields(
    "explanation icd_chapter answer",
    stages=_each(_fields("id label question options key evidence")),
    evidence=_each(_UNIT | _fields("", extra=_fields("url"))),
    # The ids and addresses of the source's article or case.
    extra=_CASE["extra"] | _fields("pmc pmid doi url case_id"),
)
_FINDINGS = _each(_fields("text start evidence"))
_CASES: dict[Benchmark, Fields] = {
    "workup": _CASE,
    "staged": _QUESTIONS,
    "explained": _CASE | _fields("specialty", explanations=_each(_fields("diagnosis", findings=_FINDINGS))),
    "tools": _QUESTIONS,
}
# No reason, which is free text, and no time, which tells when someone works.
_ENTRY = _fields(
    """id kind subject basis person value source protocol purpose independent confirms flags marks
    supersedes imported_by"""
)
_DECISION = _fields("kind basis rubrics edited ask_again")
# No prompt, raw reply or reasoning: they can quote anything, and nothing rests on them.
_CALLS = _each(_fields("id name arguments result pictures evidence"))
_TRAJECTORIES: dict[Benchmark, Fields] = {
    "workup": _fields(
        "kind version location forced_stop pool route", turns=_each(_fields("shown differential request"))
    ),
    "staged": _fields("kind version", replies=_each(_fields("stage letter option error"))),
    "explained": _fields(
        "kind version", rounds=_each(_fields("title", claims=_each(_fields("diagnosis findings"))))
    ),
    "tools": _fields(
        "kind version answer", chosen=_fields("letter option"), messages=_each(_fields("role", calls=_CALLS))
    ),
}
_VERDICT = _fields("diagnosis location differential grades labels version remarks")
_RUN = _fields(
    "number name failures own_failures unfinished plan",
    settings=_fields("model setting budget horizon threshold judge_model player release"),
)


def allowed_case(record: BaseCase) -> BaseCase:
    case = _rebuilt(record, _CASES[record.kind])
    units = (u.model_copy(update={"pictures": tuple(map(_renamed, u.pictures))}) for u in case.evidence)
    figures = (f.model_copy(update={"picture": f.picture and _renamed(f.picture)}) for f in case.figures)
    return case.model_copy(update={"evidence": tuple(units), "figures": tuple(figures)})


def _renamed(picture: Picture) -> Picture:
    """A file's own name often names the patient or the diagnosis."""
    ending = ".png" if PurePosixPath(picture.name).suffix.lower() == ".png" else ".jpg"
    return picture.model_copy(update={"name": (picture.sha256[:16] or "missing") + ending})


def _rebuilt(record: Model, fields: Fields) -> Model:
    return type(record).model_validate_json(record.model_dump_json(include=fields))


def allowed_run(run: RunInfo) -> RunInfo:
    # An error's message can quote anything.
    return _rebuilt(run, _RUN).model_copy(update={"failures": dict.fromkeys(run.failures, "Failed.")})


def allowed_case_data(case_data: CaseData) -> CaseData:
    seen = {each.revision: each.seen for each in case_data.trajectories} | {
        case_data.revision: case_data.record
    }
    records: dict[int, BaseCase] = {number: allowed_case(record) for number, record in seen.items()}

    def trajectory(each: TrajectoryData[Any]) -> TrajectoryData[Any]:
        verdicts = {judge: _rebuilt(verdict, _VERDICT) for judge, verdict in each.verdicts.items()}
        kind = case_data.record.kind
        # Of an error, this leaves only that there was one.
        record = LAYOUTS[kind].reworded(_rebuilt(each.record, _TRAJECTORIES[kind]), lambda text: "")
        return replace(each, record=record, seen=records[each.revision], verdicts=verdicts)

    def entries(given: tuple[AnswerData, ...]) -> tuple[AnswerData, ...]:
        return tuple(_rebuilt(each, _ENTRY) for each in given)

    return CaseData(
        case_id=case_data.case_id,
        revision=case_data.revision,
        record=records[case_data.revision],
        protocols=case_data.protocols,
        trajectories=tuple(map(trajectory, case_data.trajectories)),
        answers=entries(case_data.answers),
        rulings=entries(case_data.rulings),
        decisions=tuple(_rebuilt(each, _DECISION) for each in case_data.decisions),
    )
