"""A trajectory as a page shows it: each turn's evidence, differential and request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from adjudication.gold.case_data import TrajectoryData
from adjudication.review.masking import Mask
from adjudication.review.room.walks import walk
from adjudication.trajectories.records import Candidate
from cases.records import BaseCase, Evidence
from scoring.text import is_padding, normalise


@dataclass(frozen=True)
class Bar:
    diagnosis: str
    percent: int | None
    # In points since the turn before; None for a diagnosis that was not there.
    change: int | None
    is_new: bool


@dataclass(frozen=True)
class ShownUnit:
    unit: Evidence
    pictures: tuple[str, ...]


@dataclass(frozen=True)
class TurnView:
    number: int
    shown: list[ShownUnit]
    # What came with the turns before.
    seen: list[ShownUnit]
    bars: list[Bar]
    request: str | None
    revealed: Evidence | None


@dataclass(frozen=True)
class Timeline:
    name: str
    turns: list[TurnView]
    location: str
    forced_stop: bool


def belief_bars(now: Sequence[Candidate], before: Sequence[Candidate], mask: Mask = str) -> list[Bar]:
    was = {normalise(text): percent for text, percent in _percents(before).items()}
    bars = []
    for text, percent in _percents(now).items():
        earlier = was.get(normalise(text))
        change = None if percent is None or earlier is None else percent - earlier
        if not is_padding(text):
            bars.append(Bar(mask(text), percent, change, is_new=bool(was) and normalise(text) not in was))
    return bars


def _percents(differential: Sequence[Candidate]) -> dict[str, int | None]:
    return {e.diagnosis: None if e.probability is None else round(e.probability * 100) for e in differential}


def timeline(name: str, trajectory: TrajectoryData, mask: Mask) -> Timeline:
    units = {unit.id: unit for unit in trajectory.seen.evidence}
    before: Sequence[Candidate] = ()
    turns: list[TurnView] = []
    for number, turn in enumerate(trajectory.record.turns, 1):
        request = turn.request
        turns.append(
            TurnView(
                number=number,
                shown=[ShownUnit(units[shown.evidence], shown.pictures) for shown in turn.shown],
                seen=[shown for earlier_turn in turns for shown in earlier_turn.shown],
                bars=belief_bars(turn.differential, before, mask),
                request=mask(request.text) if request else None,
                revealed=units[request.revealed] if request and request.revealed else None,
            )
        )
        before = turn.differential
    place = trajectory.record.location
    location = " · ".join(filter(None, (place.laterality, place.region, place.substructure)))
    return Timeline(name, turns, mask(location), trajectory.record.forced_stop)


def shown_trajectories(
    case: BaseCase, trajectories: Mapping[str, TrajectoryData[Any]], mask: Mask
) -> dict[str, Any]:
    """What the templates take, for trajectories by their letters. A workup's have bars of their own."""
    if case.kind == "workup":
        return {"timelines": [timeline(name, trajectory, mask) for name, trajectory in trajectories.items()]}
    return {"walks": [walk(name, trajectory, case, mask) for name, trajectory in trajectories.items()]}
