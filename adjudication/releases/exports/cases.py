"""The cases in their kind's own format, with settled gold written in."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from adjudication.benchmarks.explained.formats import open_xddx
from adjudication.benchmarks.explained.formats.workbook import WORKBOOK, holds_everything
from adjudication.benchmarks.workup.formats import ddx_trace_case_export
from adjudication.benchmarks.workup.formats.ddx_trace_case_export import image_path
from adjudication.gold.standing import Status, standing
from adjudication.releases.contents.record_files import as_json
from adjudication.releases.exports.bundle import Bundle, json_line
from adjudication.releases.exports.choosing import each_exported, withheld_counts, withheld_sentence
from adjudication.review.models import ExposureType
from adjudication.review.visibility import reveal
from cases.anonymising import Anonymiser
from cases.blackout import apply_blackouts
from cases.formats.benchmark_formats import FORMATS
from cases.records import BaseCase
from cases.stack_upgrade import upgrade_stacks
from cases.text_search.gate import require_clear
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, silent
from projects.transactions import snapshot
from scoring.benchmarks import Benchmark
from scoring.errors import InputError
from scoring.wording import count_of, some_of

# Each record after its id.
Cases = Sequence[tuple[str, Any]]


def export_cases(project: Project, *, by: Member | None = None, progress: Progress = silent) -> Bundle:
    cases: list[tuple[str, BaseCase]] = []
    sources: Counter[str] = Counter()
    unsettled = 0
    apply_blackouts(project)
    upgrade_stacks(project, progress)
    with snapshot():
        withheld, anonymiser = withheld_counts(project), Anonymiser(project)
        for case in each_exported(project, progress):
            key = case.data.case_id
            cases.append((key, anonymiser.of_case(key, case.data.record).exported(case.reference)))
            sources.update(case.reference_sources.values())
            unsettled += standing(case).status != Status.SETTLED
    documents = _WRITERS[cases[0][1].kind](cases)
    images = {
        image_path(key, picture): picture.sha256
        for key, record in cases
        for picture in record.all_pictures()
        if picture.sha256
    }
    require_clear(project, images.values(), progress)
    if by:
        reveal(by, [ExposureType.REFERENCE, ExposureType.CASE_ANSWERS])
    audit.record(project, by, "cases.exported", f"Exported {count_of(len(cases), 'case')}")
    amounts = f"{count_of(len(cases), 'case')} and {count_of(len(images), 'image')}"
    report = {
        "cases": len(cases),
        "images": len(images),
        "files": list(documents),
        "unsettled": unsettled,
        "reference_provenance": dict(sorted(sources.items())),
        "withheld_cases": withheld,
        "warnings": _warnings(cases, unsettled) + anonymiser.warnings(),
        "summary": f"Exported {amounts}, as {' and '.join(documents)}.{withheld_sentence(withheld)}",
    }
    # A download has no report.
    if notes := anonymiser.warnings():
        documents["IDENTIFIERS.md"] = "".join(f"- {each}\n" for each in notes).encode()
    return Bundle(documents, images, report)


def _warnings(cases: Cases, unsettled: int) -> list[str]:
    warnings = []
    if unsettled:
        amount = count_of(unsettled, "case is", "cases are")
        warnings.append(f"{amount} not settled. Where there is no gold yet, the proposal is written.")
    if stacked := [key for key, record in cases if any(unit.stack for unit in record.evidence)]:
        warnings.append(
            f"Only the key images of {some_of(stacked)} are written. A release can hold the series."
        )
    return warnings


def _as_ddx_trace(cases: Cases) -> dict[str, bytes]:
    return {"cases.json": as_json([ddx_trace_case_export.write_case(key, record) for key, record in cases])}


def _as_lines(cases: Cases) -> dict[str, bytes]:
    own = FORMATS[cases[0][1].kind]
    rows = (own.write_case(key, record, partial(image_path, key)) for key, record in cases)
    return {own.file_name: b"".join(map(json_line, rows))}


def _as_workbook(cases: Cases) -> dict[str, bytes]:
    try:
        workbook = open_xddx.write_workbook(cases)
    except InputError:
        # Some text is too long for a cell.
        return _as_lines(cases)
    return {WORKBOOK: workbook} | ({} if holds_everything(workbook, cases) else _as_lines(cases))


_WRITERS: dict[Benchmark, Callable[[Cases], dict[str, bytes]]] = {
    "workup": _as_ddx_trace,
    "staged": _as_lines,
    "explained": _as_workbook,
    "tools": _as_lines,
}
