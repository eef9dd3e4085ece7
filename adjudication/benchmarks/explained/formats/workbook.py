"""Whether Open-XDDx's workbook says all that the JSON Lines would. A cell cannot hold every text."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from adjudication.benchmarks.explained.formats import open_xddx
from adjudication.benchmarks.explained.records import ExplainedCase
from adjudication.benchmarks.workup.formats.ddx_trace_case_export import image_path
from cases.formats.fields import Fields
from cases.formats.whole_table import read_whole_table
from cases.records import Picture
from scoring.errors import InputError

WORKBOOK = "open-xddx.xlsx"


def holds_everything(workbook: bytes, cases: Sequence[tuple[str, ExplainedCase]]) -> bool:
    lines = ((key, open_xddx.write_case(key, case, partial(image_path, key))) for key, case in cases)
    try:
        rows = open_xddx.entries_of(read_whole_table(workbook, name=WORKBOOK, usual=()))
        return _as_imported(rows) == _as_imported(lines)
    except InputError:
        return False


def _as_imported(entries: Iterable[tuple[str, dict[str, Any]]]) -> list[tuple[list[str], ExplainedCase]]:
    read = []
    for place, entry in entries:
        fields = Fields(entry, place)
        ids = [fields.text(name) for name in open_xddx.ID_FIELDS]
        read.append((ids, open_xddx.read_case(fields, lambda path, _: Picture(name=path), [])))
    return read
