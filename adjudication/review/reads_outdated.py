"""A sheet that has grown still holds its old rows, though their questions may since have been reopened."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache

from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold
from adjudication.review.models import Answer, Ruling
from adjudication.review.reads_sheet import SheetRow, Subjects, value_of
from cases.models import Revision
from scoring.errors import InputError
from scoring.text import normalise

# A subject, and the identity of a value.
_Said = tuple[str, object]


def outdated_rows(
    case_id: int,
    gold: CaseGold,
    rows: Mapping[int, SheetRow],
    *,
    people: Mapping[str, str],
    run_names: dict[int, str],
    gold_of: Callable[[CaseData], CaseGold],
    repeated: Collection[str],
) -> list[int]:
    """The positions of rows that were imported before, and would now answer another question.

    Each stored answer accounts for one row, so the same row once more is about the case as it is today.
    ``repeated`` has the places of rows that are known to be old, whether or not they were stored.
    """
    stored: dict[tuple[str, str, bool], list[tuple[AnswerData, Revision | None]]] = defaultdict(list)
    for entry, is_ruling, then in _imported(case_id, gold.data):
        if then or entry.basis != gold.bases.get(entry.kind):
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

    found = []
    for position, row in rows.items():
        own = stored.get((row.kind.name, people[normalise(row.person)], row.is_ruling), [])
        if earlier := next((each for each in own if gave(row, *each)), None):
            own.remove(earlier)
        if earlier or row.place in repeated:
            found.append(position)
    return found


def _identity(row: SheetRow, value: object) -> object:
    return None if value is None else row.kind.value_type.identity(value)


def _imported(case_id: int, data: CaseData) -> Iterator[tuple[AnswerData, bool, Revision | None]]:
    """Each with whether it is a ruling, and the revision that it was given on, unless that is today's."""
    revisions: list[Revision] = []
    for model, entries in ((Answer, data.answers), (Ruling, data.rulings)):
        imported = [entry for entry in entries if entry.imported_by]
        if not imported or data.revision == 1:
            yield from ((entry, model is Ruling, None) for entry in imported)
            continue
        revisions = revisions or list(Revision.objects.filter(case=case_id).order_by("number"))
        # An entry's own time is only to the second.
        times = dict(model.objects.filter(question__case=case_id).values_list("pk", "created_at"))
        for entry in imported:
            after = bisect_right(revisions, times[entry.id], key=lambda each: each.created_at)
            then = revisions[max(after - 1, 0)]
            yield entry, model is Ruling, then if then.number < data.revision else None
