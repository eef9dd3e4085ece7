"""Adding a wording that gets a unit, outside the editor."""

from cases.edits import with_changed_unit
from cases.models import Case
from cases.revisions import revise
from projects.audit import purge_count
from projects.models import Member
from projects.transactions import writing
from projects.versions import require_seen
from scoring.errors import InputError
from scoring.text import normalise

MAX_LENGTH = 1000


def add_alias(
    case: Case, unit_id: str, wording: str, *, based_on: int, by: Member, purges: str | None = None
) -> None:
    """``purges`` is their count when the wording was shown."""
    # Read under the lock, since a purge changes the record and not its revision's number.
    with writing(case.project):
        case.refresh_from_db()
        moved = "An identifier has been purged since the list was shown. Look at it again."
        require_seen(purges, purge_count(case.project), moved)
        _add(case, unit_id, wording, based_on, by)


def _add(case: Case, unit_id: str, wording: str, based_on: int, by: Member) -> None:
    record, wording = case.revision.record, " ".join(wording.replace("\0", "").split())
    unit = next((unit for unit in record.requestable if unit.id == unit_id), None)
    if unit is None:
        raise InputError(f"Choose the unit of case {case} that this request should get.")
    if not 0 < len(wording) <= MAX_LENGTH:
        raise InputError(f"An alias has 1 to {MAX_LENGTH:,} characters. Write a shorter one in the editor.")
    if normalise(wording) not in map(normalise, unit.aliases):
        changed = with_changed_unit(record, unit.id, aliases=(*unit.aliases, wording))
        revise(case, changed, based_on=based_on, by=by, reason=f"An alias for {unit.key}", authoring=False)
