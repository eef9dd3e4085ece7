"""Nobody reads a case while an image of it may identify a patient, or gives its diagnosis away."""

from adjudication.benchmarks.tools.records import ToolTrajectory
from adjudication.gold.case_data import CaseData
from adjudication.review.loading import load_case_data
from adjudication.review.models import Phase, Read
from cases.text_search.places import shown_in, shown_places
from cases.text_search.withholding import WAITS, Withheld

WITHHELD = f"{WAITS} Your draft is kept."


def held_phases(case_data: CaseData, withheld: Withheld) -> set[str]:
    # Grading waits too, since blacking out a diagnosis reopens the case.
    if withheld.hold(shown_places(case_data.record)):
        return {Phase.CASE, Phase.TRAJECTORY}
    for trajectory in case_data.trajectories if withheld.identifying else ():
        from_tools = trajectory.record.pictures if isinstance(trajectory.record, ToolTrajectory) else ()
        if not trajectory.is_withdrawn and withheld.identifying & {*shown_in(trajectory.seen), *from_tools}:
            return {Phase.TRAJECTORY}
    return set()


def is_held(read: Read) -> bool:
    project, places = read.member.project, shown_places(read.case.revision.record)
    if (withheld := Withheld(project, places)).hold(places):
        return True
    if not withheld.identifying:
        return False
    if withheld.identifying & shown_in(read.revision.record):
        return True
    if read.phase == Phase.CASE:
        return False
    cases_data = load_case_data(project, [read.case_id], with_verdicts=False)
    return any(held_phases(each, withheld) for each in cases_data.values())
