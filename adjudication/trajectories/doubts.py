"""Checking again the matches that another tool made in an imported run."""

from collections.abc import Collection

from adjudication.trajectories.records import EpisodeTrajectory
from cases.agent_view import as_unit
from cases.records import BaseCase
from scoring.matching.matcher import match


def with_doubts(record: EpisodeTrajectory, case: BaseCase) -> EpisodeTrajectory:
    """Doubt a unit that was no fair answer, and a refusal where our matcher would have given one."""
    # The run's own pool, since the project may lack pictures that the run had.
    units = [as_unit(unit) for unit in case.evidence if unit.id in record.pool and not unit.is_follow_up]
    revealed: set[str] = set()
    doubted = set()
    for index, turn in enumerate(record.turns):
        if request := turn.request:
            fair = match(request.text, units, revealed).acceptable
            if request.text and (request.revealed not in fair if request.revealed else fair):
                doubted.add(index)
            revealed |= {request.revealed} if request.revealed else set()
    return _doubting(record, doubted)


def without_doubts(record: EpisodeTrajectory) -> EpisodeTrajectory:
    """What the run's file itself says, whichever matcher has read it."""
    return _doubting(record, ())


def count_doubts(record: EpisodeTrajectory) -> int:
    return sum(turn.request.doubtful for turn in record.turns if turn.request)


def _doubting(record: EpisodeTrajectory, indexes: Collection[int]) -> EpisodeTrajectory:
    turns = tuple(
        turn.model_copy(update={"request": turn.request.model_copy(update={"doubtful": index in indexes})})
        if turn.request
        else turn
        for index, turn in enumerate(record.turns)
    )
    return record.model_copy(update={"turns": turns})
