"""Holding back the turns that show how a request was matched, until the reader's own answer is locked."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from math import inf
from typing import Any
from uuid import UUID

from django.db.models import Exists, QuerySet

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.review.blinding.first_looks import has_seen_reference
from adjudication.review.blinding.visibility import record_reference
from adjudication.review.measurements import MEASURED
from adjudication.review.models import Phase, Question, Read
from adjudication.review.panes import Timeline
from adjudication.review.sittings import PlacedQuestion, arrange
from projects.models import PurgedText
from projects.prepared import prepared_update
from projects.transactions import writing_part


@dataclass(frozen=True)
class InSight:
    """As much of a read as its page may hold."""

    placed: list[PlacedQuestion]
    trajectories: dict[str, TrajectoryData[Any]]
    # By letter: the last turn that may be shown, and the one that the last locked answer brought.
    last_turns: dict[str, int]
    reached: dict[str, int]
    # Whether questions wait for turns that are held back.
    has_more: bool = False

    def cut(self, timelines: Iterable[Timeline]) -> list[Timeline]:
        return [
            each.until(self.last_turns[each.name]) if each.name in self.last_turns else each
            for each in timelines
        ]


def all_in_sight(read: Read, case: CaseGold, questions: list[Question], locked: list[Question]) -> InSight:
    """For a page on which nothing is left to answer blind. Locked questions keep the letters as they were."""
    locked = [each for each in locked if (each.kind, each.subject) in case.labels]
    placed, trajectories = arrange(case, [*questions, *locked], seed=read.pk.hex)
    passed = _request_turns([each for each in placed if each.question in locked], trajectories)
    placed = [each for each in placed if each.question not in locked]
    return InSight(placed, _needed(placed, trajectories), {}, {name: turn + 1 for name, turn in passed})


def in_sight(read: Read, case: CaseGold, questions: list[Question], locked: list[Question]) -> InSight:
    """The questions up to the first that lies beyond a request which is still to be judged."""
    whole = all_in_sight(read, case, questions, locked)
    if read.is_ruling or read.state == Read.State.SUBMITTED:
        return whole
    last = dict(reversed(_request_turns(whole.placed, whole.trajectories)))

    def is_reached(each: PlacedQuestion) -> bool:
        return each.letter not in last or (each.subject.turn or 0) <= last[each.letter]

    placed = list(takewhile(is_reached, whole.placed))
    has_more = len(placed) < len(whole.placed)
    return InSight(placed, _needed(placed, whole.trajectories), last, whole.reached, has_more)


def record_shown(read: Read, case: CaseGold, sight: InSight) -> None:
    """Call before showing the reference and these turns, whose requests are then never put to this reader.

    It is one write, since every reader of a busy site queues for each.
    """
    recorded = set(read.requests_told.split("\n"))
    told = _requests_told(read, case, sight) - recorded
    # A grader's page mostly writes anyway, so looking first would save nothing.
    is_grader = read.phase == Phase.TRAJECTORY and not read.is_ruling
    if not (told or is_grader) and has_seen_reference(read):
        return
    with writing_part(read.member.project, member=read.member):
        record_reference(read)
        if told:
            read.requests_told = "\n".join(["", *sorted((told | recorded) - {""}), ""])
            # Only `save` cleans the texts, which takes another query.
            if not _tell_if_none_purged(read.pk, read.member.project_id, read.requests_told):
                read.save(update_fields=["requests_told"])


def _requests_told(read: Read, case: CaseGold, sight: InSight) -> set[str]:
    """Whether they are asked today or not."""
    # Whoever rules has an exposure to the whole case, unless nobody has answered yet.
    if read.is_ruling and not read.member.is_reader:
        return set()
    return {
        subject.id
        for label in case.labels.values()
        if label.kind.told_by_later_turns
        for subject in label.subjects
        for letter, trajectory in sight.trajectories.items()
        if subject.trajectory is trajectory and (subject.turn or 0) < sight.last_turns.get(letter, inf)
    }


@prepared_update
def _tell_if_none_purged(read_id: UUID, project_id: int, told: str) -> tuple[QuerySet[Read], dict[str, Any]]:
    purged = PurgedText.objects.filter(project=project_id)
    return Read.objects.filter(~Exists(purged), pk=read_id), {"requests_told": told}


def locked_questions(read: Read, questions: list[Question]) -> list[Question]:
    """They have left the read, but their replies stay in its draft, so that most reads need no query."""
    gone = set(map(int, read.draft)) - {MEASURED, *(question.pk for question in questions)}
    if read.phase != Phase.TRAJECTORY or not gone:
        return []
    return list(Question.objects.filter(pk__in=gone, answers__read=read, in_force=True).distinct())


def _request_turns(
    placed: list[PlacedQuestion], trajectories: dict[str, TrajectoryData[Any]]
) -> list[tuple[str, int]]:
    """Each letter and turn, in order. Trajectories that made the same request share its question."""
    return sorted(
        (letter, subject.turn or 0)
        for each in placed
        if each.label.kind.told_by_later_turns
        for subject in each.label.subjects
        for letter, trajectory in trajectories.items()
        if subject.trajectory is trajectory
    )


def _needed(
    placed: list[PlacedQuestion], trajectories: dict[str, TrajectoryData[Any]]
) -> dict[str, TrajectoryData[Any]]:
    return {each.letter: trajectories[each.letter] for each in placed if each.letter}
