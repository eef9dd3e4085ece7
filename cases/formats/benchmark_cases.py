"""Reading a whole file of staged, explained or tool-using cases."""

from collections.abc import Callable, Sequence
from typing import Any

from adjudication.benchmarks.tools.formats.chat_log import question_in
from adjudication.benchmarks.tools.formats.questions import NO_ANSWER
from adjudication.benchmarks.workup.formats.ddx_trace_cases import MAX_ID, CaseFile
from adjudication.benchmarks.workup.formats.ddx_trace_evidence import CasePictures, PictureSource
from cases.formats.benchmark_formats import FORMATS, BenchmarkFormat
from cases.formats.fields import Fields, id_in
from cases.formats.json_kinds import is_log_row
from cases.formats.own_fields import missing_pictures
from cases.formats.publication import FileDates
from cases.records import BaseCase
from scoring.errors import InputError
from scoring.wording import count_of, some_of

# Each line's place, and its value.
Entries = Sequence[tuple[str, Any]]


def read_benchmark_cases(
    entries: Entries,
    kind: str,
    *,
    name: str,
    pictures: PictureSource,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> CaseFile:
    result, format, dates = CaseFile(), FORMATS[kind], FileDates(entry for _, entry in entries)
    for done, (place, entry) in enumerate(entries, 1):
        fields = Fields(entry, place)
        case_id = _take_id(fields, format)
        if case_id in result.cases:
            raise InputError(f"{place}: the id “{case_id}” is used twice. Give each case its own.")
        fields.place = f"{name}, case {case_id}"
        result.cases[case_id] = _read(fields, format, pictures, dates, result.warnings)
        progress(done, len(entries))
    return result


def read_logged_cases(entries: Entries, *, name: str, pictures: PictureSource) -> CaseFile:
    """A case for each question of an agent's log, which may hold it once for each model and trial."""
    result, format, unasked = CaseFile(only_adds=True), FORMATS["tools"], {}
    for place, entry in entries:
        if not isinstance(entry, dict) or not (is_log_row(entry) or id_in(entry, format.id_fields)):
            continue
        case_id = _take_id(Fields(entry, place), format)
        if case_id in result.cases:
            continue
        question = {name: value for name, value in question_in(Fields(entry, place)).items() if value}
        if "question" in question:
            fields = Fields(question, f"{name}, case {case_id}")
            result.cases[case_id] = _read(fields, format, pictures, FileDates([question]), result.warnings)
        else:
            unasked[case_id] = place
    if not result.cases:
        raise InputError(f"{name} holds no question and no user's message. Import the file of questions.")
    # Few logs hold the answers, and the checks name each case that lacks one.
    result.warnings[:] = [each for each in result.warnings if not each.endswith(NO_ANSWER)]
    if left_out := [case_id for case_id in unasked if case_id not in result.cases]:
        result.warnings.append(
            f"{name} gives no question for {count_of(len(left_out), 'case')}: {some_of(left_out)}."
        )
    return result


def _take_id(fields: Fields, format: BenchmarkFormat) -> str:
    """It is left among the rest unless an export would write it just so."""
    first, case_id = format.id_fields[0], id_in(fields.rest(), format.id_fields)
    if not case_id or len(case_id) > MAX_ID:
        raise fields.error(first, f"give the case an id, of at most {MAX_ID} characters.")
    if fields.peek(first) == case_id != id_in(fields.rest(), format.id_fields[1:]):
        fields.take(first)
    return case_id


def _read(
    fields: Fields, format: BenchmarkFormat, source: PictureSource, dates: FileDates, warnings: list[str]
) -> BaseCase:
    dates.put_in_order(fields)
    case = format.read_case(fields, CasePictures(source).get, warnings)
    warnings += missing_pictures(case, fields.place)
    if not case.published and (date := dates.in_other_form(case.extra, fields.place, warnings)):
        return case.model_copy(update={"published": date})
    return case
