"""Spreadsheets to start from. Their example rows import, in this order."""

from adjudication.trajectories.formats import answer_sheet_for
from cases.benchmark_types import BenchmarkType
from cases.formats.case_format import case_sheet_for
from cases.formats.spreadsheet import SheetFormat, write_sheet

TEMPLATES = ("cases", "answers", "reads")
_EXAMPLE_ID = "example-1"
_READS = ("case_id", "reader", "question", "subject", "value", "ruling", "note")


def blank_sheet(benchmark: BenchmarkType, what: str, format: SheetFormat) -> bytes:
    cases = case_sheet_for(benchmark)
    if what == "cases":
        return cases.write({_EXAMPLE_ID: cases.example}, format)
    if what == "reads":
        return write_sheet(
            [_READS, *((_EXAMPLE_ID, "R1", *row, "", "") for row in cases.example_reads)], format
        )
    titles, *rows = answer_sheet_for(benchmark).example
    return write_sheet([("case_id", *titles), *((_EXAMPLE_ID, *row) for row in rows)], format)
