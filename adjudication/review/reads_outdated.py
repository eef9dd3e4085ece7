"""A sheet that has grown still holds its old rows, though a name may since have gone to another picture."""

from collections.abc import Mapping
from datetime import datetime

from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold
from adjudication.review.reads_sheet import SheetRow, picture_named, value_of
from cases.models import Revision
from cases.records import BaseCase
from scoring.errors import InputError
from scoring.text import normalise


def rows_on_former_pictures(
    case_id: int, data: CaseData, gold: CaseGold, rows: Mapping[int, SheetRow], people: Mapping[str, str]
) -> list[int]:
    """The positions of rows that were imported before, when their subject named other pixels.

    Each stored answer accounts for one row, so the same row once more is about today's picture.
    """
    rows = {position: row for position, row in rows.items() if row.kind.about == "picture"}
    kinds = {row.kind.name for row in rows.values()}
    imported = [
        (entry, is_ruling)
        for is_ruling, entries in ((False, data.answers), (True, data.rulings))
        for entry in entries
        if entry.imported_by and entry.kind in kinds
    ]
    revisions = list(Revision.objects.filter(case=case_id).order_by("number")) if imported else []
    if len(revisions) < 2:
        return []

    def gave(row: SheetRow, entry: AnswerData, is_ruling: bool) -> bool:
        if (entry.kind, entry.person, is_ruling) != (
            row.kind.name,
            people[normalise(row.person)],
            row.is_ruling,
        ):
            return False
        at = datetime.fromisoformat(entry.at)
        then = next((each for each in reversed(revisions) if each.created_at <= at), revisions[0])
        moved = _named(row, then.record) == entry.subject != _named(row, data.record)
        return moved and value_of(row, gold, entry.subject)[0] == entry.value

    found = []
    for position, row in rows.items():
        if earlier := next((each for each in imported if gave(row, *each)), None):
            imported.remove(earlier)
            found.append(position)
    return found


def _named(row: SheetRow, case: BaseCase) -> str | None:
    try:
        return picture_named(row.subject, case)
    except InputError:
        return None
