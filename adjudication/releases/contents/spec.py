"""What it takes to release a kind of benchmark."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from adjudication.benchmarks.workup.formats.ddx_trace_case_export import image_path
from adjudication.gold.case_data import CaseData
from adjudication.gold.labels import CaseGold
from adjudication.releases.contents.flat_tables import Column, Row, Table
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


def cases_table(*own: Column, values: Callable[[Any], Row] = vars) -> Table:
    """``values`` gives the columns that are the kind's own, from the reference."""
    shared = (
        Column("published", "When the case was published: a date, a month or a year."),
        Column("provenance", "Where the reference's labels come from.", "texts"),
        Column("source", "Where the case comes from."),
        Column("licence", "The licence of the case and its images."),
        Column("canary", "A string by which a training corpus can be searched for this data."),
    )

    def rows(case: CaseGold) -> list[Row]:
        sources = sorted(set(case.reference_sources.values()))
        return [vars(case.reference) | values(case.reference) | {"provenance": sources}]

    return Table((*own, *shared), rows)


def _evidence(case: CaseGold) -> Iterable[Row]:
    for unit in case.reference.evidence:
        images = [image_path(case.data.case_id, picture) for picture in unit.images]
        yield vars(unit) | {"evidence": unit.key, "images": images}


EVIDENCE = Table(
    (
        Column("evidence", "The unit's key."),
        Column("modality", "Its modality."),
        Column("view", "Its view or projection."),
        Column("caption", "Its caption. That of a picture may give an answer away."),
        Column("text", "Its content, if it is text."),
        Column("images", "The paths of its pictures.", "texts"),
    ),
    _evidence,
)


def settled_value(case: CaseGold, kind: str, subject: str | None) -> Any:
    label = case.labels.get((kind, subject or ""))
    return label.gold.value if label else None


def shows_the_same(seen: BaseCase, current: BaseCase) -> bool:
    """Whether the case still has every image that it had. One may have been changed for burned-in text."""
    was, now = ({each for unit in case.evidence for each in unit.all_pixels} for case in (seen, current))
    return was <= now
