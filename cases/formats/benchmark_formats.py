"""The file format of each kind of benchmark besides workups. Each has one case a line of JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from adjudication.benchmarks.explained.formats import open_xddx
from adjudication.benchmarks.staged import formats
from adjudication.benchmarks.tools.formats import chest_agent_bench
from adjudication.benchmarks.tools.formats.agent_log import ID_FIELDS
from cases.formats.fields import Fields
from cases.formats.found_pictures import PathOf, PictureSource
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
        "LiveClin", "liveclin.jsonl", formats.write_case, formats.read_case, formats.ID_FIELDS
    ),
    "explained": BenchmarkFormat(
        "Open-XDDx", "open-xddx.jsonl", open_xddx.write_case, open_xddx.read_case, open_xddx.ID_FIELDS
    ),
    "tools": BenchmarkFormat(
        "ChestAgentBench",
        "chestagentbench.jsonl",
        chest_agent_bench.write_case,
        chest_agent_bench.read_case,
        ID_FIELDS,
    ),
}
