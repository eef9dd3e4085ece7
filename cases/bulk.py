"""One change made to many cases. Repeating it changes nothing, so an interrupted one can be run again."""

from collections.abc import Sequence
from enum import StrEnum

from cases.models import Case
from cases.records import CaseRecord
from cases.revisions import published_cases, revise, set_retired
from projects.models import Member
from projects.progress import Progress, in_batches, silent
from projects.transactions import writing
from scoring.dates import checked_date
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of


class Change(StrEnum):
    ADD_TAG = "add_tag"
    REMOVE_TAG = "remove_tag"
    SET_LICENCE = "set_licence"
    SET_PUBLISHED = "set_published"
    RETIRE = "retire"
    RESTORE = "restore"


_IF_BLANK = {
    Change.ADD_TAG: "Name the tag to add.",
    Change.REMOVE_TAG: "Name the tag to remove.",
    Change.SET_LICENCE: "Name the licence.",
    Change.SET_PUBLISHED: "Give the date, as 2024-05-31, 2024-05 or 2024.",
    Change.RETIRE: "Say why the cases are retired. Releases list them with that reason.",
}
# A revision's reason never names the tag, which may give the diagnosis away.
_REASONS = {
    Change.ADD_TAG: "Added a tag",
    Change.REMOVE_TAG: "Removed a tag",
    Change.SET_LICENCE: "Set the licence",
    Change.SET_PUBLISHED: "Set the date of publication",
}


def checked_value(change: Change, value: str) -> str:
    value = " ".join(value.split())
    if not value and change in _IF_BLANK:
        raise InputError(_IF_BLANK[change])
    if change == Change.ADD_TAG and (len(value) > 100 or set(value) & set(",;|")):
        raise InputError(
            "Add one tag at a time, of up to 100 characters and with no comma, semicolon or bar."
        )
    return checked_date(value) if change == Change.SET_PUBLISHED else value


def change_cases(
    case_ids: Sequence[int], change: Change, value: str, *, by: Member, progress: Progress = silent
) -> str:
    """Make the change, and say how many cases it altered. ``value`` is the tag, licence, date or reason."""
    value = checked_value(change, value)
    altered = 0
    for some in in_batches(case_ids, 10, "Changing cases", progress):
        # Read under the lock, so that the change is made to the latest revision.
        with writing(by.project):
            cases = published_cases(by.project).filter(pk__in=some).select_related("current")
            altered += sum(_change_case(case, change, value, by) for case in cases)
    rest = f" {len(case_ids) - altered:,} needed no change." if altered < len(case_ids) else ""
    return f"Changed {count_of(altered, 'case')}.{rest}"


def _change_case(case: Case, change: Change, value: str, by: Member) -> bool:
    if change in (Change.RETIRE, Change.RESTORE):
        retire = change == Change.RETIRE
        if case.is_retired == retire:
            return False
        set_retired(case, retire, by=by, reason=value)
        return True
    record = _filed(case.revision.record, change, value)
    if record == case.revision.record:
        return False
    revise(case, record, based_on=case.revision.number, by=by, reason=_REASONS[change], authoring=False)
    return True


def _filed(record: CaseRecord, change: Change, value: str) -> CaseRecord:
    if change == Change.SET_LICENCE:
        return record.model_copy(update={"licence": value})
    if change == Change.SET_PUBLISHED:
        return record.model_copy(update={"published": value})
    others = tuple(tag for tag in record.tags if normalise(tag) != normalise(value))
    if change == Change.REMOVE_TAG:
        return record.model_copy(update={"tags": others})
    return record.model_copy(update={"tags": (*others, value)}) if others == record.tags else record
