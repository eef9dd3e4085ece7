"""What it takes to release a kind of benchmark. ``ReleaseSpec()`` is enough for an internal release."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from adjudication.gold.case_data import CaseData
from adjudication.gold.labels import CaseGold, label_rows
from adjudication.releases.contents.schemas import Definition
from adjudication.releases.contents.tables import DEFAULT_TABLES, Row, Table
from adjudication.releases.training import TrainingExport

Prose = Callable[[str], str]
# In the form of pydantic's `include`.
Fields = dict[str, Any]


@dataclass(frozen=True)
class PublicFields:
    """All that a public release keeps of a kind's records. It must have what questions and scores rest on."""

    case: Fields
    trajectory: Fields


@dataclass(frozen=True, kw_only=True)
class EarlierFormat:
    """How a kind was released before format 3."""

    version: int
    # That of a run imported from a sheet, whose failures are all the model's own.
    sheet_setting: str | None = None
    failures_were_wrong: bool = False
    # The case as it was then scored.
    as_scored: Callable[[CaseGold], CaseGold] = lambda case: case
    labels: Callable[[CaseGold], list[Row]] = lambda case: label_rows([case])


@dataclass(frozen=True, kw_only=True)
class ReleaseSpec:
    """The kind's words in the card are in its template NAME/card.md, which extends releases/card.md."""

    # Without it, the kind has no public releases.
    public: PublicFields | None = None
    # Besides the labels and the scores, which every kind has.
    tables: Mapping[str, Table] = field(default_factory=DEFAULT_TABLES.copy)
    # The reference as the file of cases has it: without any proposal that gold does not replace.
    as_gold: Callable[[Any], Any] = lambda reference: reference
    # For a benchmark whose own code reads a workbook: its path, and what writes it from ids and records.
    workbook: tuple[str, Callable[[Any], bytes]] | None = None
    # What the schemas call the kind's own records, by path. None leaves out a field that it never has.
    definitions: Mapping[str, Definition | None] = field(default_factory=dict)
    # Hugging Face's names for what it is.
    hub_tasks: Sequence[str] = ("other",)
    hub_tags: Sequence[str] = ("medical", "benchmark")
    # What the card counts of a case, by name.
    counts: Callable[[CaseGold], Mapping[str, int]] = lambda case: {}
    # Automatic judges that follow from the protocol, and so leave no verdict in the record.
    derived_judges: Sequence[str] = ()

    # Of the revision that a run saw and the current one: what derivation needs, beyond history and evidence.
    # Without it, the current revision's fields stand in.
    earlier_fields: Callable[[Any, Any], dict[str, Any]] | None = None
    # Passes each text of a trajectory on which no question or score rests through a function.
    reworded: Callable[[Any, Prose], Any] = lambda record, prose: record
    # Of a case as stored and with its earlier revisions withheld: the latter, quoting none of them.
    unquoted: Callable[[CaseData, CaseData], CaseData] = lambda stored, withheld: withheld
    # A trajectory's texts that can come from a file or a database, which the checks of a case never saw.
    unchecked: Callable[[Any], Iterable[str]] = lambda record: ()
    # Whether questions about a trajectory name the pictures that it was shown by their pixels.
    asks_by_pixels: bool = False

    training: TrainingExport | None = None
    earlier_format: EarlierFormat | None = None
