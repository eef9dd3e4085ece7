"""The file format of each kind of benchmark besides workups. Each has one case a line of JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from adjudication.benchmarks.explained.formats import open_xddx
from adjudication.benchmarks.staged.formats import liveclin, liveclin_export
from adjudication.benchmarks.tools.formats import questions
from adjudication.benchmarks.workup.formats.ddx_trace_evidence import PictureSource
from cases.formats.fields import Fields
from cases.formats.own_fields import PathOf
from cases.records import BaseCase


@dataclass(frozen=True)
class BenchmarkFormat:
    title: str
    file_name: str
    # Takes the case's id, its record and where pictures are written. The line imports again as that record.
    write_case: Callable[[str, Any, PathOf], dict[str, Any]]
    # Takes a line, a source of pictures, and a list to which it adds its warnings.
    read_case: Callable[[Fields, PictureSource, list[str]], BaseCase]
    # Where a line may have its id. An export writes the first.
    id_fields: tuple[str, ...]


FORMATS: dict[str, BenchmarkFormat] = {
    "staged": BenchmarkFormat(
        "LiveClin", "liveclin.jsonl", liveclin_export.write_case, liveclin.read_case, liveclin.ID_FIELDS
    ),
    "explained": BenchmarkFormat(
        "Open-XDDx", "open-xddx.jsonl", open_xddx.write_case, open_xddx.read_case, open_xddx.ID_FIELDS
    ),
    "tools": BenchmarkFormat(
        "ChestAgentBench",
        "chestagentbench.jsonl",
        questions.write_case,
        questions.read_case,
        questions.ID_FIELDS,
    ),
}
