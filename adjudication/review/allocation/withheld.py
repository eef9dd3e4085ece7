"""Nobody reads a case while a picture of it is withheld for a likely patient's identifier."""

from adjudication.review.derivation.dossier import Dossier
from adjudication.review.dossiers import load_dossiers
from adjudication.review.models import Phase, Read
from adjudication.trajectories.benchmarks.tools import ToolTrajectory
from cases.text_search.places import shown_in
from cases.text_search.withholding import withheld_as_shown

WITHHELD = (
    "An image of this case shows text that may identify a patient, so the case waits for a curator. "
    "Your draft is kept."
)


def held_phases(dossier: Dossier, withheld: set[str]) -> set[str]:
    if not withheld:
        return set()
    if withheld & shown_in(dossier.record):
        return {Phase.CASE, Phase.TRAJECTORY}
    for attempt in dossier.attempts:
        from_tools = attempt.record.pictures if isinstance(attempt.record, ToolTrajectory) else ()
        if not attempt.is_withdrawn and withheld & {*shown_in(attempt.seen), *from_tools}:
            return {Phase.TRAJECTORY}
    return set()


def is_held(read: Read) -> bool:
    project = read.member.project
    if not (withheld := withheld_as_shown(project)):
        return False
    if withheld & shown_in(read.revision.record):
        return True
    if read.phase == Phase.CASE:
        return bool(withheld & shown_in(read.case.revision.record))
    dossiers = load_dossiers(project, [read.case_id], with_verdicts=False)
    return any(held_phases(each, withheld) for each in dossiers.values())
