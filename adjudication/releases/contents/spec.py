"""What it takes to release a kind of benchmark."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from adjudication.benchmarks.workup.formats.ddx_trace_case_export import image_path
from adjudication.gold.case_data import CaseData
from adjudication.gold.labels import CaseGold
from adjudication.releases.contents.tables import Table
from cases.formats.benchmark_formats import FORMATS
from cases.records import BaseCase
from scoring.benchmarks import Benchmark

Prose = Callable[[str], str]
WITHHELD = "[Withheld]"


@dataclass(frozen=True)
class ReleaseSpec:
    benchmark: Benchmark
    # The file that has the cases in the benchmark's own format, with gold written in.
    cases_path: str
    write_case: Callable[[str, Any], dict[str, Any]]
    # Besides the labels and the scores, which every kind has.
    tables: Mapping[str, Table]
    # Of the revision that a run saw and the current one: what derivation needs, beyond history and evidence.
    earlier: Callable[[Any, Any], dict[str, Any]]
    # Hugging Face's names for what it is.
    hub_tasks: Sequence[str]
    hub_tags: Sequence[str] = ("medical", "benchmark")
    # What the card counts of a case, by name.
    counts: Callable[[CaseGold], Mapping[str, int]] = lambda case: {}
    # Passes each text of a trajectory on which no question or score rests through a function.
    reworded: Callable[[Any, Prose], Any] = lambda record, prose: record
    # Of a case as stored and with its earlier revisions withheld: the latter, quoting none of them.
    unquoted: Callable[[CaseData, CaseData], CaseData] = lambda stored, withheld: withheld
    # The hashes of the pictures that a trajectory holds.
    pictures: Callable[[Any], Iterable[str]] = lambda record: ()
    # A trajectory's texts that can come from a file or a database, which the checks of a case never saw.
    unchecked: Callable[[Any], Iterable[str]] = lambda record: ()
    # Automatic judges that follow from the protocol, and so leave no verdict in the record.
    derived_judges: Sequence[str] = ()
    # For a benchmark whose own code reads a workbook: its path, and what writes it from ids and records.
    workbook: tuple[str, Callable[[Any], bytes]] | None = None


def writer_of(benchmark: Benchmark) -> Callable[[str, Any], dict[str, Any]]:
    return lambda case_id, case: FORMATS[benchmark].write_case(case_id, case, partial(image_path, case_id))


def shows_the_same(seen: BaseCase, current: BaseCase) -> bool:
    """Whether the case still has every image that it had. One may have been changed for burned-in text."""
    was, now = ({each for unit in case.evidence for each in unit.all_pixels} for case in (seen, current))
    return was <= now
