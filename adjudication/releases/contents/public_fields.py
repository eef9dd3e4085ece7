"""The fields that a public release may hold. A field that is not listed here stays out, even a new one.

A kind lists the fields of its own records in its ``PublicFields``. It lists no prompt, raw reply or
reasoning: those can quote anything, and nothing rests on them.
"""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

from pydantic import BaseModel

from adjudication.gold.case_data import AnswerData, CaseData, TrajectoryData
from adjudication.releases.contents.spec import Fields, PublicFields
from adjudication.results.scores import RunInfo
from cases.benchmark_types import BenchmarkType
from cases.evidence import Picture
from cases.records import BaseCase

Model = TypeVar("Model", bound=BaseModel)


def listed(names: str, **within: Fields) -> Fields:
    return dict.fromkeys(names.split(), True) | within


def each_with(fields: Fields) -> Fields:
    return {"__all__": fields}


_PICTURE = listed("name sha256 pixels key reformat")
UNIT = listed(
    """id key modality acquisition view region contrast examination aliases time_past text caption findings
    stack unconfirmed cost need rank""",
    pictures=each_with(_PICTURE),
)
# What a kind's own lists start from.
CASE = listed(
    "kind version title history age sex source licence published tags proposed drafted_by",
    evidence=each_with(UNIT),
    figures=each_with(listed("name caption", picture=_PICTURE)),
    # Of the source's own fields, just its address, which a licence may ask for.
    extra=listed("case_url clinical_history_redacted"),
)
TRAJECTORY = listed("kind version")
# No reason, which is free text, and no time, which tells when someone works.
_ANSWER = listed(
    """id kind subject basis person value source protocol purpose independent confirms flags marks
    supersedes imported_by placement proposal_hidden"""
)
_DECISION = listed("kind basis rubrics edited ask_again")
_VERDICT = listed("diagnosis location differential grades labels version remarks")
_RUN = listed(
    "number name failures own_failures unfinished plan",
    settings=listed("model setting budget horizon threshold judge_model player release points reveal"),
)


def public_fields(benchmark: BenchmarkType) -> PublicFields:
    return benchmark.require("A public release", lambda each: each.release.public)


def allowed_case(record: BaseCase) -> BaseCase:
    case = _rebuilt(record, public_fields(record.benchmark).case)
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
    benchmark = case_data.record.benchmark
    played = public_fields(benchmark).trajectory
    seen = {each.revision: each.seen for each in case_data.trajectories} | {
        case_data.revision: case_data.record
    }
    records: dict[int, BaseCase] = {number: allowed_case(record) for number, record in seen.items()}

    def trajectory(each: TrajectoryData[Any]) -> TrajectoryData[Any]:
        verdicts = {judge: _rebuilt(verdict, _VERDICT) for judge, verdict in each.verdicts.items()}
        # Of an error, this leaves only that there was one.
        record = benchmark.release.reworded(_rebuilt(each.record, played), lambda text: "")
        return replace(each, record=record, seen=records[each.revision], verdicts=verdicts)

    def entries(given: tuple[AnswerData, ...]) -> tuple[AnswerData, ...]:
        return tuple(AnswerData(**{name: getattr(each, name) for name in _ANSWER}) for each in given)

    return CaseData(
        case_id=case_data.case_id,
        revision=case_data.revision,
        record=records[case_data.revision],
        protocols=case_data.protocols,
        trajectories=tuple(map(trajectory, case_data.trajectories)),
        answers=entries(case_data.answers),
        rulings=entries(case_data.rulings),
        decisions=tuple(_rebuilt(each, _DECISION) for each in case_data.decisions),
        impression_grades=case_data.impression_grades,
    )
