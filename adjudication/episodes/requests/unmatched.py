"""The requests that runs made in vain, and that would still get nothing."""

from adjudication.review.blinding.visibility import blind_spots
from adjudication.review.blinding.visibility import references_shown
from adjudication.review.refreshing import refresh_stale
from adjudication.trajectories.records import EpisodeTrajectory
from adjudication.trajectories.runs import published_trajectories
from cases.agent_view import inventory
from cases.models import Case
from cases.revisions import active_cases
from cases.revisions import benchmark_of
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import field
from projects.models import Member
from scoring.matching.examinations import parse_request
from scoring.matching.matcher import match
from scoring.text import normalise
from typing import cast


@dataclass
class Wording:
    case: Case
    text: str
    reason: str
    count: int = 0


@dataclass
class Unmatched:
    """One examination, however it was worded and in whichever cases."""

    reading: str
    wordings: list[Wording] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(wording.count for wording in self.wordings)

    @property
    def case_count(self) -> int:
        return len({wording.case.pk for wording in self.wordings})


def unmatched_requests(member: Member) -> tuple[list[Unmatched], int]:
    """The most frequent first, and how many cases are left out because the member may yet read them blind."""
    refresh_stale(member.project)
    cases = list(active_cases(member.project).select_related("current"))
    blind = {case_id for case_id, _ in blind_spots(member)}
    shown = references_shown(member, (case for case in cases if case.pk not in blind))
    record = benchmark_of(member.project).trajectory_record
    refused: dict[int, list[str]] = defaultdict(list)
    for case_id, data in published_trajectories(member.project).values_list("case", "data").iterator():
        if case_id in shown:
            refused[case_id] += _refused(cast(EpisodeTrajectory, record.model_validate(data)))

    groups: dict[str, Unmatched] = {}
    for case in cases:
        for wording in _still_unmatched(case, refused[case.pk]):
            reading = "; or ".join(map(str, parse_request(wording.text).examinations))
            groups.setdefault(reading, Unmatched(reading)).wordings.append(wording)
    for group in groups.values():
        # Never in the order of the runs, which would tell whose request it was.
        group.wordings.sort(key=lambda each: (-each.count, each.case.key, normalise(each.text)))
    return sorted(groups.values(), key=lambda each: (-each.count, each.reading)), len(cases) - len(shown)


def _refused(record: EpisodeTrajectory) -> list[str]:
    return [turn.request.text for turn in record.turns if turn.request and not turn.request.revealed]


def _still_unmatched(case: Case, texts: list[str]) -> Iterator[Wording]:
    spellings = defaultdict(list)
    for text in sorted(texts):
        spellings[normalise(text)].append(text)
    for same in spellings.values():
        found = match(same[0], inventory(case.revision.record), ())
        if found.refusal in ("unavailable", "not_an_examination"):
            yield Wording(case, same[0], found.reason, len(same))
