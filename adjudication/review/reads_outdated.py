"""A sheet that has grown still holds its old rows, though their questions may since have been reopened."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache

from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold
from adjudication.review.models import Answer, Ruling
from adjudication.review.reads_sheet import SheetRow, Subjects, value_of
from cases.models import Revision
from projects.models import Project
from scoring.errors import InputError
from scoring.text import normalise

# A subject, and the identity of a value.
_Said = tuple[str, object]


def imports_continued(project: Project, rows_by_case: Mapping[int, Iterable[SheetRow]]) -> set[int]:
    """The earlier imports that this sheet holds most of. One with only the reopened cases is a new round."""
    here = {(case_id, row.kind.name) for case_id, rows in rows_by_case.items() for row in rows}
    earlier: dict[int, set[tuple[int, str]]] = defaultdict(set)
    for model in (Answer, Ruling):
        stored = model.objects.filter(imported_in__project=project)
        found = stored.values_list("imported_in", "question__case", "question__kind").distinct()
        for sheet, case_id, kind in found:
            earlier[sheet].add((case_id, kind))
    return {sheet for sheet, held in earlier.items() if 2 * len(held & here) > len(held)}


def outdated_rows(
    case_id: int,
    gold: CaseGold,
    rows: Mapping[int, SheetRow],
    *,
    people: Mapping[str, str],
    run_names: dict[int, str],
    gold_of: Callable[[CaseData], CaseGold],
    repeated: Collection[str],
    continued: Collection[int],
) -> dict[int, bool]:
    """The positions of rows that were imported before, and would now answer another question.

    Each stored answer accounts for one row, so the same row once more is about the case as it is today.
    ``repeated`` has the places of rows that are known to be old, whether or not they were stored.
    Each position comes with whether its question was reopened: most edits leave those rows' answers standing.
    """
    stored: dict[tuple[str, str, bool], list[tuple[AnswerData, Revision | None]]] = defaultdict(list)
    # Nobody draws the very same boxes on another picture, so those are old in any sheet.
    drawn = {row.kind.name for row in rows.values() if row.kind.is_drawn}
    for entry, is_ruling, sheet, then in _imported(case_id, gold):
        if sheet in continued or entry.kind in drawn:
            stored[entry.kind, entry.person, is_ruling].append((entry, then))

    @cache
    def case_at(then: Revision | None) -> tuple[CaseGold, Subjects]:
        case = gold_of(replace(gold.data, record=then.record)) if then else gold
        return case, Subjects(case, run_names)

    def said(row: SheetRow, then: Revision | None) -> _Said | None:
        case, subjects = case_at(then)
        try:
            subject = subjects.named_in(row)
            return subject, _identity(row, value_of(row, case, subject)[0])
        except InputError:
            return None

    def gave(row: SheetRow, entry: AnswerData, then: Revision | None) -> bool:
        given = entry.subject, _identity(row, entry.value)
        return said(row, then) == given and (entry.basis, given) != (gold.bases[entry.kind], said(row, None))

    standing = {
        (entry.kind, entry.person, is_ruling, entry.subject)
        for is_ruling, entries in ((False, gold.data.answers), (True, gold.data.rulings))
        for entry in (entries if repeated else ())
        if entry.basis == gold.bases.get(entry.kind)
    }
    found = {}
    for position, row in rows.items():
        whose = row.kind.name, people[normalise(row.person)], row.is_ruling
        own = stored.get(whose, [])
        if earlier := next((each for each in own if gave(row, *each)), None):
            own.remove(earlier)
            found[position] = True
        elif row.place in repeated:
            today = said(row, None)
            found[position] = not today or (*whose, today[0]) not in standing
    return found


def _identity(row: SheetRow, value: object) -> object:
    return None if value is None else row.kind.value_type.identity(value)


def _imported(case_id: int, gold: CaseGold) -> Iterator[tuple[AnswerData, bool, int, Revision | None]]:
    """Those that were given before the case or its reference changed.

    Each comes with whether it is a ruling, its import, and the revision that it was given on, unless today's.
    """
    data = gold.data
    revisions: list[Revision] = []
    for model, entries in ((Answer, data.answers), (Ruling, data.rulings)):
        imported = [entry for entry in entries if entry.imported_by]
        moved = {entry.id for entry in imported if entry.basis != gold.bases.get(entry.kind)}
        if not imported or (data.revision == 1 and not moved):
            continue
        revisions = revisions or list(Revision.objects.filter(case=case_id).order_by("number"))
        # An entry's own time is only to the second.
        stored = model.objects.filter(question__case=case_id).values_list("pk", "created_at", "imported_in")
        origins = {pk: (at, sheet) for pk, at, sheet in stored}
        for entry in imported:
            at, sheet = origins[entry.id]
            then = revisions[max(bisect_right(revisions, at, key=lambda each: each.created_at) - 1, 0)]
            if (is_earlier := then.number < data.revision) or entry.id in moved:
                yield entry, model is Ruling, sheet, then if is_earlier else None
