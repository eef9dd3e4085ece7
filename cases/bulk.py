"""One change made to many cases. Repeating it changes nothing, so an interrupted one can be run again."""

from collections.abc import Sequence
from enum import StrEnum

from cases.models import Case
from cases.records import BaseCase
from cases.revisions import published_cases, revise, set_retired
from projects.models import Member
from projects.progress import Progress, in_batches, silent
from projects.transactions import writing
from scoring.dates import checked_date
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of, some_of


class BulkChange(StrEnum):
    ADD_TAG = "add_tag"
    REMOVE_TAG = "remove_tag"
    SET_LICENCE = "set_licence"
    SET_PUBLISHED = "set_published"
    RETIRE = "retire"
    RESTORE = "restore"


_IF_BLANK = {
    BulkChange.ADD_TAG: "Name the tag to add.",
    BulkChange.REMOVE_TAG: "Name the tag to remove.",
    BulkChange.SET_LICENCE: "Name the licence.",
    BulkChange.SET_PUBLISHED: "Give the date, as 2024-05-31, 2024-05 or 2024.",
    BulkChange.RETIRE: "Say why the cases are retired. Releases list them with that reason.",
}
# A revision's reason never names the tag, which may give the diagnosis away.
_REASONS = {
    BulkChange.ADD_TAG: "Added a tag",
    BulkChange.REMOVE_TAG: "Removed a tag",
    BulkChange.SET_LICENCE: "Set the licence",
    BulkChange.SET_PUBLISHED: "Set the date of publication",
}


def checked_value(change: BulkChange, value: str) -> str:
    value = " ".join(value.split())
    if not value and change in _IF_BLANK:
        raise InputError(_IF_BLANK[change])
    if change == BulkChange.ADD_TAG and (len(value) > 100 or set(value) & set(",;|")):
        raise InputError(
            "Add one tag at a time, of up to 100 characters and with no comma, semicolon or bar."
        )
    return checked_date(value) if change == BulkChange.SET_PUBLISHED else value


def change_cases(
    case_ids: Sequence[int],
    change: BulkChange,
    value: str,
    *,
    by: Member,
    seen: int | None = None,
    progress: Progress = silent,
) -> str:
    """Make the change, and say how many cases it altered. ``value`` is the tag, licence, date or reason.

    ``seen`` is the project's change counter when the page was drawn.
    """
    value = checked_value(change, value)
    altered, overtaken = 0, []
    for some in in_batches(case_ids, 10, "Changing cases", progress):
        # Read under the lock, so that the change is made to the latest revision.
        with writing(by.project):
            cases = published_cases(by.project).filter(pk__in=some).select_related("current")
            for case in cases:
                if not _needs(case, change, value):
                    continue
                if seen is not None and case.change_count > seen and _replaces(case, change):
                    overtaken.append(case.key)
                else:
                    _change_case(case, change, value, by)
                    altered += 1
    summary = f"Changed {count_of(altered, 'case')}."
    if rest := len(case_ids) - altered - len(overtaken):
        summary += f" {rest:,} needed no change."
    if overtaken:
        summary += (
            f" Left {count_of(len(overtaken), 'case')} that had changed since you opened the page: "
            f"{some_of(overtaken)}. Look again, and repeat it if it still applies."
        )
    return summary


def _needs(case: Case, change: BulkChange, value: str) -> bool:
    if change in (BulkChange.RETIRE, BulkChange.RESTORE):
        return case.is_retired != (change == BulkChange.RETIRE)
    return _filed(case.revision.record, change, value) != case.revision.record


def _replaces(case: Case, change: BulkChange) -> bool:
    """Whether it could undo a colleague's work. A tag, or a value where there is none, cannot."""
    record = case.revision.record
    held = {BulkChange.SET_LICENCE: record.licence, BulkChange.SET_PUBLISHED: record.published}
    return change in (BulkChange.RETIRE, BulkChange.RESTORE) or bool(held.get(change))


def _change_case(case: Case, change: BulkChange, value: str, by: Member) -> None:
    if change in (BulkChange.RETIRE, BulkChange.RESTORE):
        set_retired(case, change == BulkChange.RETIRE, by=by, reason=value)
    else:
        record = _filed(case.revision.record, change, value)
        revise(case, record, based_on=case.revision.number, by=by, reason=_REASONS[change], authoring=False)


def _filed(record: BaseCase, change: BulkChange, value: str) -> BaseCase:
    if change == BulkChange.SET_LICENCE:
        return record.model_copy(update={"licence": value})
    if change == BulkChange.SET_PUBLISHED:
        return record.model_copy(update={"published": value})
    others = tuple(tag for tag in record.tags if normalise(tag) != normalise(value))
    if change == BulkChange.REMOVE_TAG:
        return record.model_copy(update={"tags": others})
    return record.model_copy(update={"tags": (*others, value)}) if others == record.tags else record
