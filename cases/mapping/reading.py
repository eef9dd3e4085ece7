"""Reading a team's own files by their mapping, up to the point where a picture would be opened."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from cases.case_files import paths_in
from cases.formats.case_format import CaseRows
from cases.formats.grid import title_key
from cases.formats.spreadsheet import plain_id
from cases.formats.whole_table import WholeTable, no_column
from cases.identifiers.field_titles import Holds, held_under
from cases.mapping.choices import (
    OF_EVIDENCE,
    Choices,
    as_mapped,
    case_choices,
    evidence_choices,
    left_out,
    split_choices,
)
from cases.mapping.evidence_rows import EVIDENCE_COLUMNS, EvidenceRows
from cases.mapping.json_tables import KEY, OUTER, JsonTable
from cases.mapping.layouts import CASES, EVIDENCE, Layout
from cases.mapping.named_files import IMAGE_ENDING
from cases.mapping.own_files import FoundTable, OwnFiles
from cases.mapping.titles import samples, titles_in
from projects.models import Project
from scoring.errors import InputError


@dataclass
class Mapped:
    cases: Choices
    evidence: Choices | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def columns(self) -> dict[str, str]:
        """As someone would choose them."""
        theirs = self.evidence.columns if self.evidence else {}
        return self.cases.columns | {f"{OF_EVIDENCE}{name}": title for name, title in theirs.items()}

    @property
    def layouts(self) -> dict[str, Layout]:
        return {CASES: self.cases.layout} | ({EVIDENCE: self.evidence.layout} if self.evidence else {})


def map_files(
    own: OwnFiles,
    project: Project | None,
    chosen: Mapping[str, str],
    shown_over: Collection[str] | None = None,
) -> Mapped:
    """``shown_over`` is as in `case_choices`. Without it, a doubtful guess is refused."""
    of_cases, of_evidence = split_choices(chosen)
    table, choices = own.cases.table, case_choices(own, project, of_cases, shown_over=shown_over)
    if not (of_cases or own.evidence) and _lists_pictures(table):
        raise InputError(
            f"{table.name} is an evidence sheet, and goes with a file of cases. Choose the folder that holds "
            "both and the pictures, or give it with --evidence."
        )
    if choices.doubtful and shown_over is None:
        options = " ".join(
            f'--column "{name}={table.label(choices.columns[name])}"' for name in choices.doubtful
        )
        raise InputError(
            f"{table.name}: it is not clear which field has the {' or the '.join(choices.doubtful)}. "
            f"Check the guess on the Import page, or confirm or correct it: {options}."
        )
    mapped = Mapped(choices, None, [*own.warnings, *choices.warnings])
    if own.has_made_ids and choices.columns.get("id") == KEY:
        mapped.warnings.append(
            f"{table.name} gives no ids, so each case gets one. A case that you later change in the file "
            "will arrive as a new one: correct it here, or give it its id under “case_id”."
        )
    if own.evidence:
        mapped_table, columns = as_mapped(own, choices, with_images=False)
        ids = mapped_table.column(columns.get("id", ""))
        mapped.evidence = evidence_choices(own.evidence, project, of_evidence, ids)
        mapped.warnings += mapped.evidence.warnings
    elif of_evidence:
        raise InputError("There is no evidence sheet to choose columns of. Give one with --evidence.")
    return mapped


def _lists_pictures(table: WholeTable) -> bool:
    """Taken for cases, its descriptions would replace their histories."""
    keys = set(map(title_key, table.titles))
    return "file" in keys and keys <= {
        title_key(each) for names in EVIDENCE_COLUMNS.values() for each in names
    }


def read_mapped(own: OwnFiles, mapped: Mapped, known: Mapping[str, Any]) -> tuple[CaseRows, EvidenceRows]:
    given, files = own.cases.table, own.cases.files
    lists = mapped.cases.columns.get("images", "")
    is_grouped = bool(lists) and (not own.is_plain or bool(own.evidence) or _lacks_endings(own.cases, lists))
    if not mapped.cases.columns.get("id"):
        raise no_column(given, "id")
    table, columns = as_mapped(own, mapped.cases, with_images=not is_grouped)
    sheet = own.format.read_rows(table, columns, known)
    if isinstance(given, JsonTable):
        # Nobody has seen all that a JSON file holds, as they have a sheet.
        unread = [title for title in table.titles if title not in sheet.columns.values()]
        # These go later, once they have shown what else is the patient's, such as the id.
        sheet.kept = [title for title in unread if held_under(title) is Holds.IDENTITY]
        sheet.warnings += left_out(table, [title for title in unread if title not in sheet.kept])
    rows = EvidenceRows(set(sheet.rows))
    # The rows are in the table's order.
    as_given = dict(zip(sheet.rows, given.rows, strict=True))
    if own.evidence and mapped.evidence:
        is_nested = OUTER in own.evidence.table.titles
        outer = {str(number): key for number, key in enumerate(sheet.rows)} if is_nested else None
        rows.add_table(own.evidence.table, mapped.evidence.columns, own.evidence.files, outer)
    if is_grouped:
        rows.add_lists(given, lists, as_given, files)
    sheet.warnings = mapped.warnings + sheet.warnings + rows.warnings
    return sheet, rows


def _lacks_endings(found: FoundTable, chosen: str) -> bool:
    cells = [
        cell for title in titles_in(found.table, chosen, "images") for cell in samples(found.table, title)
    ]
    firsts = [plain_id(paths[0]) for cell in cells if (paths := paths_in(cell)) and "://" not in cell]
    return not any(map(IMAGE_ENDING.search, firsts)) and any(map(found.files.has, firsts))


def read_evidence_sheet(
    found: FoundTable, project: Project | None, chosen: Mapping[str, str], ids: Collection[str]
) -> tuple[EvidenceRows, Choices]:
    """For cases that came in a known format."""
    choices, rows = evidence_choices(found, project, chosen, ids), EvidenceRows(ids)
    rows.add_table(found.table, choices.columns, found.files, None)
    return rows, choices
